"""What git would ignore, from its ignore files and index. Git itself is never run outside the sandbox."""

import bisect
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.settings import git_settings
from devtools_mcp.settings.repository import Repository, find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode
from devtools_mcp.workspace.git_index import tracked_paths
from devtools_mcp.workspace.globs import Rules
from devtools_mcp.workspace.opening import Folder

IGNORE_FILE = ".gitignore"
MAX_BYTES = 1 << 18  # of one ignore file; what follows is not read

ToText = Callable[[bytes], str]


class Layer(NamedTuple):
    """One ignore file. Its rules want paths from its own folder, while ours start at the root."""

    rules: Rules
    add: str  # for a file above the root: the way down to the root
    cut: int  # for a file below the root: the length of the way down to it
    data: bytes  # the file's content


_EVERYTHING = Layer(Rules(["*"]), "", 0, b"*")


class _Index:
    """What one repository tracks. It is read only once a rule has matched something."""

    def __init__(self, repository: Repository, add: str, cut: int) -> None:
        self._repository = repository
        self._add = add  # as in a Layer
        self._cut = cut

    @functools.cached_property
    def _paths(self) -> list[str]:
        return tracked_paths(self._repository)

    def holds(self, path: str) -> bool:
        """Whether it tracks the path, or anything below it."""
        path = self._add + path[self._cut :]
        return self._first_from(path) == path or self._first_from(path + "/").startswith(path + "/")

    def _first_from(self, path: str) -> str:
        at = bisect.bisect_left(self._paths, path)
        return self._paths[at] if at < len(self._paths) else ""


@dataclass(frozen=True)
class Ignores:
    """The rules in force in one folder, the nearest file first, and what they do not apply to."""

    layers: tuple[Layer, ...]
    indexes: tuple[_Index, ...]
    named: tuple[str, ...]  # paths that the caller asked for
    to_text: ToText

    @classmethod
    def above(cls, root: Path, to_text: ToText = decode, named: Sequence[str] = ()) -> "Ignores":
        """The rules that reach the root from its repository and from the user's own git settings."""
        repository = find_repository(root)
        top = repository.top if repository else root
        files = [(folder / IGNORE_FILE, folder) for folder in root.parents if folder.is_relative_to(top)]
        if repository:
            files.append((repository.common_dir / "info" / "exclude", top))
        files = [(file, folder) for file, folder in files if not file.is_symlink()]
        files.append((git_settings.ignore_file(), top))
        layers = []
        for file, folder in files:
            data = read_small(file)
            if not data:
                continue
            rules = _rules(data[:MAX_BYTES], to_text)
            to_root = "/".join(root.relative_to(folder).parts)
            if not to_root:
                layers.append(Layer(rules, "", 0, data))
            elif not rules.covers(to_root, True):  # rules that ignore the root would leave nothing
                layers.append(Layer(rules, to_root + "/", 0, data))
        from_top = "".join(f"{name}/" for name in root.relative_to(top).parts)
        indexes = (_Index(repository, from_top, 0),) if repository else ()
        return cls(tuple(layers), indexes, tuple(named), to_text)

    def with_repository(self, folder: Path, prefix: str) -> "Ignores":
        """For a submodule, or a clone inside the project."""
        repository = find_repository(folder)
        if repository is None or repository.top != folder:
            return self
        layers = () if self.layers == (_EVERYTHING,) else self.layers
        return replace(self, layers=layers, indexes=(_Index(repository, "", len(prefix)), *self.indexes))

    def within_ignored(self) -> "Ignores":
        """For a folder that is entered only for what git tracks in it. No `!` rule reaches in there."""
        return replace(self, layers=(_EVERYTHING,))

    def within(self, folder: Folder, prefix: str) -> "Ignores":
        """These rules plus the folder's own ignore file. Like git, it follows no link to one."""
        if self.layers == (_EVERYTHING,):
            return self
        try:
            with open(folder.open_file(IGNORE_FILE), "rb", buffering=0) as file:
                data = file.read(MAX_BYTES)
        except OSError:
            return self
        if not data:
            return self
        own = Layer(_rules(data, self.to_text), "", len(prefix), data)
        return replace(self, layers=(own, *self.layers))

    def ignores(self, path: str, name: str, is_folder: bool) -> bool:
        for rules, add, cut, _ in self.layers:
            verdict = rules.decide(add + path[cut:], name, is_folder)
            if verdict is not None:
                return verdict
        return False

    def spares(self, path: str) -> bool:
        """Whether an ignored path is shown all the same: git tracks it, or it was asked for."""
        folder = path + "/"
        for named in self.named:
            if f"{named}/".startswith(folder) or folder.startswith(f"{named}/"):
                return True
        return any(index.holds(path) for index in self.indexes)


@functools.lru_cache(maxsize=256)
def _rules(data: bytes, to_text: ToText) -> Rules:
    # A lone CR is part of a name, as in macOS's `Icon[\r]`.
    lines = re.split(r"\r?\n", to_text(data))
    if len(data) == MAX_BYTES:  # the last line may have been cut
        lines.pop()
    return Rules(lines)
