"""Which paths of a change set git ignores, whether or not they exist."""

from pathlib import Path

from devtools_mcp.changes.model import Entry, parents_of
from devtools_mcp.workspace.git_index import tracked_among
from devtools_mcp.workspace.ignoring import Ignores
from devtools_mcp.workspace.opening import Folder


class IgnoredPaths:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._rules: dict[str, Ignores] = {}
        self._folders: dict[str, bool] = {}

    def top(self, path: str, is_folder: bool = False) -> str | None:
        """The outermost ignored folder above the path, or the path itself if it is ignored."""
        for folder in reversed(parents_of(path)):
            if folder not in self._folders:
                self._folders[folder] = self._is_ignored(folder, is_folder=True)
            if self._folders[folder]:
                return folder
        return path if self._is_ignored(path, is_folder) else None

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        parent, _, name = path.rpartition("/")
        return self._rules_in(parent).ignores(path, name, is_folder)

    def _rules_in(self, folder: str) -> Ignores:
        if folder not in self._rules:
            rules = self._rules_in(folder.rpartition("/")[0]) if folder else Ignores.above(self._root)
            try:
                with Folder.open(str(self._root), folder) as opened:
                    rules = rules.within(opened, folder + "/" if folder else "")
            except OSError:
                pass  # it does not exist yet, so it has no rules of its own
            self._rules[folder] = rules
        return self._rules[folder]


def all_ignored(root: Path, entries: list[Entry]) -> bool:
    """Whether git would show none of these changes. It does show a tracked file that a rule matches."""
    ignored = IgnoredPaths(root)
    files = [entry.path for entry in entries if not entry.is_folder]
    return all(map(ignored.top, files)) and not tracked_among(str(root), files)
