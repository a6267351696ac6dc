"""Patterns in .gitignore's syntax.

The agent can write any pattern, so none may be slow. Each star becomes an atomic group: `*a*a*a*a*a*b`
then costs about as much as `*b`, where the usual translation backtracks for years.
"""

import itertools
import re
from collections.abc import Callable, Iterable

# An escaped character, a set in brackets, a run of stars, or any other character.
_TOKEN = re.compile(r"\\.|\[[!^]?+(?:\[:[a-z]+:\]|\\.|.)(?:\[:[a-z]+:\]|\\.|[^\]])*+\]|\*+|.", re.DOTALL)
# In a set: a named class, or a character with an optional end of its range.
_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_SPECIAL = re.compile(r"[*?\[\\]")
_MOST_READINGS = 8
MAX_PATTERN = 4096  # characters; a longer one is longer than any path

_Test = Callable[[str, str], bool]  # takes a path and its last part


class Rules:
    """A list of patterns, of which the last that matches decides."""

    def __init__(self, lines: Iterable[str]) -> None:
        patterns = [pattern for pattern in map(_trim, lines) if pattern and len(pattern) <= MAX_PATTERN]
        # Last first. Neighbours with the same verdict share one test.
        self._for_files: list[tuple[bool, _Test]] = []
        self._for_folders: list[tuple[bool, _Test]] = []
        for negated, run in itertools.groupby(reversed(patterns), lambda pattern: pattern.startswith("!")):
            bodies = [pattern.removeprefix("!") for pattern in run]
            for_files = [body for body in bodies if not body.endswith("/")]
            for_folders = [body.removesuffix("/") for body in bodies]
            self._for_files.append((not negated, _any_of(for_files)))
            self._for_folders.append((not negated, _any_of(for_folders)))

    def decide(self, path: str, name: str, is_folder: bool) -> bool | None:
        """True if a pattern names the path itself, False if a `!` pattern does, and None if none does."""
        tests = self._for_folders if is_folder else self._for_files
        for verdict, matches in tests:
            if matches(path, name):
                return verdict
        return None

    def covers(self, path: str, is_folder: bool) -> bool:
        """Whether the path, or a folder above it, is named."""
        end = -1
        for name in path.split("/"):
            end += len(name) + 1
            if self.decide(path[:end], name, is_folder or end < len(path)):
                return True
        return False


def with_plain_brackets(pattern: str) -> list[str]:
    """The pattern, and the ways to read `[slug]` in it as a name: web frameworks name folders so."""
    readings = [""]
    for part in pattern.split("/"):
        choices = [part]
        if "[" in part:
            plain = part.replace("[", "\\[")
            choices = [part, plain] if len(readings) < _MOST_READINGS else [plain]
        readings = [f"{reading}/{choice}" for reading in readings for choice in choices]
    return list(dict.fromkeys([pattern, *(reading[1:] for reading in readings)]))


def _trim(line: str) -> str:
    """Without a comment, and without trailing spaces unless a backslash escapes the first."""
    if line.startswith("#"):
        return ""
    trimmed = line.rstrip(" ")
    backslashes = len(trimmed) - len(trimmed.rstrip("\\"))
    return line[: len(trimmed) + 1] if backslashes % 2 else trimmed


def _any_of(patterns: Iterable[str]) -> _Test:
    """Most patterns are a name or `*.suffix`, which need no regular expression."""
    names = set()
    suffixes = []
    by_name = []
    by_path = []
    for pattern in patterns:
        if "/" in pattern:
            by_path.append(_path_regex(pattern.removeprefix("/")))
        elif not _SPECIAL.search(pattern):
            names.add(pattern)
        elif pattern.startswith("*") and not _SPECIAL.search(pattern, 1):
            suffixes.append(pattern[1:])
        else:
            by_name.append(_name_regex(pattern))
    endings = tuple(suffixes)
    name_matches = re.compile("|".join(by_name)).fullmatch
    path_matches = re.compile("|".join(by_path)).fullmatch
    return lambda path, name: bool(
        name in names
        or name.endswith(endings)
        or (by_name and name_matches(name))
        or (by_path and path_matches(path))
    )


def _path_regex(pattern: str) -> str:
    parts = pattern.split("/")
    if _is_any_depth(parts[-1]):
        parts.append("*")
    runs = [""]
    for part in parts:
        if _is_any_depth(part):
            runs.append("")
        else:
            runs[-1] += rf"(?>{_name_regex(part)}(?:/|\Z))"
    return _joined(runs, "(?:[^/]++/)*")


def _is_any_depth(part: str) -> bool:
    return len(part) > 1 and not part.strip("*")


def _name_regex(pattern: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(pattern):
        if token.startswith("*"):
            runs.append("")
        else:
            runs[-1] += _character_regex(token)
    return "(?=[^/])" + _joined(runs, "[^/]*")


def _joined(runs: list[str], gap: str) -> str:
    """A regex for the runs with `gap` between them.

    For each run but the last, the earliest match is as good as any, so it is never tried again.
    """
    if len(runs) == 1:
        return runs[0]
    middle = "".join(f"(?>{gap}?{run})" for run in runs[1:-1])
    return runs[0] + middle + gap + runs[-1]


def _character_regex(token: str) -> str:
    if token == "?":
        return "[^/]"
    if token in ("[", "\\"):  # an unclosed set or a dangling escape: git matches nothing
        return "(?!)"
    if not token.startswith("["):
        return re.escape(token[-1])
    negated = token[1] in "!^"
    inside = token[2:-1] if negated else token[1:-1]
    members = ""
    for class_name, low, high in _MEMBER.findall(inside):
        if class_name:
            members += _CLASSES.get(class_name, "")
        elif high > low:
            members += f"{re.escape(low)}-{re.escape(high)}"
        else:
            members += re.escape(low)
    # The slash in the second form keeps the set from being empty.
    return f"[^/{members}]" if negated else f"(?!/)[/{members}]"
