"""A caller's glob, which picks the files to search. A path given as a glob always finds itself."""

import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.workspace.globs import Rules, with_plain_brackets
from devtools_mcp.workspace.hidden import fold

_MAX_GLOBS = 256


class FileGlob:
    """Paths are taken from the root or from `base`. `!` in front turns the glob around."""

    def __init__(self, glob: str, base: str, root: str) -> None:
        self._base = base
        pattern = glob.strip().replace("\\", "/")
        self._negated = pattern.startswith("!")
        choices = [_from_root(each.strip(), root) for each in _expand(pattern.removeprefix("!"))]
        rules = [rule for each in choices for rule in with_plain_brackets(_as_ignore_rule(fold(each)))]
        self._rules = Rules(rules)
        self._itself = {fold(path) for path in _as_paths([glob, _from_root(pattern, root)], base)}
        named = _as_paths(choices, base)
        self._folders = tuple(fold(path) + "/" for path in named)
        # What it may name outright, which is searched even if git ignores it.
        self.named = [] if self._negated else [*named, *_as_paths([glob], base)]

    def matches(self, path: str) -> bool:
        folded = fold(path)
        name = fold(path.rpartition("/")[2])
        if folded in self._itself or name in self._itself:
            return True
        found = folded.startswith(self._folders) or self._rules.decide(folded, name, False)
        if not found and self._base:
            found = self._rules.decide(fold(path[len(self._base) :]), name, False)
        return not found if self._negated else bool(found)


def _from_root(glob: str, root: str) -> str:
    """An absolute path in the project, as a glob that starts at the root."""
    prefix = root.replace("\\", "/").rstrip("/")
    return glob.removeprefix(prefix) if glob.startswith(prefix + "/") else glob


def _as_paths(globs: list[str], base: str) -> list[str]:
    paths = [path for glob in globs if (path := glob.removeprefix("./").strip("/"))]
    return paths + [base + path for path in paths if base]


def _as_ignore_rule(glob: str) -> str:
    rule = glob.strip()
    if rule.startswith("./"):
        rule = rule[1:]
    if rule.startswith(("#", "!")):  # only here do these have no special meaning
        rule = "\\" + rule
    return rule + "**" if rule.endswith("/") else rule


def _expand(glob: str) -> list[str]:
    """`*.{py,js}` and `*.py,*.js` as a list."""
    waiting, done = [glob], []
    while waiting:
        each = waiting.pop()
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            before, after = each[: braces.start()], each[braces.end() :]
            waiting += [before + choice + after for choice in braces[1].split(",")]
        else:
            done.append(each)  # a comma can also be part of a name
            if "," in each:
                done += each.split(",")
        if len(waiting) + len(done) > _MAX_GLOBS:
            raise DevtoolsError(
                "invalid_pattern", f"The glob has over {_MAX_GLOBS} alternatives.", "Use fewer."
            )
    return done
