"""Turns git's patch into the one that is shown: redacted as whole text, then cut into hunks."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from devtools_mcp.redaction import Redactor
from devtools_mcp.text import ASCII_BASED, guess_encoding, shorten

WIDE_CONTEXT = 300  # lines: enough to hold the markers of a private key that a change lies within
CONTEXT = 3
LINE_CHARACTERS = 1000

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FACTS = ("old mode ", "new mode ", "new file mode ", "deleted file mode ")
_NO_NEWLINE = "\\ No newline at end of file"


@dataclass(frozen=True)
class Section:
    """One file's part of a patch. Paths are git's, from the top of the checkout."""

    old_path: str
    path: str
    facts: list[str]
    binary: bool
    body: bytes


def sections_of(patch: bytes) -> Iterator[Section]:
    for part in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        head, hunk_mark, hunks = part.partition(b"\n@@ ")
        names, *lines = os.fsdecode(head).split("\n")
        old_path, path = _paths_in_heading(names, lines)
        facts = [line for line in lines if line.startswith(_FACTS)]
        binary = any(line.startswith("Binary files ") for line in lines)
        yield Section(old_path, path, facts, binary, hunk_mark.removeprefix(b"\n") + hunks)


def heading(old: str, new: str, facts: list[str], *, has_hunks: bool) -> Iterator[str]:
    """The lines before a file's hunks. The names must be fit to show."""
    yield f"diff --git a/{old} b/{new}"
    yield from facts
    if old != new:
        yield f"rename from {old}"
        yield f"rename to {new}"
    if has_hunks:
        is_new = any(fact.startswith("new file") for fact in facts)
        is_deleted = any(fact.startswith("deleted") for fact in facts)
        yield "--- /dev/null" if is_new else f"--- a/{old}"
        yield "+++ /dev/null" if is_deleted else f"+++ b/{new}"


def hunks_of(body: bytes, redactor: Redactor) -> Iterator[str]:
    """The lines of narrow hunks, from wide ones."""
    for hunk in re.split(rb"(?m)^(?=@@ )", body)[1:]:
        header, *lines = _decoded(hunk.removesuffix(b"\n").split(b"\n"))
        if numbers := _HUNK.match(header):
            old = _first_line(numbers[1], numbers[2])
            new = _first_line(numbers[3], numbers[4])
            yield from _narrowed(_redacted(lines, redactor), old, new)


def hunk_of_new_file(text: str, redactor: Redactor) -> Iterator[str]:
    if not text:
        return
    lines = [f"+{line}" for line in text.removesuffix("\n").split("\n")]
    if not text.endswith("\n"):
        lines.append(_NO_NEWLINE)
    yield from _narrowed(_redacted(lines, redactor), 1, 1)


def _paths_in_heading(names: str, lines: list[str]) -> tuple[str, str]:
    renamed = [line.split(" ", 2)[2] for line in lines if line.startswith(("rename from ", "rename to "))]
    if renamed:
        return _unquoted(renamed[0]), _unquoted(renamed[1])
    # `names` is "a/PATH b/PATH", and the path may hold spaces.
    path = _unquoted(names[: len(names) // 2]).removeprefix("a/")
    return path, path


def _first_line(start: str, count: str | None) -> int:
    """git numbers an empty side by the line before it."""
    return int(start) + 1 if count == "0" else int(start)


def _redacted(lines: list[str], redactor: Redactor) -> list[str]:
    """Redacts the old and the new text apart, without + and -, since a rule may need the lines around."""
    shown = list(lines)
    for signs in (" -", " +"):
        side = [index for index, line in enumerate(lines) if line[:1] in signs]
        if not side:
            continue
        text = "\n".join(lines[index][1:] for index in side)
        for index, clean in zip(side, redactor.redact(text).split("\n"), strict=True):
            sign, original = lines[index][:1], lines[index][1:]
            if clean != original:
                shown[index] = sign + clean
    return shown


def _narrowed(lines: list[str], old: int, new: int) -> Iterator[str]:
    """`old` and `new` are the numbers of the first line on each side."""
    previous_start = 0
    title = ""
    for start, end in _hunk_ranges(lines):
        passed = lines[previous_start:start]
        old += _count(passed, "-")
        new += _count(passed, "+")
        title = _last_definition(passed) or title
        hunk = lines[start:end]
        old_span = _span(old, _count(hunk, "-"))
        new_span = _span(new, _count(hunk, "+"))
        yield f"@@ -{old_span} +{new_span} @@ {title}".rstrip()
        for line in hunk:
            yield shorten(line, LINE_CHARACTERS)
        previous_start = start


def _hunk_ranges(lines: list[str]) -> list[tuple[int, int]]:
    """The start and end of each run of changes with its context. Runs that touch are joined."""
    ranges: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        if not line.startswith(("+", "-")):
            continue
        start = max(index - CONTEXT, 0)
        end = index + 1 + CONTEXT
        if lines[end : end + 1] == [_NO_NEWLINE]:
            end += 1
        if ranges and start <= ranges[-1][1]:
            start = ranges.pop()[0]
        ranges.append((start, end))
    return ranges


def _last_definition(lines: list[str]) -> str:
    """What git puts after a hunk's numbers: the last old line that starts with a word."""
    for line in reversed(lines):
        if re.match(r"[ -][A-Za-z_$]", line):
            return line[1:81]
    return ""


def _count(lines: list[str], sign: str) -> int:
    """The lines of the old side for "-", of the new side for "+"."""
    return sum(line.startswith((" ", sign)) for line in lines)


def _span(first: int, count: int) -> str:
    if count == 0:
        return f"{first - 1},0"
    return str(first) if count == 1 else f"{first},{count}"


def _decoded(lines: list[bytes]) -> list[str]:
    """Added lines get a guess of their own, since a change can convert a file to another encoding."""
    added = b"\n".join(line for line in lines if line.startswith(b"+"))
    others = b"\n".join(line for line in lines if not line.startswith(b"+"))
    new = guess_encoding(added, ASCII_BASED).name
    old = guess_encoding(others, ASCII_BASED).name
    return [line.decode(new if line.startswith(b"+") else old, "replace") for line in lines]


def _unquoted(name: str) -> str:
    """git quotes an unusual name as C would."""
    if not name.startswith('"'):
        return name
    escaped = os.fsencode(name[1:-1])
    one_character_a_byte = escaped.decode("unicode_escape")
    return os.fsdecode(one_character_a_byte.encode("latin-1"))
