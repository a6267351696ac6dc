"""Makes a kept copy match a layout, touching only what differs.

Sandboxed code wrote to the copy, and a standby may be running in it. So each step starts from an open
folder, and follows no link.
"""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Iterator

from devtools_mcp.sandbox.views import cloning, layout
from devtools_mcp.sandbox.views.manifest import FileRecord, FolderRecord, Manifest, all_entries, copy_stamp
from devtools_mcp.workspace.listings import stamp_of

assert sys.platform != "win32"

_OLD_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_FOLDER = _OLD_FILE | os.O_DIRECTORY


def update(top: str, wanted: layout.Layout, earlier: Manifest, most_bytes: int) -> Manifest:
    """Raises OSError, with ENOSPC if the copy would take over `most_bytes`."""
    updater = _Updater(wanted, earlier, most_bytes)
    with _opened(top, None) as folder:
        updater.update_folder("", folder)
    return updater.manifest


class _Updater:
    def __init__(self, wanted: layout.Layout, earlier: Manifest, most_bytes: int) -> None:
        self.manifest: Manifest = {}
        self._layout = wanted
        self._earlier = earlier
        self._bytes_left = most_bytes
        self._started_ns = time.time_ns()

    def update_folder(self, path: str, folder: int) -> None:
        wanted = self._layout.folders.get(path) or layout.Folder()
        record = self._earlier.get(path)
        if not (record and _has_same_names(record, wanted, os.fstat(folder))):
            _reset_folder(folder, wanted.mode)
            _update_names(folder, all_entries(wanted))

        earlier_files = record.files if record else {}
        files = {}
        folders = []
        for name, entry in wanted.entries.items():
            if entry == layout.FOLDER:
                folders.append(name)
            elif entry[0] != "link":
                file = self._update_file(path, folder, name, entry, earlier_files.get(name))
                if file:
                    files[name] = file
        stamp = copy_stamp(os.fstat(folder))
        self.manifest[path] = FolderRecord(
            stamp, wanted.mode, wanted.entries, wanted.linked, wanted.linked_to, files
        )
        for name in folders:
            with _opened(name, folder) as child:
                self.update_folder(f"{path}/{name}", child)

    def _update_file(
        self, path: str, folder: int, name: str, entry: layout.Entry, record: FileRecord | None
    ) -> FileRecord | None:
        """None if the original is unreadable, or gone since it was listed."""
        if not (record and self._is_current(path, folder, name, entry, record)):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
            record = self._copy(path, folder, name) if entry == layout.FILE else _write(folder, name, entry)
        if record:
            self._bytes_left -= record[2]
        if self._bytes_left < 0:
            raise OSError(errno.ENOSPC, "the copy is too large")
        return record

    def _is_current(self, path: str, folder: int, name: str, entry: layout.Entry, record: FileRecord) -> bool:
        original, copy, _ = record
        try:
            now = stamp_of(os.lstat(f"{path}/{name}"), self._started_ns) if entry == layout.FILE else entry
            return now == original and copy_stamp(os.lstat(name, dir_fd=folder)) == copy
        except OSError:
            return False

    def _copy(self, path: str, folder: int, name: str) -> FileRecord | None:
        try:
            source = os.open(f"{path}/{name}", _OLD_FILE)
        except OSError:
            return None
        try:
            # Before it is read, so that an edit made meanwhile shows at the next update.
            status = os.fstat(source)
            if not stat.S_ISREG(status.st_mode):
                return None
            is_clone = cloning.copy_file(source, status, folder, name, self._bytes_left)
        finally:
            os.close(source)
        copy = copy_stamp(os.lstat(name, dir_fd=folder))
        return stamp_of(status, self._started_ns), copy, 0 if is_clone else status.st_size


def _write(folder: int, name: str, entry: layout.Entry) -> FileRecord:
    _, content, mode = entry
    with open(os.open(name, cloning.NEW_FILE, 0o600, dir_fd=folder), "wb") as file:
        file.write(content)
        os.fchmod(file.fileno(), mode)
    return entry, copy_stamp(os.lstat(name, dir_fd=folder)), len(content)


def _has_same_names(record: FolderRecord, wanted: layout.Folder, status: os.stat_result) -> bool:
    return (
        record.stamp == copy_stamp(status)
        and record.mode == wanted.mode
        and record.entries == wanted.entries
        and (record.linked, record.linked_to) == (wanted.linked, wanted.linked_to)
    )


def _reset_folder(folder: int, mode: int) -> None:
    """Undo what a command may have done to the folder itself."""
    os.fchmod(folder, mode)
    os.utime(folder)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for name in os.listxattr(folder):
                if not name.startswith("security."):
                    os.removexattr(folder, name)


def _update_names(folder: int, wanted: dict[str, layout.Entry]) -> None:
    """Remove what does not belong, and make the missing folders and links. Files come later."""
    missing = dict(wanted)
    for found in list(os.scandir(folder)):
        entry = wanted.get(found.name)
        if entry and _is_of_kind(found, entry, folder):
            del missing[found.name]
        else:
            _remove(found, folder)
    for name, entry in missing.items():
        if entry == layout.FOLDER:
            os.mkdir(name, 0o700, dir_fd=folder)
        elif entry[0] == "link":
            os.symlink(entry[1], name, dir_fd=folder)


def _is_of_kind(found: os.DirEntry[str], entry: layout.Entry, folder: int) -> bool:
    if found.is_symlink():
        return entry == layout.link(os.readlink(found.name, dir_fd=folder))
    if found.is_dir(follow_symlinks=False):
        return entry == layout.FOLDER
    return entry[0] in ("file", "made up")


def _remove(found: os.DirEntry[str], parent: int) -> None:
    if not found.is_dir(follow_symlinks=False):
        os.unlink(found.name, dir_fd=parent)
        return
    with _opened(found.name, parent) as folder:
        os.fchmod(folder, 0o700)
        for inner in list(os.scandir(folder)):
            _remove(inner, folder)
    os.rmdir(found.name, dir_fd=parent)


@contextlib.contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    try:
        folder = os.open(name, _FOLDER, dir_fd=parent)
    except PermissionError:  # a command has locked it
        os.chmod(name, 0o700, dir_fd=parent, follow_symlinks=False)
        folder = os.open(name, _FOLDER, dir_fd=parent)
    try:
        yield folder
    finally:
        os.close(folder)
