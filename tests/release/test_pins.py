import itertools
import re
import shutil
import tomllib
from importlib import metadata

import pytest
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from devtools_mcp import __version__
from release.bundle import lock, without_development
from release.pins import pin
from tests.support import CHECKOUT

PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
RUNTIME = [Requirement(line) for line in PYPROJECT["project"]["dependencies"]]
BUILD = [Requirement(line) for line in PYPROJECT["build-system"]["requires"]]
CONSTRAINTS = [Requirement(line) for line in (CHECKOUT / "constraints.txt").read_text().splitlines()]
LICENCES = (
    r"MIT(-0)?|0?BSD(-[23]-Clause)?|Apache(-2\.0| Software)?|ISC|PSF(-2\.0)?|CNRI-Python|LGPL-3\.0-only"
)
LINUXES = {
    "glibc": ("manylinux_2_28", "manylinux_2_17", "manylinux2014"),
    "musl": ("musllinux_1_2", "musllinux_1_1"),
}
# name -> sys_platform, platform_machine, and the platforms of the wheels that it takes
SYSTEMS = {
    **{
        f"{name} {machine}": ("linux", machine, [f"{kind}_{machine}" for kind in kinds])
        for name, kinds in LINUXES.items()
        for machine in ("x86_64", "aarch64")
    },
    "macOS x86_64": ("darwin", "x86_64", list(tags.mac_platforms((11, 0), "x86_64"))),
    "macOS arm64": ("darwin", "arm64", list(tags.mac_platforms((11, 0), "arm64"))),
    "Windows x64": ("win32", "AMD64", ["win_amd64"]),
    "Windows arm64": ("win32", "ARM64", ["win_arm64"]),
}


def here(requirements, extras=("",)):
    return [
        each
        for each in requirements
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in extras)
    ]


def test_the_package_pins_what_constraints_txt_pins():
    constrained = {(each.name, str(each.specifier)) for each in CONSTRAINTS}
    for each in (*RUNTIME, *BUILD):
        assert re.fullmatch(r"==[\w.]+", str(each.specifier))
        assert (each.name, str(each.specifier)) in constrained, "Run scripts/pin"
    assert metadata.version("devtools-mcp") == __version__


def test_the_pins_are_exactly_what_the_runtime_group_brings_in():
    waiting = here(map(Requirement, PYPROJECT["dependency-groups"]["runtime"]))
    seen = set()
    while waiting:
        wanted = waiting.pop()
        if (key := (canonicalize_name(wanted.name), *sorted(wanted.extras))) not in seen:
            seen.add(key)
            waiting += here(map(Requirement, metadata.requires(wanted.name) or ()), ("", *wanted.extras))
    pinned = {each.name: str(each.specifier) for each in here(RUNTIME)}
    assert pinned == {name: f"=={metadata.version(name)}" for name, *_ in seen}, "Run scripts/pin"


def test_every_pin_has_a_permissive_or_lgpl_licence():
    for each in here(RUNTIME):
        about = metadata.metadata(each.name)
        classified = [line.split(" :: ")[-1] for line in about.get_all("Classifier", ()) if "License" in line]
        licence = about.get("License-Expression") or " AND ".join(classified) or about["License"]
        for part in licence.split(" AND "):
            choices = [choice.removesuffix(" License") for choice in part.split(" OR ")]
            assert any(re.fullmatch(LICENCES, choice) for choice in choices), f"{each.name}: {licence}"


@pytest.mark.full
def test_scripts_pin_changes_nothing(uv, tmp_path):
    names = ("pyproject.toml", "constraints.txt")
    for name in names:
        shutil.copy(CHECKOUT / name, tmp_path)
    pin(tmp_path, [])
    assert all((tmp_path / name).read_text() == (CHECKOUT / name).read_text() for name in names)


@pytest.mark.full
def test_no_system_needs_a_compiler(uv):
    locked = tomllib.loads(lock(without_development((CHECKOUT / "pyproject.toml").read_bytes())).decode())
    wheels = {
        f"{each['name']}=={each['version']}": {
            tag
            for wheel in each.get("wheels", ())
            for tag in parse_wheel_filename(wheel["url"].rpartition("/")[2])[3]
        }
        for each in locked["package"]
    }
    lacking = set()
    for (name, (system, machine, platforms)), minor in itertools.product(SYSTEMS.items(), range(11, 15)):
        usable = {*tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms)}
        usable |= {*tags.compatible_tags((3, minor), platforms=platforms)}
        facts = {"sys_platform": system, "platform_machine": machine, "python_full_version": f"3.{minor}.0"}
        for each in RUNTIME:
            if (not each.marker or each.marker.evaluate(facts)) and not usable & wheels[_pin(each)]:
                lacking.add((name, each.name))
    assert lacking == set()


def _pin(requirement):
    return f"{requirement.name}{requirement.specifier}"
