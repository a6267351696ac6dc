"""From the paths that a tool prints to the project's own names for them."""

import os
from collections.abc import Sequence
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolchains.toolchain import upward
from devtools_mcp.workspace import paths

_MAX_LOOKUPS = 50_000
_MAX_STARTS = 20


class Places:
    def __init__(
        self, root: Path, view: str, directory: str, argv: Sequence[str], hide: Sequence[str]
    ) -> None:
        """`view` is the root as the command saw it."""
        self._root = root
        self._hide = hide
        self._prefixes = [os.path.join(each, "") for each in (view, os.path.realpath(view), str(root))]
        self._starts = _possible_starts(root, directory, argv)
        self._known: dict[str, str | None] = {}

    def resolve(self, printed: str) -> str | None:
        if printed not in self._known and len(self._known) < _MAX_LOOKUPS:
            self._known[printed] = self._look_up(printed)
        return self._known.get(printed)

    def _look_up(self, printed: str) -> str | None:
        if os.path.isabs(printed):
            spellings = [printed[len(each) :] for each in self._prefixes if printed.startswith(each)]
        else:
            spellings = [os.path.join(start, printed) for start in self._starts]
        for spelling in spellings:
            place = _find(self._root, spelling, self._hide)
            if place and not place.is_folder:
                return paths.display_path(place.path)
        return None


def _possible_starts(root: Path, directory: str, argv: Sequence[str]) -> list[Path]:
    """The folders from which a printed relative path may start, the likeliest first."""
    starts = [root / directory]
    # With `go -C` or `--manifest-path`, paths start from the folder that an argument names.
    for word in argv[1:]:
        value = word.rpartition("=")[2]
        if folder := _folder_named(root, directory, value):
            starts.append(folder)
    starts += upward(root / directory, root)  # Cargo's start from the workspace above
    return list(dict.fromkeys(starts))[:_MAX_STARTS]


def _folder_named(root: Path, directory: str, word: str) -> Path | None:
    """The folder of that name, or the one that holds the file of that name."""
    place = _find(root, os.path.join(directory, word), ())
    if place is None:
        return None
    path = root / place.path
    return path if place.is_folder else path.parent


def _find(root: Path, path: str, hide: Sequence[str]) -> paths.Place | None:
    try:
        return paths.find(root, path, hide, suggest=False)
    except DevtoolsError:
        return None
