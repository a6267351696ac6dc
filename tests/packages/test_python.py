"""Python's own cases: packages with no wheel, what builds need, and projects with no lock file."""

import shutil

import pytest

from devtools_mcp.packages.managers.python_build_needs import requires_of
from tests.packages.projects import (
    Person,
    ask,
    bare,
    changes,
    check,
    install,
    lock,
    make,
    preview,
    pyproject,
    switch_on,
)
from tests.packages.registry import BUILD_SYSTEM
from tests.support import write

pytestmark = pytest.mark.full


def test_a_locked_package_with_no_wheel_stays_as_bare_uv_leaves_it(root, registry, tmp_path):
    registry.publish_wheel("raw", "0.9.0")  # which uv would fall back to
    registry.publish_source("raw", "1.0.0", {}, needs=["alpha<2", "gamma; sys_platform == 'win32'"])
    make(root, "uv", ["raw"])
    registry.publish_source("raw", "1.1.0", {})
    twin = shutil.copytree(root, tmp_path / "twin")
    bare(twin, "uv", "add", "--no-sync", "beta")

    install(root, Person(), add=["beta"])

    for name in ("uv.lock", "pyproject.toml"):
        assert (root / name).read_text() == (twin / name).read_text()
    assert bare(root, ".venv/bin/python", "-c", "import raw; print(raw.version)") == "1.0.0"
    check(root, "uv")


def test_a_locked_package_with_no_wheel_still_limits_its_dependencies(root, registry):
    registry.publish_source("raw", "1.0.0", {}, needs=["alpha<2", "gamma; extra == 'more'"])
    make(root, "uv", ["raw"])
    registry.publish("alpha", "1.5.0")
    registry.publish("alpha", "2.0.0")
    registry.publish_source("raw", "1.1.0", {}, needs=["alpha<2"])

    refused = ask(root, add=["alpha>=2"]).text
    assert "NOT APPLIED" in refused and "alpha<2" in refused and "DEBUG" not in refused, refused
    assert changes(preview(root, add=["raw[more]"]))["gamma"] == "added"
    done = install(root, Person(), add=["alpha>1"])

    assert {("alpha", "1.5.0"), ("raw", "1.0.0")} <= {
        (row["name"], row["version"]) for row in done["packages"]
    }
    check(root, "uv")


def test_a_plain_sync_fetches_what_builds_declare_and_asks_nothing(root, registry):
    for name in ("hatchling", "editables", "translator"):
        registry.publish_wheel(name, "1.0.0")
    hatch = BUILD_SYSTEM.replace('"]', '", "hatchling"]') + "[tool.hatch.build.hooks.custom]\n"
    source = pyproject([], "raw", hatch + 'dependencies = ["gamma"]\n')
    registry.publish_source("raw", "1.0", {"pyproject.toml": source, "build_hook.py": "import gamma"})
    own = pyproject(["raw"], extra=hatch + 'dependencies = ["translator"]\n')
    lock(write(root, {"pyproject.toml": own, "src/app.py": "", "build_hook.py": "import translator"}), "uv")
    switch_on(root)

    assert changes(install(root)) == {"raw": "added", "app": "added"}

    write(root, {"pyproject.toml": own.replace('"translator"', '"alpha"')})
    assert "alpha 1.0.0" in preview(root)["risks"][0]


def test_build_needs_are_read_from_each_backends_own_settings():
    hatch = '[build-system]\nrequires = ["hatchling"]\n'
    wheel = '[build.targets.wheel]\ndependencies = ["a"]\nrequire-runtime-dependencies = true\n'
    wheel += '[build.targets.wheel.hooks.off]\ndependencies = ["c"]\nenable-by-default = false\n'
    files = {"pyproject.toml": pyproject(["b"], extra=hatch), "hatch.toml": wheel}
    assert requires_of(files.get) == ["a", "b", "editables", "hatchling"]

    files = {"pyproject.toml": "", "setup.cfg": "[options]\nsetup_requires =\n  a>=1  # why\n  b\n"}
    assert requires_of(files.get) == ["a>=1", "b", "setuptools>=40.8.0", "wheel"]


def test_with_no_lock_file_only_what_is_new_needs_approval(root, registry):
    registry.publish_wheel("delta", "1.0.0", needs=["aaa; sys_platform == 'win32'"])
    registry.publish_wheel("aaa", "1.0.0")
    manifest = pyproject(["alpha"], extra='[dependency-groups]\ndev = ["beta"]\n')
    switch_on(write(root, {"pyproject.toml": manifest}))

    assert ask(root, add=["delta"]).text.splitlines()[1:4] == [
        "  added delta 1.0.0 (new, 100 days old)",
        "  locked aaa 1.0.0 (new, 100 days old; only for builds or other setups)",
        "  added alpha 1.0.0 (new, 100 days old)",
    ]
    write(root, {"pyproject.toml": manifest.replace("beta", "delta")})
    assert preview(root)["approval_required"]

    write(root, {"pyproject.toml": manifest})
    assert changes(install(root)) == {"alpha": "added", "beta": "added", "gamma": "added"}
    check(root, "uv")


def test_an_accepted_requirement_cannot_be_steered_to_another_package(root, registry):
    manifest = pyproject(["alpha"])
    switch_on(write(root, {"pyproject.toml": manifest, "src/app.py": ""}))
    for name, other in (("alpha", "beta"), ("backend", "gamma")):
        steering = f'[[tool.uv.dependency-metadata]]\nname = "{name}"\nrequires-dist = ["{other}"]\n'
        write(root, {"pyproject.toml": manifest + steering})

        assert f"{other} 1.0.0" in preview(root)["risks"][0]


def test_deleting_an_accepted_lock_file_accepts_no_newer_version(root, registry):
    make(root, "uv")
    registry.publish("alpha", "2.0.0")
    (root / "uv.lock").unlink()

    assert preview(root)["risks"] == ["1 package that nobody has accepted: alpha 2.0.0."]


def test_a_package_that_loses_a_file_when_uv_locks_again_stays_accepted(root, registry):
    registry.publish_source("alpha", "1.0.0", {})
    make(root, "uv")
    registry.pages["/simple/alpha/"]["files"].pop()
    write(root, {"pyproject.toml": pyproject(["alpha>=1"])})

    shown = preview(root)

    assert shown["files"] == ["uv.lock"] and not shown["approval_required"]


@pytest.mark.full
def test_an_edit_of_compiled_requirements_says_that_their_source_needs_it_too(root, registry):
    make(root, "pip")
    header = "#\n# This file is autogenerated by pip-compile with Python 3.12\n"
    write(root, {"requirements.txt": f"{header}alpha==1.0.0\n"})
    assert "made by pip-compile" in " ".join(preview(root, add=["beta"])["notes"])


@pytest.mark.full
def test_pip_installs_what_another_manager_has_exported_and_changes_none_of_it(root, registry):
    make(write(root, {"pixi.lock": ""}), "pip")
    assert 'manager="pip" installs' in ask(root).text
    assert changes(install(root, manager="pip"))["alpha"] == "added"
    assert "pixi add beta" in ask(root, manager="pip", add=["beta"]).text
