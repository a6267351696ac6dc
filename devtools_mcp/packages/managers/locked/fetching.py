"""Has uv resolve and download. It gets plain names and versions, and never a file of the project."""

import json
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement

from devtools_mcp.packages.managers import python_env
from devtools_mcp.packages.managers.locked.model import Pin
from devtools_mcp.packages.managers.locked.selection import Machine, Selection, applies
from devtools_mcp.packages.managers.python_names import normal, parse_requirement
from devtools_mcp.packages.managers.uv import ENVIRONMENT, Uv
from devtools_mcp.packages.managers.uv_locking import NEEDS_A_BUILD
from devtools_mcp.packages.stage import Stage, StepFailed
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.storage import private_folder, remove_tree
from devtools_mcp.toolchains.toolchain import Toolchain

# A wheel can come out long after its version was locked. The managers then build the locked source.
_OTHER_WHEEL = re.compile(r"Hash mismatch for `([\w.-]+)==")
_DESCRIBE = """
import json, platform as p, sys
print(json.dumps({
    "python_version": "%d.%d" % sys.version_info[:2],
    "python_full_version": p.python_version(),
    "implementation_name": sys.implementation.name,
    "platform_python_implementation": p.python_implementation(),
    "platform_machine": p.machine(),
}))
"""


def machine_of(stage: Stage, python: Toolchain) -> Machine:
    command = Command([python.program, "-I", "-S", "-c", _DESCRIBE])
    output = stage.run(stage.without_project(stage.policy), python, command, "Asking Python its version")
    return dict(json.loads(output.splitlines()[-1]))


def unpack(uv: Uv, pins: list[Pin]) -> list[Pin]:
    """Into a copy of the project's environment, or into a new one. Returns those that need a build."""
    stage = uv.stage
    real, staged = stage.originals.top / ENVIRONMENT, stage.tree / ENVIRONMENT
    if not python_env.clone_if_there(real, staged):
        uv.run(["venv", "--no-project", str(uv.fresh)], "Making an environment")
        os.rename(uv.fresh, staged)
        python_env.relocate(staged, uv.fresh, real)
    unbuilt = _install_wheels(uv, pins, [], "Downloading")
    if len(unbuilt) < len(pins):
        (_prefix(uv) / ".lock").unlink(missing_ok=True)  # uv's own
        python_env.take_in(_prefix(uv), staged, real)
    return unbuilt


def resolve(
    uv: Uv, found: Selection, machine: Machine, present: dict[str, str]
) -> tuple[dict[str, Pin], bool]:
    """For a manifest that the lock file does not cover. Locked and installed versions stay where they can.

    Also says whether any of them is known only from the lock file.
    """
    pins = found.pins.values()
    own = [pin for pin in pins if pin.folder is not None]
    unbuilt = _install_wheels(
        uv, [pin for pin in pins if pin not in own], ["--dry-run"], "Looking for wheels"
    )
    stand_ins = uv.stage.folder / "stand-ins"
    remove_tree(stand_ins)
    for pin in [*own, *unbuilt]:
        _write_stand_in(private_folder(stand_ins), pin, machine)
    preferred = present | {pin.name: pin.version for pin in found.known.values()}
    # uv prefers the versions that its output file already has.
    output = _write(uv, "resolved.txt", [_exactly(name, version) for name, version in preferred.items()])
    limits = _write(uv, "limits.txt", [_exactly(pin.name, pin.version) for pin in own])
    wanted = _write(uv, "wanted.txt", map(_plain, found.roots))
    words = ["pip", "compile", "--no-header", "--no-annotate", "--quiet", "--python", uv.python.program]
    words += ["--find-links", str(private_folder(stand_ins)), "-c", str(limits), "-o", str(output)]
    uv.resolve(words, [str(wanted)])

    resolved = {}
    for name, version in re.findall(r"(?m)^([\w.-]+)==(\S+)", output.read_text(encoding="utf-8")):
        new = Pin(name, version)
        locked = found.known.get(new.name)
        resolved[new.name] = locked if locked and locked.package[:3] == new.package[:3] else new
    return resolved, any(pin in resolved.values() for pin in [*own, *unbuilt])


def _install_wheels(uv: Uv, pins: list[Pin], options: list[str], step: str) -> list[Pin]:
    """Returns those with no locked wheel for this machine. uv names one at a time, and installs nothing."""
    rest = {pin.name: pin for pin in pins}
    unbuilt = []
    while rest:
        try:
            uv.run([*_install(uv, list(rest.values())), *options], step)
            break
        except StepFailed as failure:
            output = " ".join(failure.output.split())
            named = NEEDS_A_BUILD.search(output) or _OTHER_WHEEL.search(output)
            if not named or normal(named[1]) not in rest:
                raise
            unbuilt.append(rest.pop(normal(named[1])))
    return unbuilt


def _install(uv: Uv, pins: list[Pin]) -> list[str]:
    lines = [
        " ".join([_exactly(pin.name, pin.version), *(f"--hash={each}" for each in pin.hashes)])
        for pin in pins
    ]
    words = ["pip", "install", "--no-build", "--no-deps", "--verify-hashes", "--prefix", str(_prefix(uv))]
    if all(pin.hashes for pin in pins):  # then no index can pass off another package as this one
        words.append("--index-strategy=unsafe-first-match")
    return [*words, "-r", str(_write(uv, "pins.txt", lines))]


def _prefix(uv: Uv) -> Path:
    return uv.stage.folder / "unpacked"


def _write(uv: Uv, name: str, lines: Iterable[str]) -> Path:
    path = uv.stage.folder / name
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def _exactly(name: str, version: str) -> str:
    return _plain(parse_requirement(f"{name}=={version}"))


def _plain(requirement: Requirement) -> str:
    """With no URL and no marker, whose text could hold a line of options."""
    extras = ",".join(sorted(requirement.extras))
    return str(parse_requirement(f"{requirement.name}[{extras}]{requirement.specifier}"))


def _write_stand_in(folder: Path, pin: Pin, machine: Machine) -> None:
    """An empty wheel that tells uv what the lock file knows, so that nothing is built to find out."""
    lines = ["Metadata-Version: 2.1", f"Name: {pin.name}", f"Version: {pin.version}"]
    lines += [f"Requires-Dist: {_plain(need)}" for need in pin.needs if applies(need.marker, machine)]
    for extra, needs in pin.extras.items():
        if re.fullmatch(r"[a-z0-9-]+", extra):
            lines.append(f"Provides-Extra: {extra}")
            needed = [need for need in needs if applies(need.marker, machine, extra)]
            lines += [f"Requires-Dist: {_plain(need)}; extra == '{extra}'" for need in needed]
    stem = f"{pin.name.replace('-', '_')}-{pin.version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
