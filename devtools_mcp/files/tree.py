"""Folders as listing and search see them: without what is hidden or ignored, and never through a link."""

import contextlib
from collections.abc import Callable, Iterator

from devtools_mcp.files.ignoring import IGNORE_FILE, Ignores
from devtools_mcp.files.view import View
from devtools_mcp.workspace import hidden, paths
from devtools_mcp.workspace.opening import Folder, is_plain_folder

MAX_DEPTH = 100  # each level holds a descriptor


class Node:
    """An open folder and the sorted names in it. Close it after use."""

    __slots__ = (
        "_alias",
        "_depth",
        "_ignores",
        "_view",
        "files",
        "folder",
        "folders",
        "ignored",
        "others",
        "prefix",
    )

    def __init__(
        self, view: View, folder: Folder, prefix: str, alias: str, ignores: Ignores | None, depth: int
    ) -> None:
        self._view, self.folder, self._depth = view, folder, depth
        self.prefix = prefix  # as the caller spells it: "" or ending in "/"
        self._alias = alias  # the same with no link in it
        self._ignores = ignores
        self.files: list[str] = []
        self.folders: list[str] = []
        self.others: list[str] = []  # links, FIFOs, sockets and devices
        self.ignored = 0
        try:
            self._read()
        except BaseException:
            folder.close()
            raise

    @classmethod
    def at(cls, view: View, place: paths.Place) -> "Node":
        """In an ignored folder that was asked for by name, nothing is ignored."""
        ignores: Ignores | None = Ignores.above(view.root)
        try:
            folder, way = Folder.open(place.root, ""), ""
            for name in filter(None, place.real.split("/")):
                with folder:
                    if ignores:
                        ignores = ignores.within(folder, way)
                        ignores = None if ignores.ignores(way + name, name, True) else ignores
                    folder, way = folder.child(name), f"{way}{name}/"
            return cls(view, folder, place.path and place.path + "/", way, ignores, 0)
        except OSError as error:
            raise paths.unreadable(place.path, error) from None

    def child(self, name: str) -> "Node | None":
        """None if it cannot be read, or lies too deep."""
        if self._depth >= MAX_DEPTH:
            return None
        try:
            folder, prefix, alias = self.folder.child(name), f"{self.prefix}{name}/", f"{self._alias}{name}/"
            return Node(self._view, folder, prefix, alias, self._ignores, self._depth + 1)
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
            self._ignores = self._ignores.within(self.folder, self._alias)
        if self._view.hide or self._view.roots != ("",):
            self._drop(self._is_hidden)
        if self._ignores and self._ignores.layers:
            self.ignored = self._drop(self._ignores.ignores)

    def _drop(self, test: Callable[[str, str, bool], bool]) -> int:
        dropped = 0
        for names, is_folder in ((self.files, False), (self.folders, True), (self.others, False)):
            kept = []
            for name in names:
                self._view.check_time()
                if not test(self._alias + name, name, is_folder):
                    kept.append(name)
            dropped += len(names) - len(kept)
            names[:] = kept
        return dropped

    def _is_hidden(self, real: str, name: str, is_folder: bool) -> bool:
        view = self._view
        return view.excludes(real, is_folder) or (
            self.prefix != self._alias and view.excludes(self.prefix + name, is_folder)
        )
