import os
import stat
import sys

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import check_version, write_atomically


def test_an_older_version_opens_and_a_newer_one_is_refused():
    check_version(1, 2, "a record")
    check_version(2, 2, "a record")
    with pytest.raises(DevtoolsError, match="a record is in the format of a newer") as caught:
        check_version(3, 2, "a record")
    assert caught.value.code == "newer_format"


@pytest.mark.parametrize("stored", [None, "1", 0, True, [1]])
def test_what_is_no_version_counts_as_damage(stored):
    with pytest.raises(ValueError, match="version"):
        check_version(stored, 1, "a record")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "a").write_bytes(b"old")
    with pytest.raises(TypeError):
        write_atomically(folder / "a", "not bytes")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"a": b"old"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes and folder descriptors")
def test_a_write_into_an_open_folder_replaces_a_link_and_sets_the_mode(tmp_path):
    (tmp_path / "target").write_bytes(b"old")
    link = tmp_path / ("n" * 255)
    link.symlink_to("target")
    folder = os.open(tmp_path, os.O_RDONLY)
    write_atomically(link.name, b"new", 0o775, sync=True, dir_fd=folder)
    os.close(folder)
    assert (link.read_bytes(), (tmp_path / "target").read_bytes()) == (b"new", b"old")
    assert stat.S_IMODE(link.lstat().st_mode) == 0o775
