"""Copies a file. Where the file system can (APFS, btrfs, XFS), the copy shares the original's blocks."""

import contextlib
import errno
import fcntl
import os
import shutil
import sys

assert sys.platform != "win32"

NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_FICLONE = 0x40049409


def copy_file(source: int, status: os.stat_result, folder: int, name: str, most_bytes: int) -> bool:
    """Make `name` in an open folder, with the source's mode and times.

    True if it is a clone, which takes no room and so may be of any size.
    """
    if sys.platform == "darwin" and not status.st_flags:  # a clone of a locked file could not be removed
        import ctypes

        if ctypes.CDLL(None).fclonefileat(source, folder, os.fsencode(name), 0) == 0:
            return True
    with open(os.open(name, NEW_FILE, 0o600, dir_fd=folder), "wb") as copy:
        is_clone = _share_blocks(source, copy.fileno())
        if not is_clone:
            if status.st_size > most_bytes:
                raise OSError(errno.ENOSPC, "the copy is too large")
            with open(source, "rb", buffering=0, closefd=False) as original:
                shutil.copyfileobj(original, copy)
            copy.flush()
        os.fchmod(copy.fileno(), status.st_mode & 0o777)
        os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
    return is_clone


def _share_blocks(source: int, copy: int) -> bool:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            fcntl.ioctl(copy, _FICLONE, source)
            return True
    return False
