"""What git would ignore, from its ignore files. Git itself is never run outside the sandbox."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.settings import git_settings
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode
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


class Ignores:
    """The rules in force in one folder, the nearest file first."""

    def __init__(self, layers: tuple[Layer, ...] = (), to_text: ToText = decode) -> None:
        self.layers = layers
        self._to_text = to_text

    @classmethod
    def above(cls, root: Path, to_text: ToText = decode) -> "Ignores":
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
        return cls(tuple(layers), to_text)

    def within(self, folder: Folder, prefix: str) -> "Ignores":
        """These rules plus the folder's own ignore file. Like git, it follows no link to one."""
        try:
            with open(folder.open_file(IGNORE_FILE), "rb", buffering=0) as file:
                data = file.read(MAX_BYTES)
        except OSError:
            return self
        if not data:
            return self
        own = Layer(_rules(data, self._to_text), "", len(prefix), data)
        return Ignores((own, *self.layers), self._to_text)

    def ignores(self, path: str, name: str, is_folder: bool) -> bool:
        for rules, add, cut, _ in self.layers:
            verdict = rules.decide(add + path[cut:], name, is_folder)
            if verdict is not None:
                return verdict
        return False


@functools.lru_cache(maxsize=256)
def _rules(data: bytes, to_text: ToText) -> Rules:
    # A lone CR is part of a name, as in macOS's `Icon[\r]`.
    lines = re.split(r"\r?\n", to_text(data))
    if len(data) == MAX_BYTES:  # the last line may have been cut
        lines.pop()
    return Rules(lines)
