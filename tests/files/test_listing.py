import os
import sys

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import listing
from devtools_mcp.files.listing import Entry, list_page
from tests.files.helpers import ROOM, VALUE, build, names, places, read, reveals

unix = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and FIFOs")


def test_sizes_and_counts_leave_out_what_is_hidden(root):
    files = {
        "a.txt": "12345",
        "src/x": "",
        "src/deep/y": "",
        "src/.env": "",
        ".git/HEAD": "",
        "private/z": "",
    }
    view = build(root, files, hide=["private/**"])
    assert list_page(view, "", 1, "", ROOM).entries == [
        Entry("src", "directory", files=2),
        Entry("a.txt", "file", 5),
    ]
    assert names(view, "src", 9) == ["deep", "deep/y", "x"]
    with pytest.raises(DevtoolsError, match="is a file, not a folder"):
        names(view, "a.txt")


def test_a_count_that_was_cut_short_says_so(root, monkeypatch):
    monkeypatch.setattr(listing, "MAX_COUNTED", 1)
    view = build(root, {"a/x": "", "a/b/y": ""})
    assert list_page(view, "", 1, "", ROOM).entries == [Entry("a", "directory", files=1, at_least=True)]


@pytest.mark.parametrize("chars_left", [1, 300, 1000])
def test_pages_hold_every_entry_once(root, chars_left):
    view = build(root, {f"{a}/{b}/{c}.txt": "" for a in "abc" for b in "de" for c in "fgh"} | {"a/z": ""})
    assert len(names(view, depth=3)) == 28
    assert names(view, depth=3, chars_left=chars_left) == names(view, depth=3)


def test_a_cursor_goes_on_after_its_entry_is_deleted(root):
    view = build(root, dict.fromkeys("abc", ""))
    cursor = list_page(view, "", 1, "", 1).next_cursor
    (root / "b").unlink()
    assert [entry.name for entry in list_page(view, "", 1, cursor, ROOM).entries] == ["c"]


def test_a_secret_in_a_name_is_masked(root):
    assert not reveals(names(build(root, {f"{VALUE}.txt": ""}))[0])


@unix
def test_links_and_special_files(root):
    view = build(root, {".env": "", "dir/a": "abc"})
    os.mkfifo(root / "pipe")
    os.link(root / ".env", root / "hard")
    for name, target in {
        "to-env": ".env",
        "to-dir": "dir",
        "to-a": "dir/a",
        "out": "..",
        "loop": "loop",
    }.items():
        (root / name).symlink_to(target)
    assert list_page(view, "", 5, "", ROOM).entries[2:] == [
        Entry("loop", "link"),
        Entry("out", "link"),
        Entry("pipe", "fifo"),
        Entry("to-a", "file", 3, link=True),
        Entry("to-dir", "directory", link=True),
    ]


@pytest.mark.parametrize(
    ("roots", "seen"),
    [
        (["docs/"], ["docs/a.md"]),
        (["./web\\docs", "README.md"], ["README.md", "web/docs/b.md"]),
        (["docs", "..", "/"], ["docs/a.md"]),
    ],
)
def test_roots_narrow_the_view(root, roots, seen):
    files = ["README.md", "docs/a.md", "docs-private/c.md", "web/docs/b.md", "web/app.md"]
    view = build(root, dict.fromkeys(files, "hit"), roots=roots)
    assert sorted(name for name in names(view, depth=9) if name.endswith(".md")) == seen
    assert [path for path, _ in places(view, "hit")] == seen
    for path in files:
        if path in seen:
            assert read(view, path).content == "hit"
        else:
            with pytest.raises(DevtoolsError, match="roots"):
                read(view, path)


@unix
@pytest.mark.parametrize(("roots", "path"), [([".."], "a"), (["up"], "up/a"), (["docs"], "docs/link")])
def test_no_root_or_link_widens_the_view(root, roots, path):
    view = build(root, {"a": "", "docs/b": ""}, roots=roots)
    (root / "up").symlink_to(".")
    (root / "docs/link").symlink_to("../a")
    with pytest.raises(DevtoolsError, match="roots"):
        read(view, path)
