"""Drops cached bytecode that Python would wrongly accept.

Python compares only a source's size and its mtime in whole seconds, so it misses a quick edit
of the same length. We compare the inode's change time, which every edit moves.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
import zlib

_COMPILING_NS = 1_000_000_000  # an edit may fall between reading a source and storing its bytecode


def drop_stale(root: str) -> None:
    if not sys.pycache_prefix:
        return
    _drop_stale_under(root, skip=sys.prefix)
    # Installed libraries are many, so they are checked only after something was installed.
    for folder in sys.path:
        if folder.endswith(("site-packages", "dist-packages")):
            with contextlib.suppress(OSError):
                _drop_stale_if_changed(folder, sys.pycache_prefix)


def _drop_stale_if_changed(folder: str, cache: str) -> None:
    """A marker file in the cache records when the folder was last checked."""
    folder_id = zlib.crc32(os.fsencode(folder))
    marker = os.path.join(cache, f"checked-{folder_id:x}")
    if os.path.exists(marker) and os.stat(marker).st_mtime_ns > os.stat(folder).st_ctime_ns:
        return
    _drop_stale_under(folder, skip="")
    os.makedirs(cache, exist_ok=True)
    with open(marker, "w") as file:
        file.write(folder)


def _drop_stale_under(folder: str, skip: str) -> None:
    tag = f".{sys.implementation.cache_tag}"  # a.py is cached as a.cpython-312.pyc
    # The cache mirrors the source tree. Ask where any file of this folder would go.
    any_cached_file = importlib.util.cache_from_source(os.path.join(folder, "x.py"))
    cache_top = os.path.dirname(any_cached_file)
    for cache_folder, subfolders, files in os.walk(cache_top):
        source_folder = folder + cache_folder.removeprefix(cache_top)
        subfolders[:] = [name for name in subfolders if os.path.join(source_folder, name) != skip]
        for name in files:
            stem, has_tag, _ = name.rpartition(tag)
            if not has_tag:
                continue
            source = os.path.join(source_folder, f"{stem}.py")
            cached = os.path.join(cache_folder, name)
            with contextlib.suppress(OSError):
                if os.stat(cached).st_mtime_ns < _changed_ns(source) + _COMPILING_NS:
                    os.unlink(cached)


def _changed_ns(path: str) -> int:
    status = os.stat(path)
    if os.name == "nt":  # there, ctime is when the file was made
        return max(status.st_ctime_ns, status.st_mtime_ns)
    return status.st_ctime_ns
