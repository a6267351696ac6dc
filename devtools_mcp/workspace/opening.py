"""Opens a checked path without following links, so that none can be swapped in after the check."""

import errno
import os
import sys
from collections.abc import Iterable
from typing import Self

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import stat
    from ctypes import wintypes

    _final_path = ctypes.WinDLL("kernel32").GetFinalPathNameByHandleW
    _final_path.argtypes = (wintypes.HANDLE, wintypes.LPWSTR, wintypes.DWORD, wintypes.DWORD)
    _final_path.restype = wintypes.DWORD

    def _expect(path: str, found: str) -> None:
        found = found.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")
        if os.path.normcase(found) != os.path.normcase(path):
            raise OSError(errno.ESTALE, "it was replaced while being opened")

    def is_plain_folder(entry: os.DirEntry[str]) -> bool:
        """A junction is a link too, though `is_symlink` is false for it."""
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        return entry.is_dir(follow_symlinks=False) and tag != stat.IO_REPARSE_TAG_MOUNT_POINT

    class Folder:
        """Windows cannot open relative to a folder, so each handle's real path is checked afterwards."""

        def __init__(self, path: str) -> None:
            self._path = path

        @classmethod
        def open(cls, root: str, relative: str) -> Self:
            return cls(os.path.normpath(os.path.join(root, relative)))

        def child(self, name: str) -> "Folder":
            return Folder(os.path.join(self._path, name))

        def entries(self) -> Iterable[os.DirEntry[str]]:
            with os.scandir(self._path) as scan:
                found = list(scan)
            _expect(self._path, os.path.realpath(self._path))
            return found

        def stat(self, name: str) -> os.stat_result:
            return os.lstat(os.path.join(self._path, name))

        def open_file(self, name: str) -> int:
            path = os.path.join(self._path, name)
            descriptor = os.open(path, os.O_RDONLY | os.O_BINARY)
            buffer = ctypes.create_unicode_buffer(32768)
            _final_path(msvcrt.get_osfhandle(descriptor), buffer, len(buffer), 0)
            try:
                _expect(path, buffer.value)
            except OSError:
                os.close(descriptor)
                raise
            return descriptor

        def close(self) -> None:
            pass

        def __enter__(self) -> Self:
            return self

        def __exit__(self, *_: object) -> None:
            self.close()

else:
    _FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    _FOLDER = _FILE | os.O_DIRECTORY

    def is_plain_folder(entry: os.DirEntry[str]) -> bool:
        return entry.is_dir(follow_symlinks=False)

    class Folder:
        """An open folder. Each step down is taken from its descriptor and follows no link."""

        def __init__(self, descriptor: int) -> None:
            self.descriptor = descriptor

        @classmethod
        def open(cls, root: str, relative: str) -> "Folder":
            folder = Folder(os.open(root, _FOLDER))
            for name in filter(None, relative.split("/")):
                with folder:
                    folder = folder.child(name)
            return folder

        def child(self, name: str) -> "Folder":
            if name == "..":
                raise OSError(errno.EINVAL, "it is not a normalised path")
            return Folder(os.open(name, _FOLDER, dir_fd=self.descriptor))

        def entries(self) -> Iterable[os.DirEntry[str]]:
            return os.scandir(self.descriptor)

        def stat(self, name: str) -> os.stat_result:
            return os.lstat(name, dir_fd=self.descriptor)

        def open_file(self, name: str) -> int:
            return os.open(name, _FILE, dir_fd=self.descriptor)

        def close(self) -> None:
            os.close(self.descriptor)

        def __enter__(self) -> Self:
            return self

        def __exit__(self, *_: object) -> None:
            self.close()


def open_file(root: str, relative: str) -> int:
    parent, _, name = relative.rpartition("/")
    with Folder.open(root, parent) as folder:
        return folder.open_file(name)
