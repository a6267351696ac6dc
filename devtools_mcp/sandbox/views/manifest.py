"""What a kept copy held when it was last brought up to date, and what has changed in it since.

Every write moves a change time, which no program can set. So a file whose stamp is the recorded one is
untouched, and so are the names and links in such a folder.
"""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.sandbox.views import layout
from devtools_mcp.workspace.listings import Stamp, split_names
from devtools_mcp.workspace.skip_lists import CACHES

# The original's stamp (or the made-up entry), the copy's stamp, and the bytes that it takes.
FileRecord = tuple[layout.Entry, Stamp, int]


class FolderRecord(NamedTuple):
    stamp: Stamp
    mode: int
    entries: dict[str, layout.Entry]
    linked: str
    linked_to: str
    files: dict[str, FileRecord]


Manifest = dict[str, FolderRecord]  # by the folders' real paths, as in a layout


def copy_stamp(status: os.stat_result) -> Stamp:
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def all_entries(folder: layout.Folder | FolderRecord) -> dict[str, layout.Entry]:
    links = {name: layout.link(f"{folder.linked_to}/{name}") for name in split_names(folder.linked)}
    return links | folder.entries


class Difference(NamedTuple):
    path: str  # the real path that it stands for
    is_gone: bool = False


def differences(top: str, manifest: Manifest, start: str) -> Iterator[Difference]:
    """What was written, added or removed below `start` in the copy at `top`. No command may be running.

    A folder comes before its content. What lies in a new cache folder is left out.
    """
    pending = [start]
    while pending:
        folder = pending.pop()
        record = manifest.get(folder)
        try:
            status = os.lstat(top + folder)
        except OSError:
            continue
        if record and copy_stamp(status) == record.stamp:
            subfolders = [name for name, entry in record.entries.items() if entry == layout.FOLDER]
            pending += [f"{folder}/{name}" for name in subfolders]
            for name, (_, stamp, _) in record.files.items():
                if copy_stamp(os.lstat(f"{top}{folder}/{name}")) != stamp:
                    yield Difference(f"{folder}/{name}")
            continue
        if folder != start and (not record or stat.S_IMODE(status.st_mode) != record.mode):
            yield Difference(folder)
        if record or os.path.basename(folder) not in CACHES:
            yield from _in_changed_folder(top, manifest, folder, pending)


def _in_changed_folder(top: str, manifest: Manifest, folder: str, pending: list[str]) -> Iterator[Difference]:
    record = manifest.get(folder)
    expected = all_entries(record) if record else {}
    files = record.files if record else {}
    for found in _entries(top + folder):
        path = f"{folder}/{found.name}"
        entry = expected.pop(found.name, None)
        if found.is_dir(follow_symlinks=False):
            pending.append(path)
            continue
        if found.is_symlink():
            is_same = entry == layout.link(os.readlink(found.path))
        else:
            is_same = found.name in files and files[found.name][1] == copy_stamp(os.lstat(found.path))
        if not is_same:
            yield Difference(path)
            yield from _gone_below(manifest, path)
    for name, entry in expected.items():
        if name in files or entry != layout.FILE:  # an unreadable file was never copied
            yield Difference(f"{folder}/{name}", is_gone=True)
            yield from _gone_below(manifest, f"{folder}/{name}")


def _gone_below(manifest: Manifest, folder: str) -> Iterator[Difference]:
    record = manifest.get(folder)
    for name in all_entries(record) if record else ():
        yield Difference(f"{folder}/{name}", is_gone=True)
        yield from _gone_below(manifest, f"{folder}/{name}")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        if not os.access(folder, os.R_OK | os.X_OK):  # the command has locked it
            os.chmod(folder, 0o700)
        return list(os.scandir(folder))
    except OSError:
        return []
