"""Asks Linux whether anything has happened in some folders, which is far quicker than looking."""

import os
import struct
import sys

_MAX_FOLDERS = 5000  # the user's editor needs watches too
# inotify's events: written, new mode, closed after writing, moved, made, deleted, and the folder's own end.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
# ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. On a shared or remote disk, others' edits raise no event.
_LOCAL_DISKS = {0xEF53, 0x58465342, 0x9123683E, 0x2FC12FC1, 0xF2F52010, 0x01021994, 0x794C7630}
_STATFS_BYTES = 256


class Events:
    def __init__(self, folders: list[str]) -> None:
        self._descriptor = _watch(folders)

    def any_new(self) -> bool:
        """Since the last call. Always true where the system cannot tell."""
        if self._descriptor is None:
            return True
        found = False
        try:
            while os.read(self._descriptor, 1 << 16):
                found = True
        except BlockingIOError:
            pass
        return found

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


def _watch(folders: list[str]) -> int | None:
    if sys.platform != "linux" or len(folders) > _MAX_FOLDERS:
        return None
    import ctypes

    libc = ctypes.CDLL(None)
    descriptor: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    if descriptor < 0:
        return None
    disk = ctypes.create_string_buffer(_STATFS_BYTES)
    for folder in map(os.fsencode, folders):
        is_local = libc.statfs(folder, disk) == 0 and struct.unpack_from("I", disk)[0] in _LOCAL_DISKS
        if not is_local or libc.inotify_add_watch(descriptor, folder, _CHANGES) < 0:
            os.close(descriptor)
            return None
    return descriptor
