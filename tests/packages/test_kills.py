"""A kill or a failure at any step leaves an environment that works."""

import subprocess
import sys

import pytest

from tests.packages.projects import ask, bare, check, confirm, install, make, preview, version_of
from tests.support import CHECKOUT, write

pytestmark = pytest.mark.full
BEFORE_THE_EXCHANGE = ["Resolving", "Downloading", "Asking the registry", "Building", "exchange"]


def kill_at(root, step):
    argv = [sys.executable, "-m", "tests.packages.killed", str(root), step]
    done = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == -9, done.stdout + done.stderr


def test_the_environment_works_after_a_kill_at_each_step(root, registry):
    make(root, "uv", settings='approval = "never"')
    bare(root, "uv", "sync")
    manifest = (root / "pyproject.toml").read_text()

    for step in BEFORE_THE_EXCHANGE:
        kill_at(root, step)
        assert version_of(root, "uv", "gamma") is None
        check(root, "uv")
    kill_at(root, "manifests")
    assert ask(root, add=["gamma"], confirm=True).data["code"] == "preview_required"
    assert (root / "pyproject.toml").read_text() == manifest and version_of(root, "uv", "alpha") == "1.0.0"

    install(root)
    check(root, "uv")
    names = {path.name for path in root.iterdir()}
    assert names == {".venv", "devtools.toml", "pyproject.toml", "src", "uv.lock"}


def test_a_build_that_fails_changes_nothing(root, registry):
    make(root, "uv", settings='approval = "never"')
    bare(root, "uv", "sync")
    write(root, {"build_hook.py": "raise SystemExit('no compiler')"})
    preview(root, add=["gamma"])

    reply = confirm(root, add=["gamma"])

    assert reply.text.startswith("NOT APPLIED (install_failed)") and "no compiler" in reply.text
    check(root, "uv")
