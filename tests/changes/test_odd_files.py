"""Odd but ordinary files are written as they are, or the answer says why not."""

import os
import sqlite3
import sys

import pytest

from tests.changes.helpers import apply, kinds, run, skipped, snippet, tree
from tests.support import write


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_paths_takes_a_name_as_the_answer_shows_it(root):
    ran = snippet(root, r"put('caf\udce9/a\nb'); put('other')")
    assert r"caf\xe9/a\x0ab" in kinds(ran)
    assert apply(root, ran, paths=[r"caf\xe9"]).data["applied"] and os.listdir(root) == ["caf\udce9"]


def test_paths_may_reach_the_root_through_a_link(root, tmp_path):
    (tmp_path / "link").symlink_to(root)
    assert kinds(apply(root, run(root, "touch", "a", "b"), paths=[str(tmp_path / "link/a")])) == {
        "a": "added"
    }


def test_a_read_only_folder_is_named(root):
    ran = snippet(write(root, {"locked/a": "old"}), "put('locked/a'); put('b')")
    (root / "locked").chmod(0o555)
    before = tree(root)
    done = apply(root, ran)
    if os.geteuid() == 0:
        assert done.data["applied"]
    else:
        assert "the folder `locked` is read-only" in done.text and tree(root) == before


def test_a_mode_that_locks_the_owner_out_does_not_break_the_undo(root):
    before = tree(write(root, {"a": "text"}))
    ran = snippet(root, "os.chmod('a', 0); put('b')")
    assert ("a" in skipped(apply(root, ran))) == (os.geteuid() != 0)
    assert apply(root, ran, undo=True).data["applied"] and tree(root) == before


def test_what_cannot_be_read_is_not_called_edited(root):
    ran = run(root, "touch", "a")
    os.mkfifo(root / "a")
    assert "`a` cannot be read" in apply(root, ran).text


def test_a_hard_link_that_is_left_behind_is_told(root):
    os.link(write(root, {"a": "old"}) / "a", root / "b")
    done = apply(root, snippet(root, "put('a')"))
    assert "other hard links to a keep the old content" in done.text and (root / "b").read_text() == "old"


def test_a_tree_too_deep_to_list_is_not_applied_in_part(root):
    ran = snippet(root, "for _ in range(16): os.mkdir('d' * 200); os.chdir('d' * 200)")
    assert not ran.data["changes"] and "at most 3,000 bytes" in skipped(ran)["."]


def test_a_folder_with_a_hidden_file_does_not_become_a_file(root):
    write(root, {"conf/.env": "A=1", "conf/a": "text"})
    ran = snippet(root, "shutil.rmtree('conf'); put('conf')")
    assert "hidden file" in skipped(ran)["conf"]
    assert apply(root, ran).text.startswith("APPLIED IN PART") and os.listdir(root / "conf") == [".env"]


def test_only_a_database_has_a_journal(root):
    write(root, {"travel": "old", "travel-journal": "old"})
    sqlite3.connect(root / "data").executescript("CREATE TABLE a (b)").connection.close()
    ran = snippet(root, "put('travel'); put('v1.0-wal'); put('data-wal')")
    assert set(kinds(ran)) == {"travel", "v1.0-wal"} and set(skipped(ran)) == {"data-wal"}


def test_a_package_named_venv_is_source_and_an_environment_is_not(root):
    write(root / "tools/venv", {"pyvenv.cfg": "", "bin/python": "", "lib/a.py": ""})
    write(root, {"app/venv/__init__.py": ""})
    ran = snippet(root, "put('app/venv/__init__.py'); put('app/venv/bin/a.py'); put('tools/venv/a.py')")
    assert kinds(apply(root, ran)) == {"app/venv/__init__.py": "modified"}


def test_a_job_whose_changes_were_all_skipped_says_why(root):
    refused = apply(root, run(root, "touch", "devtools.toml"))
    assert refused.data["code"] == "no_changes" and "`devtools.toml`: only a person" in refused.text
