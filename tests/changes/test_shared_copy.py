"""The tools take turns at one kept copy, and see nothing of each other there."""

import json
import time

import pytest

from devtools_mcp.settings.project import project_cache
from tests.changes.helpers import run
from tests.commits.support import add_hook
from tests.sandbox.setups import named, on, unix_only
from tests.support import call, cli, commit_all, git, trust, write

pytestmark = [unix_only, pytest.mark.full]

LOOK = """
import os
assert not os.path.exists("left.log")
open("left.log", "w").close()
print(f"<{os.stat('a.txt').st_ctime_ns}>")
"""
# Python would take the first module's bytecode for the second's: they have the same size and mtime.
SWAP = """
import os
def test_swapped():
    before = os.stat("answer.py")
    with open("answer.py", "w") as file:
        file.write("VALUE = 2\\n")
    os.utime("answer.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    import answer
    assert answer.VALUE == 2
"""


def add_settings(root, text):
    with open(root / "devtools.toml", "a") as file:
        file.write(text)
    trust(root)


@on(*named("landlock-3-docker", "seatbelt"))
def test_checks_programs_actions_and_hooks_share_it_until_clean(backend, root):
    argv = json.dumps(["python3", "look.py"])
    commit_all(write(root, {"a.txt": "one", "look.py": LOOK, ".gitignore": "*.log"}))
    add_settings(root, f"[checks.look]\nargv = {argv}\n[actions.look]\nargv = {argv}\napply_argv = {argv}\n")
    add_hook(root, "pre-commit", "python3 look.py; exit 1")
    git(root, "config", "user.name", "Test")
    git(root, "config", "user.email", "test@example.com")
    time.sleep(0.03)  # a newer file is always copied again

    copied_at = run(root, "python3", "look.py").data["output"].strip()
    assert copied_at in call(root, "run_check", name="look").text
    assert copied_at in call(root, "run_action", name="look").text
    assert copied_at in call(root, "commit_changes", message="Add", paths=["devtools.toml"]).text
    assert len(list(project_cache(root).rglob("a.txt"))) == 1

    assert cli(root, "clean").returncode == 0
    assert not project_cache(root).exists()
    assert run(root, "python3", "look.py").data["output"].strip() != copied_at


@on(*named("namespaces-overlay", "landlock-3-docker", "seatbelt"))
def test_the_bytecode_of_a_source_that_a_run_rewrote_is_not_used_again(backend, python_root):
    files = {"answer.py": "VALUE = 1\n", "test_swap.py": SWAP, "pytest.ini": "[pytest]\n"}
    write(python_root, files)
    argv = json.dumps(["python", "-c", "import answer; print(f'<{answer.VALUE}>')"])
    add_settings(python_root, f"[checks.answer]\nargv = {argv}\n")
    time.sleep(1.1)  # the bytecode of a newer file is never trusted
    assert call(python_root, "run_tests").data["passed"]
    assert "<1>" in call(python_root, "run_check", name="answer").text
