"""Folders as listing and search see them: without what is hidden or ignored, and never through a link."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from devtools_mcp.files.view import View
from devtools_mcp.workspace import hidden, paths
from devtools_mcp.workspace.ignoring import IGNORE_FILE, Ignores
from devtools_mcp.workspace.opening import Folder, is_plain_folder

MAX_DEPTH = 100  # each level holds a descriptor


class Node:
    """An open folder and the sorted names in it. Close it after use."""

    __slots__ = (
        "_depth",
        "_ignores",
        "_real_prefix",
        "_spared",
        "_view",
        "files",
        "folder",
        "folders",
        "ignored",
        "others",
        "prefix",
    )

    def __init__(
        self, view: View, folder: Folder, prefix: str, real_prefix: str, ignores: Ignores | None, depth: int
    ) -> None:
        self._view = view
        self.folder = folder
        self._depth = depth
        self.prefix = prefix  # as the caller spells it: "" or ending in "/"
        self._real_prefix = real_prefix  # the same with no link in it
        self._ignores = ignores
        self.files: list[str] = []
        self.folders: list[str] = []
        self.others: list[str] = []  # links, FIFOs, sockets and devices
        self.ignored = 0
        self._spared: set[str] = set()  # names that are ignored, and shown all the same
        try:
            self._read()
        except BaseException:
            folder.close()
            raise

    @classmethod
    def at(cls, view: View, place: paths.Place, named: Sequence[str] = ()) -> "Node":
        """Open a folder that was asked for by name. If git ignores it, nothing inside it is left out.

        Nor are the paths that are `named`.
        """
        ignores: Ignores | None = Ignores.above(view.root, named=named)
        real_prefix = ""
        try:
            folder = Folder.open(place.root, "")
            for name in filter(None, place.real.split("/")):
                with folder:
                    if ignores:
                        if real_prefix:
                            ignores = ignores.with_repository(view.root / real_prefix, real_prefix)
                        ignores = ignores.within(folder, real_prefix)
                        if ignores.ignores(real_prefix + name, name, True):
                            ignores = None
                    folder = folder.child(name)
                real_prefix += name + "/"
            return cls(view, folder, place.prefix, real_prefix, ignores, 0)
        except OSError as error:
            raise paths.unreadable(place.path, error) from None

    def child(self, name: str) -> "Node | None":
        """None if it cannot be read, or lies too deep."""
        if self._depth >= MAX_DEPTH:
            return None
        try:
            folder = self.folder.child(name)
            prefix, real_prefix = f"{self.prefix}{name}/", f"{self._real_prefix}{name}/"
            ignores = self._ignores
            if ignores and name in self._spared:
                ignores = ignores.within_ignored()
            return Node(self._view, folder, prefix, real_prefix, ignores, self._depth + 1)
        except OSError:
            return None

    def walk(self) -> Iterator["Node"]:
        """This folder and all below it. Each is open until the next is asked for."""
        yield self
        for name in self.folders:
            if child := self.child(name):
                with contextlib.closing(child):
                    yield from child.walk()

    def close(self) -> None:
        self.folder.close()

    def _read(self) -> None:
        for entry in self.folder.entries():
            name = entry.name
            if name == ".git" and self._ignores and self._real_prefix:
                prefix = self._real_prefix
                self._ignores = self._ignores.with_repository(self._view.root / prefix, prefix)
            if entry.is_file(follow_symlinks=False):
                if not hidden.is_hidden_file(name):
                    self.files.append(name)
            elif is_plain_folder(entry):
                if not hidden.is_hidden_folder(name):
                    self.folders.append(name)
            elif not hidden.is_hidden_file(name):
                self.others.append(name)
        self.files.sort()
        self.folders.sort()
        if self._ignores and IGNORE_FILE in self.files:
            self._ignores = self._ignores.within(self.folder, self._real_prefix)
        if self._view.hide or self._view.roots != ("",):
            self._drop(self._is_hidden)
        if self._ignores and self._ignores.layers:
            self.ignored = self._drop(self._is_ignored)

    def _drop(self, test: Callable[[str, str, bool], bool]) -> int:
        """Remove the names for which `test(path, name, is_folder)` holds, and count them."""
        dropped = 0
        for names, is_folder in ((self.files, False), (self.folders, True), (self.others, False)):
            kept = []
            for name in names:
                self._view.check_time()
                if not test(self._real_prefix + name, name, is_folder):
                    kept.append(name)
            dropped += len(names) - len(kept)
            names[:] = kept
        return dropped

    def _is_ignored(self, real: str, name: str, is_folder: bool) -> bool:
        if not self._ignores or not self._ignores.ignores(real, name, is_folder):
            return False
        if self._ignores.spares(real):
            self._spared.add(name)
            return False
        return True

    def _is_hidden(self, real: str, name: str, is_folder: bool) -> bool:
        if self._view.excludes(real, is_folder):
            return True
        reached_by_link = self.prefix != self._real_prefix
        return reached_by_link and self._view.excludes(self.prefix + name, is_folder)
