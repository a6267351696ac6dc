"""From the paths that a tool prints to the project's own names for them."""

import os
from collections.abc import Sequence
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolchains.toolchain import upward
from devtools_mcp.workspace import paths

_MAX_LOOKUPS = 50_000


class Places:
    def __init__(
        self, root: Path, view: str, directory: str, argv: Sequence[str], hide: Sequence[str]
    ) -> None:
        """`view` is the root as the command saw it."""
        self._root, self._hide = root, hide
        self._prefixes = [os.path.join(each, "") for each in (view, os.path.realpath(view), str(root))]
        # `go -C` and `--manifest-path` print paths from that folder, and Cargo from its workspace above.
        named = [_folder_named(root, directory, word.rpartition("=")[2]) for word in argv[1:]]
        starts = [root / directory, *filter(None, named), *upward(root / directory, root)]
        self._starts = list(dict.fromkeys(starts))[:20]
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


def _folder_named(root: Path, directory: str, word: str) -> Path | None:
    place = _find(root, os.path.join(directory, word), ())
    return place and (root / place.path if place.is_folder else (root / place.path).parent)


def _find(root: Path, path: str, hide: Sequence[str]) -> paths.Place | None:
    try:
        return paths.find(root, path, hide, suggest=False)
    except DevtoolsError:
        return None
