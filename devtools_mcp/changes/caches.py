"""Leaves tools' caches out of a change set. The views have left out Python's already."""

import contextlib
import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from devtools_mcp.changes.model import parents_of
from devtools_mcp.sandbox.views.change import FileChange, PathState
from devtools_mcp.workspace import hidden, protected
from devtools_mcp.workspace.git_index import tracked_among

# Tools make these again by themselves.
_CACHE = re.compile(
    r"""(?:^|/)(?: \.cache | \.turbo | \.parcel-cache | \.gradle | \.tox | \.nox | \.nyc_output
        | \.next/cache | node_modules/\.(?:vite|vite-temp|vitest|tmp)
        | \.eslintcache | \.stylelintcache
        | \.DS_Store | \.coverage(?:\.[^/]+\.\d+\.[^/]+)? | [^/]*\.(?:tsbuildinfo|pyc) )(?=/|\Z)""",
    re.VERBOSE,
)
_MOST_HELD = 100_000  # more could not be put in a change set anyway
_MOST_COMPARED = 20  # of the deleted files that have the same size


class CacheFilter:
    """A file with a cache's name still counts if it was moved there, git tracks it, or `keep` names it."""

    def __init__(self, root: Path) -> None:
        self.left_out: set[str] = set()  # the caches that were written
        self._root = root

    def filter(self, found: Iterable[FileChange], keep: list[str]) -> Iterator[FileChange]:
        held: dict[FileChange, str] = {}  # a change -> the cache that it is in
        deleted = _Deleted(self._root)
        for change in found:
            if cache := _cache_of(change):
                if len(held) < _MOST_HELD:
                    held[change] = cache
            elif not _only_refreshes_the_index(change):
                yield change
                deleted.note(change)

        wanted = {change.path for change in held if deleted.has_source_of(change)}
        wanted |= self._wanted_by_name(held, keep)
        folders = {parent for path in wanted for parent in parents_of(path)}
        for change, cache in held.items():
            if change.path in wanted or change.path in folders:
                yield change
            else:
                self.left_out.add(cache)

    def _wanted_by_name(self, held: dict[FileChange, str], keep: list[str]) -> set[str]:
        keeps = hidden.matcher(keep)
        own = {each.path: cache for each, cache in held.items() if not protected.find_never(cache)}
        wanted = {path for path in own if keeps(path)}
        # Reading git's index takes time, and only this name is also given to folders of test data.
        if doubtful := [path for path, cache in own.items() if os.path.basename(cache) == ".cache"]:
            wanted |= tracked_among(str(self._root), doubtful) or set()
        return wanted


class _Deleted:
    """What a command deleted, to tell whether it was moved into a cache."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._named: set[tuple[str, PathState]] = set()
        self._by_size: dict[int, list[str]] = defaultdict(list)

    def note(self, change: FileChange) -> None:
        if change.before and change.after is None:
            self._named.add((os.path.basename(change.path), change.before))
            self._by_size[change.before.size].append(change.path)

    def has_source_of(self, change: FileChange) -> bool:
        after = change.after
        if (os.path.basename(change.path), after) in self._named:
            return True
        if not (after and after.size and change.written):
            return False
        for path in self._by_size[after.size][:_MOST_COMPARED]:
            with contextlib.suppress(OSError):
                if filecmp.cmp(self._root / path, change.written, shallow=False):
                    return True
        return False


def _cache_of(change: FileChange) -> str:
    """The cache that a change lies in, or "". Deleting one of the project's own caches is a real change."""
    found = _CACHE.search(change.path)
    if not found or (change.after is None and not protected.find_never(change.path)):
        return ""
    return change.path[: found.end()]


def _only_refreshes_the_index(change: FileChange) -> bool:
    """Even `git status` writes new times into the index. Staging or unstaging changes its size too."""
    before, after = change.before, change.after
    is_index = f"/{change.path}".endswith("/.git/index")
    return bool(is_index and before and after and before.size == after.size)
