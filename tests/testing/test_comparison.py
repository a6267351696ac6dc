"""`compare_with`: which causes were there before the change."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from devtools_mcp.storage import signature
from tests.support import call, commit_all, fake_secret, git, write
from tests.testing.projects import SAMPLES, counts, run

TESTS = """
    import lib
    def test_old(): lib.old()
    def test_broken(): lib.broken()
    def test_other(): lib.other()
"""
BEFORE = "def old(): raise KeyError\ndef broken(): ...\ndef other(): raise OSError\n"
AFTER = "\ndef old(): raise KeyError\ndef broken(): raise ValueError\ndef other(): raise TypeError\n"


def ages(result):
    return [(cause["tests"][0].rpartition("::")[2], cause["already_failing"]) for cause in result["failures"]]


@pytest.mark.full
def test_what_the_change_broke_comes_first_and_nothing_is_touched(python_root):
    commit_all(write(python_root, {"lib.py": BEFORE, "test_a.py": TESTS, ".gitignore": ".venv"}))
    write(python_root, {"lib.py": AFTER, "test_b.py": "def test_new(): assert 0"})
    files = {path: signature(path) for path in python_root.rglob("*")}
    reply = call(python_root, "run_tests", compare_with="HEAD")
    result = reply.data
    assert ages(result) == [
        ("test_broken", False),
        ("test_other", None),
        ("test_new", None),
        ("test_old", True),
    ]
    assert (
        "1 new with this change, 1 already failing, 2 that" in reply.text
        and "1. [new] ValueError" in reply.text
    )
    assert "being judged: OSError" in reply.text and not result["changes"]
    assert files == {path: signature(path) for path in python_root.rglob("*")}

    again = run(python_root, only="failed")  # the pass on the revision has settled nothing
    assert (again["counts"], again["newly_failing"]) == (counts(failed=4), [])
    assert "already_failing" not in again["failures"][0]


@pytest.mark.parametrize(("revision", "code"), [("nosuch", "not_found"), ("--all", "invalid_arguments")])
def test_a_bad_revision_is_refused_before_any_test(root, revision, code):
    assert call(root, "run_tests", compare_with=revision).data["code"] == "no_repository"
    commit_all(root)
    assert call(root, "run_tests", compare_with=revision).data["code"] == code


@pytest.mark.full
@pytest.mark.parametrize("runner", ["django", "vitest", "go", "cargo"])
def test_other_runners_and_their_caches(root, runner):
    sample = SAMPLES[runner]
    commit_all(
        write(sample.build(root), {sample.library: sample.mended, ".gitignore": "node_modules\n.venv"})
    )
    write(root, {sample.library: sample.files[sample.library]})
    assert [cause["already_failing"] for cause in run(root, compare_with="HEAD")["failures"]] == [False]
    assert not run(root)["passed"]  # what was built of the revision is not taken for today's
    write(root, {sample.library: sample.broken})
    assert [cause["already_failing"] for cause in run(root, compare_with="HEAD")["failures"]] == [False]


@pytest.mark.full
def test_an_editable_install_below_the_top_of_the_checkout(tmp_path, view):
    root = tmp_path / "top" / "app"
    tests = """
        import os, pkg
        def test_files():
            assert (os.readlink("link"), os.access("run", os.X_OK), pkg.V) == ("run", True, 1)
            assert not os.path.exists("src/added") and os.path.isfile("gone/deep.txt")
    """
    write(root, {"src/pkg/__init__.py": "V = 1", "test_a.py": tests, "run": "", "gone/deep.txt": ""})
    (root / "run").chmod(0o755)
    (root / "link").symlink_to("run")
    commit_all(root.parent)
    git(root, "tag", "v1")
    git(root, "rm", "-rq", "gone", "link")
    (root / "run").chmod(0o644)
    commit_all(write(root, {"src/pkg/__init__.py": "V = 2", "gone": "a file now"}).parent)
    write(root, {"src/added/a.py": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)  # not ignored
    [packages] = root.glob(".venv/lib/*/site-packages")
    write(packages, {"editable.pth": f"{root / 'src'}\n"})
    subprocess.run(["cp", "-rL", *_pytest_packages(), packages], check=True)
    assert ages(run(root, compare_with="v1")) == [("test_files", False)]
    assert ages(run(root, compare_with="HEAD")) == [("test_files", True)]


def _pytest_packages():
    names = ("pytest", "_pytest", "py.py", "pluggy*", "iniconfig", "packaging", "pygments")
    return [path for name in names for path in Path(pytest.__file__).parents[1].glob(name)]


@pytest.mark.full
def test_a_workspace_package_is_the_revisions_too(root, view):
    test = 'require("node:test")("a", () => require("node:assert").equal(require("b"), 1));'
    files = {
        "package.json": json.dumps({"workspaces": ["a", "b"], "scripts": {"test": "npm test -w a"}}),
        "a/package.json": json.dumps({"name": "a", "scripts": {"test": "node --test"}}),
        "a/a.test.js": test,
        "b/package.json": '{"name": "b"}',
        "b/index.js": "module.exports = 1;",
    }
    commit_all(write(root, files))
    write(root, {"b/index.js": "module.exports = 2;", "node_modules/.package-lock.json": "{}"})
    (root / "node_modules/b").symlink_to("../b")
    assert ages(run(root, compare_with="HEAD")) == [("a", False)]


@pytest.mark.full
def test_one_test_among_many_that_passed_before_makes_the_cause_new(python_root):
    tests = (
        "import pytest, lib\n@pytest.mark.parametrize('n', range(80))\ndef test_a(n): assert n >= lib.LEAST"
    )
    commit_all(write(python_root, {"lib.py": "LEAST = 79", "test_a.py": tests}))
    write(python_root, {"lib.py": "LEAST = 80"})
    assert ages(run(python_root, compare_with="HEAD")) == [("test_a[0]", False)]


def test_the_revisions_secret_files_stay_out(python_root):
    tests = "import os\ndef test_a(): assert os.path.exists('.env') or os.path.exists('private.txt')"
    files = {
        ".env": f"KEY={fake_secret(1)}",
        "private.txt": "x",
        "devtools.toml": '[files]\nhide = ["private.txt"]',
    }
    commit_all(write(python_root, {"test_a.py": tests, **files}))
    git(python_root, "rm", "-q", ".env", "private.txt")
    assert ages(run(python_root, compare_with="HEAD")) == [("test_a", True)]


def test_with_the_sandbox_off_the_project_is_left_alone(python_root, monkeypatch):
    commit_all(write(python_root, {"test_a.py": "def test_a(): ..."}))
    write(python_root, {"test_a.py": "def test_a(): assert 0"})
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "off")
    result = run(python_root, compare_with="HEAD")
    assert (python_root / "test_a.py").read_text() == "def test_a(): assert 0"
    assert ages(result) == [("test_a", None)] and "The sandbox is off" in " ".join(result["notes"])
