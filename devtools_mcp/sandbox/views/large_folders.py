"""Large folders that git ignores, such as `target` or `data`, are not copied.

The copy gets their folders, with a link for each file. launcher/copy_broker.py turns a link into a copy
when its file is about to be written or run.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from devtools_mcp.workspace.ignoring import IGNORE_FILE, Ignores
from devtools_mcp.workspace.listings import Listing, join
from devtools_mcp.workspace.opening import Folder
from devtools_mcp.workspace.scan import Scan

MOST_FILES = 5000
MOST_BYTES = 256 << 20

# Code finds its neighbours from its real path. Through a link, it would miss those that the run rebuilt.
_CODE_ENDING = re.compile(r"\.(?:[cm]?[jt]sx?|node|vue|svelte|s?css|py|rb|php|pl|sh)(?:/|\Z)")
_ANY_NAME = "\uffff"  # only a rule for everything in a folder matches it


class LargeFolder:
    def __init__(self, top: str, ignores: Ignores) -> None:
        self._ignores = ignores
        self._has_tracked_files = ignores.spares(top)

    def files_to_copy(self, path: str, listing: Listing) -> set[str]:
        """Of one of its folders: code, and what git tracks."""
        names = set()
        if _CODE_ENDING.search(listing.joined_files):
            names |= {name for name in listing.files if _CODE_ENDING.search(name)}
        if self._has_tracked_files and self._ignores.spares(path):
            names |= {name for name in listing.files if self._ignores.spares(join(path, name))}
        return names


def find(root: str, scan: Scan, left_out: Collection[str]) -> dict[str, LargeFolder]:
    """By their paths from the root. Nothing in `left_out` is looked into."""
    found = {}
    pending = [("", Ignores.above(Path(root)))]
    while pending:
        path, ignores = pending.pop()
        listing = scan.listings.get(path)
        if listing is None or path in left_out:
            continue
        is_ignored = bool(path) and ignores.ignores(path, os.path.basename(path), True)
        if not is_ignored and f"/{IGNORE_FILE}/" in f"/{listing.joined_files}/":
            with contextlib.suppress(OSError), Folder.open(root, path) as folder:
                ignores = ignores.within(folder, join(path, ""))
        if is_ignored or (path and ignores.ignores(join(path, _ANY_NAME), _ANY_NAME, False)):
            if _is_large(root, scan, path):
                found[path] = LargeFolder(path, ignores)
        else:
            pending += [(join(path, name), ignores) for name in listing.folders]
    return found


def _is_large(root: str, scan: Scan, top: str) -> bool:
    files = 0
    for _, listing in _listings_below(scan, top):
        files += listing.file_count
        if files > MOST_FILES:
            return True
    size = 0
    for path, listing in _listings_below(scan, top):
        for name in listing.files:
            with contextlib.suppress(OSError):
                size += os.lstat(f"{root}/{path}/{name}").st_size
        if size > MOST_BYTES:
            return True
    return False


def _listings_below(scan: Scan, top: str) -> Iterator[tuple[str, Listing]]:
    pending = [top]
    while pending:
        path = pending.pop()
        if listing := scan.listings.get(path):
            yield path, listing
            pending += [f"{path}/{name}" for name in listing.folders]
