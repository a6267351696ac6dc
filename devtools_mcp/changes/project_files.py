"""The real project's files, reached by descriptor, so that no link is ever followed."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from devtools_mcp.changes.model import CHUNK_BYTES, UNKNOWN, Version, digest_of_file
from devtools_mcp.workspace.opening import Folder

Stamp = tuple[int, int]  # an inode and its change time


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.stamps: dict[str, Stamp] = {}  # of what `version` has read, to tell quickly if it is still so
        self._last: tuple[str, Folder | None] | None = None  # paths come sorted, so one folder is enough

    def folder(self, path: str) -> Folder | None:
        """None if that is not a real folder. It stays open only until another is asked for."""
        if self._last is None or self._last[0] != path:
            self.forget_folder()
            try:
                self._last = path, Folder.open(str(self.root), path)
            except OSError:
                self._last = path, None
        return self._last[1]

    def forget_folder(self) -> None:
        """Call it after making or removing a folder."""
        if self._last and self._last[1]:
            self._last[1].close()
        self._last = None

    def status(self, path: str) -> os.stat_result | None:
        parent, _, name = path.rpartition("/")
        folder = self.folder(parent)
        try:
            return folder.stat(name) if folder else None
        except FileNotFoundError:
            return None

    def exists(self, path: str) -> bool:
        try:
            return self.status(path) is not None
        except OSError:  # the name is too long
            return False

    def version(self, path: str) -> Version | None:
        """UNKNOWN for what cannot be read, and for a socket, a pipe or a device."""
        try:
            status = self.status(path)
            if status is None:
                return None
            self.stamps[path] = status.st_ino, status.st_ctime_ns
            return self._read_version(path, status)
        except OSError:
            return UNKNOWN

    def is_unchanged(self, path: str) -> bool:
        """Whether a file or link is as `version` found it."""
        status = self.status(path)
        now = (status.st_ino, status.st_ctime_ns) if status else None
        return now == self.stamps.get(path)

    def chunks(self, path: str) -> Iterator[bytes]:
        """Nothing if it cannot be read."""
        with contextlib.suppress(OSError), open(self._open(path), "rb", buffering=0) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def names_in(self, path: str) -> list[str]:
        folder = self.folder(path)
        return [entry.name for entry in folder.entries()] if folder else []

    def _read_version(self, path: str, status: os.stat_result) -> Version:
        mode = status.st_mode & 0o777
        if stat.S_ISDIR(status.st_mode):
            return Version("folder", mode | 0o700)  # as a view shows it
        if stat.S_ISLNK(status.st_mode):
            return Version("link", digest=os.readlink(self.root / path))
        if not stat.S_ISREG(status.st_mode):
            return UNKNOWN
        descriptor = self._open(path)
        try:
            return Version("file", mode, status.st_size, digest_of_file(descriptor, status))
        finally:
            os.close(descriptor)

    def _open(self, path: str) -> int:
        parent, _, name = path.rpartition("/")
        folder = self.folder(parent)
        if folder is None:
            raise FileNotFoundError(path)
        return folder.open_file(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.forget_folder()
