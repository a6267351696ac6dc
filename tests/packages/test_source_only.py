"""Packages that have no wheel, and that no lock file holds."""

import shutil

import pytest

from tests.packages.projects import (
    MANIFEST,
    Person,
    ask,
    bare,
    changes,
    check,
    confirm,
    install,
    make,
    preview,
    pyproject,
    switch_on,
)
from tests.packages.registry import BUILD_SYSTEM
from tests.support import write

pytestmark = pytest.mark.full

OLD = {"PKG-INFO": "Metadata-Version: 1.0\nName: raw\n"}  # says nothing of needs


def test_the_lock_file_is_that_of_bare_uv_and_nothing_is_built_online(root, registry, tmp_path):
    tell = f"import urllib.request as u; u.urlopen('{registry.url}/ran', timeout=2)"
    hook = {"build_hook.py": f"try:\n    {tell}\nexcept OSError:\n    pass\n"}
    requires = {"raw.egg-info/requires.txt": "deep\n\n[:sys_platform == 'win32']\ngamma\n"}
    needs = ["deep", "gamma; sys_platform == 'win32'"]
    dynamic = {
        "pyproject.toml": pyproject(needs, "raw", f'dynamic = ["optional-dependencies"]\n{BUILD_SYSTEM}')
    }
    registry.publish_source("raw", "1.0", OLD | requires | dynamic | hook)
    registry.publish_source("raw", "4.0", {})
    registry.publish_source("deep", "1.0.0", hook, needs=["alpha"])
    registry.publish_wheel("alpha", "2.0.0", needs=["hidden"])  # under --no-build, uv would go back to 1.0.0
    registry.publish_source("hidden", "1.0.0", {})
    switch_on(write(root, {"pyproject.toml": pyproject(["raw<4"], extra="")}))
    twin = shutil.copytree(root, tmp_path / "twin")

    assert changes(install(root)).keys() == {"raw", "deep", "alpha", "hidden"}

    assert "/ran" not in registry.requests
    bare(twin, "uv", "lock")
    assert "/ran" in registry.requests
    assert (root / "uv.lock").read_text() == (twin / "uv.lock").read_text()
    check(root, "uv")


def test_a_build_that_needs_more_installs_nothing_until_a_new_preview(root, registry):
    registry.publish_source("raw", "1.0.0", OLD, needs=["gamma"])
    make(root, "uv")
    before = (root / "uv.lock").read_text()
    assert preview(root, add=["raw"])["approval_required"]

    failed = confirm(root, Person(), add=["raw"])

    assert "NOT APPLIED" in failed.text and "Once built, raw needs gamma" in failed.text
    assert (root / "uv.lock").read_text() == before and not (root / ".venv").exists()
    assert changes(install(root, Person(), add=["raw"]))["gamma"] == "added"
    check(root, "uv")


def test_a_guess_that_no_build_checks_goes_into_no_lock_file(root, registry):
    registry.publish_source("raw", "1.0.0", OLD, needs=["gamma"])
    manifest = pyproject(["alpha"], extra='[dependency-groups]\ndocs = ["raw"]\n')
    switch_on(write(root, {"pyproject.toml": manifest}))

    done = install(root)

    assert "no uv.lock is written" in done["notes"][0] and not (root / "uv.lock").exists()
    write(root, {"pyproject.toml": pyproject(["alpha"], extra="")})
    bare(root, "uv", "lock")
    write(root, {"pyproject.toml": manifest})
    assert "Only a build would tell the needs of raw" in ask(root).text


def test_pip_builds_it_by_its_hash_and_keeps_the_version_that_needs_it(root, registry):
    registry.publish_source("raw", "1.0.0", {}, needs=["alpha"])
    registry.publish_source("alpha", "1.0.0", {"build_hook.py": "raise SystemExit('it has a wheel')"})
    hashes = {name: registry.pages[f"/simple/{name}/"]["files"][0]["hashes"] for name in ("raw", "alpha")}
    lines = [f"{name}==1.0.0 --hash=sha256:{each['sha256']}\n" for name, each in hashes.items()]
    switch_on(write(root, {"requirements.txt": "".join(lines)}))

    assert changes(install(root))["raw"] == "added"

    assert bare(root, ".venv/bin/pip", "freeze").split() == ["alpha==1.0.0", "raw==1.0.0"]

    registry.publish_wheel("beta", "2.0.0", needs=["raw"])  # with only wheels, pip would go back to 1.0.0
    write(root, {"requirements.txt": "beta\n"})
    assert [(row["name"], row["version"]) for row in preview(root)["packages"]] == [("beta", "2.0.0")]


@pytest.mark.parametrize("manager", ["uv", "pip"])
def test_an_older_wheel_is_named_with_the_way_to_the_newer_source(root, registry, manager):
    registry.publish_wheel("beta", "1.1.0", needs=["gamma==1.0.0"])
    for name in ("alpha", "beta", "gamma"):
        registry.publish_source(name, "2.0.0", {})
    registry.publish_source("alpha", "3.0.0rc1", {})
    needs = ["alpha", "beta==1.1.0"]  # the project pins beta, and beta pins gamma
    manifests = {"uv": pyproject(needs, extra=""), "pip": "\n".join(needs)}
    switch_on(write(root, {MANIFEST[manager]: manifests[manager]}))

    [note] = install(root)["notes"]

    assert note.endswith(': alpha 1.0.0 (not 2.0.0). Use add=["alpha==2.0.0"] to build it.')
    if manager == "uv":
        shutil.rmtree(root / ".venv")  # the lock file alone now fixes it
    assert preview(root)["notes"] == []
    done = install(root, Person(), add=["alpha==2.0.0"])
    assert ("alpha", "2.0.0") in [(row["name"], row["version"]) for row in done["packages"]]
    assert done["notes"] == []
