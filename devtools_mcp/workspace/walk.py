"""Two ways to walk folders: the whole tree, and a bounded look near the top. Neither follows a link.

The file tools walk by descriptor instead (files/tree.py), so that no link can be swapped in under them.
"""

import itertools
import os
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.workspace.hidden import is_secret_file
from devtools_mcp.workspace.skip_lists import CACHES, INSTALLED

DirEntry = os.DirEntry[str]
Visit = tuple[str, DirEntry, bool]  # the path from the root, its entry, and whether it is a real folder


class Listing(NamedTuple):
    path: str  # from the root
    depth: int  # 0 where the walk began
    names: set[str]  # of all its entries
    folders: list[str]  # sorted, without links


def walk_tree(
    root: Path | str,
    enter: Callable[[str, DirEntry], bool],
    *,
    start: str = "",
    select: Callable[[str, list[DirEntry]], list[DirEntry]] | None = None,
) -> Iterator[Visit]:
    """Everything below `start`. A folder that cannot be read counts as empty.

    `enter(path, entry)` decides whether to go into a folder, after the caller has seen that folder.
    `select(path, entries)` can filter or sort the entries of each folder.
    """
    pending = [start]
    while pending:
        folder = pending.pop()
        entries = _entries(os.path.join(root, folder))
        if select:
            entries = select(folder, entries)
        prefix = folder + "/" if folder else ""
        for entry in entries:
            path = prefix + entry.name
            is_folder = entry.is_dir(follow_symlinks=False)
            yield path, entry, is_folder
            if is_folder and enter(path, entry):
                pending.append(path)


def walk_project(root: str, skip: Sequence[str] = ()) -> Iterator[Visit]:
    """The project's own files. Caches and folders of installed code are yielded, but not entered.

    To keep out of any other folder, append its path to `skip` as soon as it is yielded.
    """

    def enter(path: str, entry: DirEntry) -> bool:
        is_skipped = bool(skip) and skip[-1] == path
        return not (is_skipped or entry.name in CACHES or entry.name in INSTALLED)

    def unless_environment(path: str, entries: list[DirEntry]) -> list[DirEntry]:
        if path and is_environment(os.path.join(root, path), {entry.name for entry in entries}):
            return []
        return entries

    return walk_tree(root, enter, select=unless_environment)


def walk_shallow(
    root: Path | str,
    skip: Callable[[str], bool],
    *,
    start: str = "",
    max_folders: int,
    max_depth: int | None = None,
    max_entries: int | None = None,
) -> Iterator[Listing]:
    """`start` and the folders below it, nearest first, leaving out those whose name `skip` accepts.

    As with os.walk, clear a listing's `folders` to go no deeper there.
    """
    waiting = deque([(start, 0)])
    for _ in range(max_folders):
        if not waiting:
            return
        path, depth = waiting.popleft()
        listing = list_folder(root, path, max_entries, depth)
        yield listing
        if max_depth is None or depth < max_depth:
            prefix = path + "/" if path else ""
            waiting.extend((prefix + name, depth + 1) for name in listing.folders if not skip(name))


def list_folder(root: Path | str, path: str, max_entries: int | None = None, depth: int = 0) -> Listing:
    entries = _entries(os.path.join(root, path), max_entries)
    names = {entry.name for entry in entries}
    folders = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    return Listing(path, depth, names, folders)


def _entries(folder: str, limit: int | None = None) -> list[DirEntry]:
    try:
        with os.scandir(folder) as entries:
            return list(itertools.islice(entries, limit))
    except OSError:
        return []


def is_environment(folder: str, names: Collection[str]) -> bool:
    """Whether a folder with these entries is a virtual or conda environment."""
    if "pyvenv.cfg" not in names and "conda-meta" not in names:
        return False
    interpreters = ("bin/python", "Scripts/python.exe", "python.exe")
    has_interpreter = any(os.path.lexists(os.path.join(folder, name)) for name in interpreters)
    has_library = "lib" in names or "Lib" in names
    return has_interpreter and has_library and not any(is_secret_file(name) for name in names)
