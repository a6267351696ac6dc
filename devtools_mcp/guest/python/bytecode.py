"""Drops cached bytecode that Python would wrongly accept.

Python compares only a source's size and its mtime in whole seconds, so it misses a quick edit
of the same length. The time of the last change to the inode misses nothing.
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
    _check(root, skip=sys.prefix)
    # Installed libraries are many, so they are checked only after something was installed.
    for folder in sys.path:
        if folder.endswith(("site-packages", "dist-packages")):
            with contextlib.suppress(OSError):
                _check_if_changed(folder, sys.pycache_prefix)


def _check_if_changed(folder: str, cache: str) -> None:
    marker = os.path.join(cache, f"checked-{zlib.crc32(os.fsencode(folder)):x}")
    if not os.path.exists(marker) or os.stat(marker).st_mtime_ns <= os.stat(folder).st_ctime_ns:
        _check(folder, skip="")
        os.makedirs(cache, exist_ok=True)
        with open(marker, "w") as file:
            file.write(folder)


def _check(folder: str, skip: str) -> None:
    tag = f".{sys.implementation.cache_tag}"
    cached = os.path.dirname(importlib.util.cache_from_source(os.path.join(folder, "x.py")))
    for parent, folders, files in os.walk(cached):
        sources = folder + parent[len(cached) :]
        folders[:] = [name for name in folders if os.path.join(sources, name) != skip]
        for name in files:
            stem, found, _ = name.rpartition(tag)
            with contextlib.suppress(OSError):
                source = os.stat(os.path.join(sources, stem + ".py"))
                changed = max(source.st_ctime_ns, source.st_mtime_ns if os.name == "nt" else 0)
                if found and os.stat(os.path.join(parent, name)).st_mtime_ns < changed + _COMPILING_NS:
                    os.unlink(os.path.join(parent, name))
