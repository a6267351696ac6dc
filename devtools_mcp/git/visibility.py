"""Which of git's paths the agent may see: the same as with the file tools."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from devtools_mcp.changes.model import parents_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import View
from devtools_mcp.workspace import hidden, paths
from devtools_mcp.workspace.scan import scan


class AskedPath(NamedTuple):
    path: str  # from the root
    real: str  # what it leads to, if it is or passes a link
    missing: DevtoolsError | None  # to raise if git does not know the path either


def find_path(view: View, path: str) -> AskedPath:
    """As the file tools find it, but git also knows deleted files, and links whatever they lead to."""
    try:
        place = view.find(path)
    except DevtoolsError as error:
        full = view.root / path.replace("\\", "/")
        if error.code not in ("not_found", "outside_root") or not full.is_relative_to(view.root):
            raise
        relative = os.path.relpath(full, view.root).replace(os.sep, "/")
        if error.code == "not_found":
            return AskedPath(relative, relative, error)
        if relative.split("/")[0] == ".." or not os.path.islink(full):
            raise
        return AskedPath(relative, relative, error)
    return AskedPath(place.path, place.real, None)


class Visibility:
    def __init__(self, root: Path, hide: Sequence[str], roots: Sequence[str]) -> None:
        self.hide = hide
        self.roots = roots
        self.scan = scan(str(root), hide)
        self._on_disk = set(self.scan.hidden)  # also the other names that links give a hidden file

    @classmethod
    def of(cls, view: View) -> Self:
        return cls(view.root, view.hide, view.roots)

    def hides(self, path: str) -> bool:
        """`path` is from the root, and need not exist."""
        if not paths.in_roots(path, False, self.roots):
            return True
        if hidden.reason(path, False, self.hide):
            return True
        if self.hide and hidden.reason(path, True, self.hide):  # a submodule is a folder
            return True
        return not self._on_disk.isdisjoint([path, *parents_of(path)])
