"""A result says when the sandbox made the difference, and advises only a grant that would help."""

import pytest

from tests.support import commit_all, trust, write
from tests.testing.projects import counts, run

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("view")]


def notes(result):
    return "\n".join(result["notes"])


def grant(root, line):
    trust(write(root, {"devtools.toml": f"[grants]\n{line}"}))
    return root


def test_a_pass_names_the_tracked_files_that_were_absent(python_root):
    test = """
        import glob, pytest
        @pytest.mark.parametrize("path", glob.glob("config/*"))
        def test_config(path): assert "bad" not in open(path).read()
    """
    files = {"test_a.py": test, "config/a.ini": "", "config/dev.env": "A=bad", ".gitignore": "/.env\n.venv"}
    commit_all(write(python_root, {**files, ".env": "B=1"}))
    result = run(python_root)
    assert result["counts"] == counts(passed=1)
    assert "Absent in the sandbox: config/dev.env. " in notes(result)


def test_the_env_file_to_reveal_is_the_one_that_the_tests_load(python_root):
    load = """
        import os
        if os.path.exists(".env.test"):
            os.environ.update([open(".env.test").read().split("=")])
    """
    test = 'import os\ndef test_a(): assert os.environ["SHOP_MODE"] == "test"'
    files = {"conftest.py": load, "test_a.py": test, ".env": "SHOP_MODE=dev", ".env.test": "SHOP_MODE=test"}
    said = notes(run(write(python_root, files)))
    assert 'reveal = [".env.test"]' in said and 'reveal = [".env"]' not in said
    assert run(grant(python_root, 'reveal = [".env.test"]'))["passed"]


def test_an_ordinary_failure_beside_an_env_file_gets_no_advice_to_reveal_it(python_root):
    test = """
        import sqlite3
        def test_a():
            db = sqlite3.connect(":memory:")
            db.executescript("CREATE TABLE a (b NOT NULL); INSERT INTO a VALUES (NULL)")
    """
    result = run(write(python_root, {"test_a.py": test, ".env": "DATABASE_URL=sqlite://"}))
    assert result["counts"] == counts(failed=1) and "reveal" not in notes(result)


def test_a_link_out_of_the_project_is_named_with_the_grant_that_mends_it(python_root, home):
    write(home, {"data/a.txt": "outside"})
    (python_root / "samples").symlink_to(home / "data")
    result = run(write(python_root, {"test_a.py": "def test_a(): open('samples/a.txt').close()"}))
    line = f'read = ["{home}/data"]'
    assert not result["passed"] and line in notes(result)
    assert run(grant(python_root, line))["passed"]


def test_a_folder_in_the_home_folder_is_named_with_the_grant_that_mends_it(python_root, home):
    write(home, {".cache/models/a": ""})
    test = "from pathlib import Path\ndef test_a(): (Path.home() / '.cache/models/a').read_text()"
    line = 'read = ["~/.cache/models"]'
    assert line in notes(run(write(python_root, {"test_a.py": test})))
    assert run(grant(python_root, line))["passed"]


@pytest.mark.full
def test_reports_that_git_ignores_are_listed_but_prompt_no_apply(python_root):
    test = """
        import os
        def test_report(): os.mkdir("coverage"); open("coverage/a.html", "w"); open("coverage.xml", "w")
        def test_tracked(): open("kept.xml", "w").write("new")
    """
    commit_all(write(python_root, {"test_a.py": test, "kept.xml": "old", ".gitignore": ".venv"}))
    write(python_root, {".gitignore": ".venv\ncoverage/\n*.xml"})
    result = run(python_root, name="test_report")
    assert result["changes_count"] == 2 and "apply_changes" not in notes(result)
    assert "apply_changes" in notes(run(python_root))
