"""Every view reports the same changes for the same command."""

import os

import pytest

from tests.sandbox.setups import each_view, finish, script_command
from tests.support import write

FILES = {
    "edit.txt": "old",
    "same.txt": "same",
    "gone.txt": "gone",
    "run.sh": "true",
    "tree/a.txt": "a",
    "tree/deep/b.txt": "b",
    "tree/.env": "KEY=1",
    "again/kept.txt": "kept",
    "again/lost.txt": "lost",
    "to-folder": "file",
    "to-file/c.txt": "c",
}
SCRIPT = """
import shutil
times = os.stat("edit.txt")
put("edit.txt", "new")
os.utime("edit.txt", ns=(times.st_atime_ns, times.st_mtime_ns))
put("same.txt", "same")
put("new/file.txt")
put("__pycache__/a.pyc")
os.mkdir("empty")
os.remove("gone.txt")
os.chmod("run.sh", 0o755)
os.symlink("edit.txt", "link")
os.remove("old-link")
os.symlink(os.path.abspath("same.txt"), "old-link")
shutil.rmtree("tree")
shutil.rmtree("again")
put("again/kept.txt", "kept")
os.remove("to-folder")
put("to-folder/d.txt")
shutil.rmtree("to-file")
put("to-file")
"""


def changes_of(bench, script):
    """Path -> the change, and the new content."""
    with bench.open() as process:
        process.start(script_command(process, script))
        outcome = finish(process)
        assert outcome.exit_code == 0, outcome.output
        found = {}
        for change in process.view.changes():
            assert change.path not in found
            with open(change.written or os.devnull) as file:
                found[change.path] = change, file.read()
        return found


@each_view
def test_every_kind_of_change_is_reported(bench):
    write(bench.root, FILES)
    (bench.root / "old-link").symlink_to("edit.txt")
    found = changes_of(bench, SCRIPT)
    assert {path: change.kind for path, (change, _) in found.items()} == {
        "edit.txt": "modified",
        "new": "added",
        "new/file.txt": "added",
        "empty": "added",
        "gone.txt": "deleted",
        "run.sh": "mode",
        "link": "added",
        "old-link": "modified",
        "tree": "deleted",
        "tree/a.txt": "deleted",
        "tree/deep": "deleted",
        "tree/deep/b.txt": "deleted",
        "again/lost.txt": "deleted",
        "to-folder": "modified",
        "to-folder/d.txt": "added",
        "to-file": "modified",
        "to-file/c.txt": "deleted",
    }
    assert found["edit.txt"][1] == "new"
    assert found["run.sh"][0].after.mode == 0o755
    assert found["link"][0].after.target == "edit.txt"
    assert found["old-link"][0].after.target == str(bench.root / "same.txt")
    assert (found["to-folder"][0].before.type, found["to-folder"][0].after.type) == ("file", "folder")


@each_view
@pytest.mark.parametrize("guess", ["KEY=1", "KEY=2"])
def test_a_hidden_file_is_never_compared(bench, guess):
    write(bench.root, {".env": "KEY=1"})
    change, _ = changes_of(bench, f"put('.env', {guess!r})")[".env"]
    assert (change.kind, change.before) == ("added", None)


@each_view
def test_a_command_that_only_reads_changes_nothing(bench):
    write(bench.root, {**FILES, "node_modules/a/index.js": "", ".git/HEAD": "ref: refs/heads/main"})
    assert (
        changes_of(bench, "[read(f'{top}/{name}') for top, _, names in os.walk('.') for name in names]") == {}
    )
