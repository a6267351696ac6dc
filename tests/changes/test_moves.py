"""A move loses nothing, and is told as what it was."""

import os

import pytest

from tests.changes.helpers import SETUPS, apply, kinds, run, skipped, snippet, tree
from tests.sandbox.setups import on
from tests.support import call, commit_all, write


@on(*SETUPS)
def test_a_moved_folder_takes_along_what_is_named_like_a_cache(backend, root):
    files = {".cache/data": "rows", ".cache/.keep": "", "old.pyc": "code", "a.js": "text"}
    before = tree(write(root / "web", files))
    assert apply(root, run(root, "mv", "web", "app")).text.startswith("APPLIED:")
    assert tree(root / "app") == before and not (root / "web").exists()


def test_a_file_that_is_moved_into_a_cache_arrives_and_the_rest_of_the_cache_does_not(root):
    write(root, {"a.csv": "rows"})
    ran = snippet(root, "put('.cache/other', 'ROWS'); os.rename('a.csv', '.cache/b.csv')")
    assert kinds(ran) == {"a.csv": "deleted", ".cache/b.csv": "added"}
    assert "left out of the changes: .cache" in ran.text
    assert apply(root, ran).data["applied"] and os.listdir(root / ".cache") == ["b.csv"]


def test_what_git_tracks_is_no_cache(root):
    commit_all(write(root, {"data/.cache/a": "old"}))
    assert kinds(snippet(root, "put('data/.cache/a'); put('data/.cache/b')")) == {"data/.cache/a": "modified"}


def test_examples_of_hypothesis_are_not_deleted_with_their_folder(root):
    before = tree(write(root, {"web/.hypothesis/example": "found once", "web/a": "text"}))
    ran = run(root, "mv", "web", "app")
    assert "stays" in skipped(apply(root, ran))["web"]
    assert apply(root, ran, undo=True).data["applied"] and tree(root) == before


def test_a_file_that_was_moved_onto_a_skipped_one_is_not_deleted(root):
    write(root, {"devtools.toml": "", "draft.toml": "# new"})
    ran = run(root, "mv", "draft.toml", "devtools.toml")
    assert not ran.data["changes"] and "moved" in skipped(ran)["draft.toml"]


def test_a_move_shows_what_it_replaces_and_a_new_mode(root):
    write(root, {"a": "first\n", "b": "second\n", "c": "third\n"})
    ran = snippet(root, "os.rename('a', 'b'); os.rename('c', 'd'); os.chmod('d', 0o755)")
    assert "renamed a -> b, replacing what was there" in ran.text
    assert ran.data["diff"].endswith("-second\n+first\nmode of d: 644 -> 755\n")


def test_a_large_move_is_never_told_as_a_deletion_nor_repeated_in_the_diff(root):
    write(root, {f"old/{a}/{b}/file{c}": f"{a}{b}{c}" for a in "xyz" for b in "xyz" for c in "123"})
    ran = run(root, "mv", "old", "a-new-folder-with-a-much-longer-name")
    assert ran.data["diff"] == "" and not ran.data["truncated"]
    for reply in (ran, apply(root, ran), apply(root, ran, undo=True)):
        assert "renamed" in reply.text and "deleted" not in reply.text
        assert sum(each.get("count", 1) for each in reply.data["changes"]) == 54


def test_one_side_of_a_rename_is_not_called_a_rename(root):
    ran = run(write(root, {"a": "text"}), "mv", "a", "b")
    half = apply(root, ran, paths=["b"])
    assert "  added b\n" in half.text and "To finish it, name a." in half.text and (root / "a").exists()
    assert "finish" not in apply(root, ran, paths=["a"]).text
    apply(root, ran, undo=True)
    apply(root, ran)
    assert "To finish it, name a." in apply(root, ran, paths=["b"], undo=True).text


@pytest.mark.parametrize("argv", [["rm", "-r", "dist"], ["cp", "dist/a.js", "dist/b.js"]])
def test_deleted_files_and_build_output_do_not_fill_the_answer(root, argv):
    ran = run(write(root, {".gitignore": "dist", "dist/a.js": "a line of code\n" * 500}), *argv)
    assert ran.data["diff"] == "" and ran.data["truncated"]
    assert "a line of code" in call(root, "read_job_output", job_id=ran.data["job_id"]).text
