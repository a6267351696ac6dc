"""Frees the System V memory of a PostgreSQL server that was killed.

Without a namespace of its own, each such server leaves a segment behind, and macOS has 32 in all.
"""

import os
import stat
import struct
import sys
from pathlib import Path

_MAGIC = struct.pack("i", 679834894)  # the start of PostgreSQL's header
_HEADER_BYTES = 64
_KEYS_TRIED = 8  # the key is the inode of the data folder, or the next that is free
_IPC_RMID = 0
_SHM_RDONLY = 0o10000


def free_segment_of(cluster: Path) -> None:
    """Only a segment whose header names this very folder is touched. The folder's own files prove nothing."""
    try:
        folder = os.lstat(cluster)
    except OSError:
        return
    if sys.platform == "win32" or not stat.S_ISDIR(folder.st_mode):
        return
    import ctypes

    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_void_p
    failed = ctypes.c_void_p(-1).value
    marks = (struct.pack("Q", folder.st_ino), struct.pack("I", folder.st_dev & 0xFFFFFFFF))
    for key in range(folder.st_ino, folder.st_ino + _KEYS_TRIED):
        segment = libc.shmget(ctypes.c_int(key), ctypes.c_size_t(0), 0)
        address = libc.shmat(segment, None, _SHM_RDONLY) if segment >= 0 else failed
        if address is None or address == failed:
            continue
        header = ctypes.string_at(address, _HEADER_BYTES)
        libc.shmdt(ctypes.c_void_p(address))
        if header.startswith(_MAGIC) and all(mark in header for mark in marks):
            libc.shmctl(segment, _IPC_RMID, None)
