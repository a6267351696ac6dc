"""Needles: plain text that every match of a query must hold. A file without them need not be redacted.

Looking for them in the raw bytes tells a caller nothing about a secret, because a line counts as a match
only if the same text stands outside its masks too. Running the whole pattern on the raw bytes would tell:
`mask|guess` finds a masked line only when the guess is right.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from devtools_mcp.files.binary import is_wide
from devtools_mcp.text import ASCII_BASED

MAX_NEEDLE = 64  # characters
_MAX_GROUPS = 4
_MAX_CHOICES = 12
_LONG_NEEDLE = 8  # from this length, `regex` skips through a file faster than it can be lower-cased

Group = tuple[str, ...]  # one of these needles must be there
Finder = Callable[[bytes], bool]


class Needles:
    def __init__(self, groups: Iterable[Group], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        shortened = {tuple(text[:MAX_NEEDLE] for text in group) for group in groups}
        best_first = sorted(shortened, key=lambda group: (-_selectivity(group), group))
        self.groups = best_first[:_MAX_GROUPS]
        self._file_finders = [_finder(group, ignore_case, ASCII_BASED) for group in self.groups]
        self._line_finders = [_finder(group, ignore_case, ("utf-8",)) for group in self.groups]

    def in_file(self, data: bytes) -> bool:
        """For a whole file that is not in a wide encoding."""
        for finder in self._file_finders:  # noqa: SIM110 (this runs for each file, and all() is slower)
            if not finder(data):
                return False
        return True

    def in_block(self, data: bytes, encoding: str) -> bool:
        """For a part of a file. It looks for one group only, as a line can span many blocks."""
        if not self.groups:
            return True
        if is_wide(encoding):
            data = data.decode(encoding, "replace").encode()
        return self._file_finders[0](data)

    def in_line(self, line: str) -> bool:
        data = line.encode()
        return all(finder(data) for finder in self._line_finders)

    def lines_to_try(self, text: str) -> list[int]:
        """The lines of `text`, counted from 0, that hold a needle of the first group."""
        needles = self.groups[0]
        if self._ignore_case:
            text = text.casefold()
            needles = tuple(needle.casefold() for needle in needles)
        lines = text.split("\n")
        found: set[int] = set()
        for needle in needles:
            found.update(index for index, line in enumerate(lines) if needle in line)
        return sorted(found)


def required_groups(tree: Any) -> Iterator[Group]:
    """The needles that a pattern cannot match without. `tree` is the pattern as Python's parser gives it."""
    literal = ""
    steps: list[tuple[Any, Any]] = [*tree, ("END", None)]
    for operation, value in steps:
        name = str(operation)
        if name == "LITERAL":
            literal += chr(value)
            continue
        if literal:
            yield (literal,)
        literal = ""
        at_least_once = name.endswith("_REPEAT") and value[0] > 0
        if name == "SUBPATTERN" or at_least_once:
            yield from required_groups(value[-1])
        elif name == "BRANCH":
            best = [max(required_groups(branch), key=_selectivity, default=()) for branch in value[1]]
            choices = tuple(needle for group in best for needle in group)
            if all(best) and len(choices) <= _MAX_CHOICES:
                yield choices


def _selectivity(group: Group) -> float:
    """Higher for a group that fewer files will hold: longer needles first, then fewer of them."""
    shortest = min(len(needle) for needle in group)
    return shortest - len(group) / 100


def _finder(group: Group, ignore_case: bool, encodings: Sequence[str]) -> Finder:
    """A test for any needle of the group, in bytes of any of these encodings."""
    if ignore_case and all(needle.isascii() for needle in group):
        return _ascii_finder_in_any_case([needle.lower().encode() for needle in group])
    finders = [_needle_finder(needle, ignore_case, encodings) for needle in group]
    if len(finders) == 1:
        return finders[0]
    return lambda data: any(finder(data) for finder in finders)


def _ascii_finder_in_any_case(needles: list[bytes]) -> Finder:
    if len(needles) == 1 and len(needles[0]) >= _LONG_NEEDLE:
        import regex

        search = regex.compile(regex.escape(needles[0]), regex.IGNORECASE, cache_pattern=False).search
        return lambda data: search(data) is not None

    def finder(data: bytes) -> bool:
        lowered = data.lower()
        return any(needle in lowered for needle in needles)

    return finder


def _needle_finder(needle: str, ignore_case: bool, encodings: Sequence[str]) -> Finder:
    if needle.isascii():
        plain = needle.encode()
        return _ascii_finder_in_any_case([plain.lower()]) if ignore_case else lambda data: plain in data
    # `re` is safe here, as the patterns have no repeat. It is slow, so the needle's ASCII is tried first.
    longest_ascii = max(re.split(r"[^\x00-\x7f]", needle), key=len)
    holds_ascii = _needle_finder(longest_ascii, ignore_case, encodings)
    spellings = {_spelling(needle, ignore_case, encoding) for encoding in encodings}
    searches = [re.compile(spelling).search for spelling in spellings if spelling]
    return lambda data: not data.isascii() and holds_ascii(data) and any(search(data) for search in searches)


def _spelling(text: str, ignore_case: bool, encoding: str) -> bytes | None:
    """A pattern for the bytes of `text`, so that no file has to be decoded. None if it cannot be encoded."""
    pattern = b""
    for letter in text:
        cases = {letter, letter.lower(), letter.upper(), letter.title()} if ignore_case else {letter}
        forms = {case.encode(encoding, "ignore") for case in cases if len(case) == 1} - {b""}
        if not forms:
            return None
        choices = b"|".join(re.escape(form) for form in sorted(forms))
        pattern += b"(?:" + choices + b")"
    return pattern
