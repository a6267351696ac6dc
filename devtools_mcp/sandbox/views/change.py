"""One path that a command changed in its view, compared with the real project."""

import filecmp
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from devtools_mcp.workspace.scan import Scan
from devtools_mcp.workspace.skip_lists import CACHES
from devtools_mcp.workspace.walk import DirEntry, walk_tree

Kind = Literal["added", "modified", "deleted", "mode"]


@dataclass(frozen=True)
class PathState:
    type: Literal["file", "link", "folder"]
    mode: int = 0  # the permissions; a link has none
    size: int = 0
    target: str = ""  # a link's text


@dataclass(frozen=True)
class FileChange:
    path: str  # relative to the root
    before: PathState | None
    after: PathState | None
    written: str = ""  # where a file's new content lies. It is untrusted, and goes with the sandbox

    @property
    def kind(self) -> Kind:
        if self.before is None:
            return "added"
        if self.after is None:
            return "deleted"
        has_same_type = self.before.type == self.after.type
        only_mode = has_same_type and self.after.type != "link" and not self.written
        return "mode" if only_mode else "modified"


def state_of(path: str) -> PathState | None:
    """None for what is missing, and for sockets, pipes and devices."""
    try:
        found = os.lstat(path)
        if stat.S_ISLNK(found.st_mode):
            return PathState("link", target=os.readlink(path))
    except OSError:
        return None
    if stat.S_ISDIR(found.st_mode):
        return PathState("folder", found.st_mode & 0o777 | 0o700)  # as every view lets its owner in
    if stat.S_ISREG(found.st_mode):
        return PathState("file", found.st_mode & 0o777, found.st_size)
    return None


class Originals:
    """The real project, as far as the command could see it."""

    def __init__(self, root: str, scan: Scan) -> None:
        self._root = root
        self._hidden = set(scan.hidden)
        self._is_folder = {"": True}

    def state(self, path: str) -> PathState | None:
        # Comparing with a hidden file, or through a link, would confirm a guess at what it holds.
        if path in self._hidden or not self._is_real_folder(os.path.dirname(path)):
            return None
        return state_of(os.path.join(self._root, path))

    def names_in(self, folder: str) -> list[str]:
        try:
            return os.listdir(os.path.join(self._root, folder)) if self._is_real_folder(folder) else []
        except OSError:
            return []

    def compare(
        self, path: str, written: str, to_host_paths: Callable[[str], str] = str
    ) -> FileChange | None:
        """The change, if what the command left at `written` differs from the original at `path`."""
        before = self.state(path)
        after = state_of(written)
        if after and after.type == "link":
            after = PathState("link", target=to_host_paths(after.target))
        if after and after.type == "file" and not self._has_same_content(path, before, written):
            return FileChange(path, before, after, written)
        return None if before == after else FileChange(path, before, after)

    def deleted(self, path: str) -> Iterator[FileChange]:
        """For a path that is gone from the view: it, and all that was in it."""
        if os.path.basename(path) not in CACHES and (before := self.state(path)):
            yield FileChange(path, before, None)
            yield from self.deleted_below(path)

    def deleted_below(self, folder: str) -> Iterator[FileChange]:
        if not self._is_real_folder(folder):
            return

        def enter(path: str, entry: DirEntry) -> bool:
            return path not in self._hidden and entry.name not in CACHES

        for path, entry, _ in walk_tree(self._root, enter, start=folder):
            if entry.name not in CACHES and (before := self.state(path)):
                yield FileChange(path, before, None)

    def _has_same_content(self, path: str, before: PathState | None, written: str) -> bool:
        if before is None or before.type != "file":
            return False
        filecmp.clear_cache()  # it goes by size and mtime, which a command can put back
        try:
            return filecmp.cmp(os.path.join(self._root, path), written, shallow=False)
        except OSError:
            return False

    def _is_real_folder(self, folder: str) -> bool:
        if folder not in self._is_folder:
            state = self.state(folder)
            self._is_folder[folder] = state is not None and state.type == "folder"
        return self._is_folder[folder]
