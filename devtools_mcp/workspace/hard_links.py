"""Finds out whether a file is a hard link to a hidden one. Only a search of the project can tell."""

import contextlib
import os
import stat
import time
from collections.abc import Sequence
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.workspace import hidden, opening
from devtools_mcp.workspace.skip_lists import PACKAGES
from devtools_mcp.workspace.walk import DirEntry, walk_tree

_FRESH_SECONDS = 5
_SCAN_SECONDS = 8
_CLOCK_TICK_NS = 20_000_000


class _Scan(NamedTuple):
    key: tuple[str, ...]
    started_ns: int
    good_until: float
    inodes: set[tuple[int, int]] | None  # None if there was no time to finish


_latest: _Scan | None = None


def is_hidden(root: str, status: os.stat_result, hide: Sequence[str]) -> bool:
    """Whether a file also has a hidden name in the project."""
    global _latest
    if status.st_nlink < 2 or not stat.S_ISREG(status.st_mode):
        return False
    key = (root, *hide)
    scan = _latest
    if scan is None or scan.key != key or not _is_current(scan, status):
        started = time.time_ns()
        inodes = _hidden_inodes(root, hide)
        scan = _latest = _Scan(key, started, time.monotonic() + _FRESH_SECONDS, inodes)
    if scan.inodes is None:
        raise DevtoolsError(
            "unreadable",
            "This file is a hard link, and the project is too large to rule out a hidden name for it.",
            "Ask a person to replace it with a copy.",
        )
    return (status.st_dev, status.st_ino) in scan.inodes


def _is_current(scan: _Scan, status: os.stat_result) -> bool:
    # Linking or renaming a file moves its ctime. If that lies before the scan, the scan saw all its names.
    changed_after_scan = (
        scan.started_ns - _CLOCK_TICK_NS <= status.st_ctime_ns <= time.time_ns() + _CLOCK_TICK_NS
    )
    return time.monotonic() <= scan.good_until and not changed_after_scan


def _hidden_inodes(root: str, hide: Sequence[str]) -> set[tuple[int, int]] | None:
    """The hidden files that have more than one name. None if time ran out."""
    deadline = time.monotonic() + _SCAN_SECONDS
    hides = hidden.matcher(hide)
    hidden_folders: set[str] = set()

    def in_hidden_folder(path: str) -> bool:
        return path.rpartition("/")[0] in hidden_folders

    def enter(path: str, entry: DirEntry) -> bool:
        if path == ".git/objects" or not opening.is_plain_folder(entry):
            return False
        if entry.name in PACKAGES and not in_hidden_folder(path):
            return False
        if in_hidden_folder(path) or hidden.is_hidden_folder(entry.name) or hides(path + "/"):
            hidden_folders.add(path)
        return True

    inodes = set()
    for path, entry, is_folder in walk_tree(root, enter):
        if time.monotonic() > deadline:
            return None
        if not is_folder and (in_hidden_folder(path) or hidden.is_hidden_file(entry.name) or hides(path)):
            with contextlib.suppress(OSError):
                status = os.lstat(entry.path)
                if status.st_nlink > 1:
                    inodes.add((status.st_dev, status.st_ino))
    return inodes
