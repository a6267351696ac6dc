"""Plain text that every match of a query must hold, so that most files need not be redacted to be searched.

Looking for it in the raw bytes tells a caller nothing about a secret, because a line counts as a match only
if the same text stands outside its masks too. Running the whole pattern on the raw bytes would tell:
`mask|guess` finds a masked line only when the guess is right.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from devtools_mcp.files.encoding import is_wide

MAX_NEEDLE = 64  # characters
_MAX_GROUPS = 4
_MAX_CHOICES = 12
Group = tuple[str, ...]  # one of these must be there


class Needles:
    def __init__(self, groups: Iterable[Group], fold: bool, re2: Any) -> None:
        self._fold = fold
        cut = {tuple(text[:MAX_NEEDLE] for text in group) for group in groups}
        self.groups = sorted(cut, key=lambda group: (-_strength(group), group))[:_MAX_GROUPS]
        self._tests = tests = [_finder(group, fold, re2) for group in self.groups]
        # For bytes in UTF-8 or Windows-1252. It runs once for each file, so a single test goes unwrapped.
        self.in_file: Callable[[bytes], object] = (
            tests[0] if len(tests) == 1 else lambda data: all(test(data) for test in tests)
        )

    def in_block(self, data: bytes, encoding: str) -> bool:
        """For a part of a file. It looks for one group only, as a line can span many blocks."""
        if is_wide(encoding):
            data = data.decode(encoding, "replace").encode()
        return not self._tests or bool(self._tests[0](data))

    def in_line(self, line: str) -> bool:
        return bool(self.in_file(line.encode()))

    def lines_to_try(self, text: str) -> list[int]:
        """A quick first choice among the lines of `text`, counted from 0."""
        lines = (text.casefold() if self._fold else text).split("\n")
        wanted = [each.casefold() if self._fold else each for each in self.groups[0]]
        return sorted({index for each in wanted for index, line in enumerate(lines) if each in line})


def required(tree: Any) -> Iterator[Group]:
    """What a pattern, as Python's parser gives it, cannot match without."""
    run = ""
    steps: list[tuple[Any, Any]] = [*tree, ("END", None)]
    for operation, value in steps:
        name = str(operation)
        if name == "LITERAL":
            run += chr(value)
            continue
        if run:
            yield (run,)
        run = ""
        if name == "SUBPATTERN" or (name.endswith("_REPEAT") and value[0] > 0):
            yield from required(value[-1])
        elif name == "BRANCH":
            best = [max(required(branch), key=_strength, default=()) for branch in value[1]]
            if all(best) and sum(map(len, best)) <= _MAX_CHOICES:
                yield tuple(text for group in best for text in group)


def _strength(group: Group) -> float:
    return min(map(len, group)) - len(group) / 100


def _finder(group: Group, fold: bool, re2: Any) -> Callable[[bytes], object]:
    plain = all(text.isascii() for text in group)
    if plain and not fold and len(group) == 1:
        needle = group[0].encode()
        return lambda data: needle in data
    if plain and not re2:
        needles = [(text.lower() if fold else text).encode() for text in group]
        return lambda data: any(map((data.lower() if fold else data).__contains__, needles))
    pattern = b"|".join(_spellings(text, fold) for text in group)
    if re2:
        options = re2.Options()
        options.encoding = options.Encoding.LATIN1
        search: Callable[[bytes], object] = re2.compile(pattern, options).search
        return search
    search = re.compile(pattern).search  # safe: it has no repeat
    return search if any(map(str.isascii, group)) else lambda data: not data.isascii() and search(data)


def _spellings(text: str, fold: bool) -> bytes:
    """A pattern for the bytes of `text` in UTF-8 or Windows-1252, so that no file needs decoding."""
    if text.isascii():
        return b"(?%s:%s)" % (b"i" * fold, _escaped(text.encode()))
    parts = []
    for letter in text:
        cases = {letter, letter.lower(), letter.upper(), letter.title()} if fold else {letter}
        forms = {
            case.encode(codec, "ignore") for case in cases if len(case) == 1 for codec in ("utf-8", "cp1252")
        }
        parts.append(b"(?:%s)" % b"|".join(map(_escaped, sorted(forms - {b""}))))
    return b"".join(parts)


def _escaped(data: bytes) -> bytes:
    return b"".join(b"\\x%02x" % byte for byte in data)
