"""Python's own cases: packages with no wheel, what builds need, and projects with no lock file."""

import shutil

import pytest

from tests.packages.projects import Person, ask, bare, check, install, make, pyproject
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


def test_what_only_a_build_would_tell_is_left_to_a_person(root, registry):
    registry.publish_source("raw", "1.0.0", {}, needs=["alpha<2"])
    registry.publish_source("other", "1.0.0", {})
    make(root, "uv", ["raw"])
    registry.publish("alpha", "2.0.0")

    for word, why in [
        ("alpha>=2", "whether it works with alpha 2.0.0"),
        ("raw[more]", "what its extra `more` needs"),
        ("other", "other has no wheel"),
    ]:
        reply = ask(root, add=[word])
        assert why in reply.text and "A person can run `uv add " in reply.text

    write(root, {"pyproject.toml": pyproject(["raw"], extra='requires-python = ">=3.8"\n')})
    assert "what it needs on Python >=3.8" in ask(root).text
