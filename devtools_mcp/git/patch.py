"""Turns git's patch into the one that is shown: redacted as whole text, then cut into hunks."""

import codecs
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
        head, mark, body = part.partition(b"\n@@ ")
        names, *lines = os.fsdecode(head).split("\n")
        moved = [line.split(" ", 2)[2] for line in lines if line.startswith(("rename from ", "rename to "))]
        same = _unquoted(names[: len(names) // 2]).removeprefix("a/")
        old_path, path = map(_unquoted, moved) if moved else (same, same)
        facts = [line for line in lines if line.startswith(_FACTS)]
        binary = any(line.startswith("Binary files ") for line in lines)
        yield Section(old_path, path, facts, binary, mark[1:] + body)


def hunks_of(body: bytes, redactor: Redactor) -> Iterator[str]:
    """The lines of narrow hunks, from wide ones."""
    for hunk in re.split(rb"(?m)^(?=@@ )", body)[1:]:
        header, *lines = _decoded(hunk.removesuffix(b"\n").split(b"\n"))
        if numbers := _HUNK.match(header):
            # An empty side is numbered by the line before it.
            old, new = (int(numbers[at]) + (numbers[at + 1] == "0") for at in (1, 3))
            yield from _narrowed(_redacted(lines, redactor), old, new)


def hunk_of_new_file(text: str, redactor: Redactor) -> Iterator[str]:
    lines = [f"+{line}" for line in text.removesuffix("\n").split("\n")] if text else []
    lines += [_NO_NEWLINE] * (bool(text) and not text.endswith("\n"))
    return _narrowed(_redacted(lines, redactor), 1, 1)


def _redacted(lines: list[str], redactor: Redactor) -> list[str]:
    """Each side is redacted as the file that it is: a rule may need the lines around, and no + or -."""
    shown = list(lines)
    for signs in (" -", " +"):
        side = [at for at, line in enumerate(lines) if line[:1] in signs]
        clean = redactor.redact("\n".join(lines[at][1:] for at in side)).split("\n")
        for at, text in zip(side, clean if side else [], strict=True):
            if text != lines[at][1:]:
                shown[at] = lines[at][:1] + text
    return shown


def _narrowed(lines: list[str], old: int, new: int) -> Iterator[str]:
    """`old` and `new` are the numbers of the first line on each side."""
    ranges: list[list[int]] = []
    for at, line in enumerate(lines):
        if line.startswith(("+", "-")):
            if not ranges or at - CONTEXT > ranges[-1][1]:
                ranges.append([max(at - CONTEXT, 0), 0])
            end = at + 1 + CONTEXT
            ranges[-1][1] = end + (lines[end : end + 1] == [_NO_NEWLINE])
    done, heading = 0, ""
    for first, end in ranges:
        passed = lines[done:first]
        old, new = old + _count(passed, "-"), new + _count(passed, "+")
        heading = next(
            (line[1:81] for line in reversed(passed) if re.match(r"[ -][A-Za-z_$]", line)), heading
        )
        hunk = lines[first:end]
        yield f"@@ -{_span(old, _count(hunk, '-'))} +{_span(new, _count(hunk, '+'))} @@ {heading}".rstrip()
        yield from (shorten(line, LINE_CHARACTERS) for line in hunk)
        done = first


def _count(lines: list[str], sign: str) -> int:
    return sum(line.startswith((" ", sign)) for line in lines)


def _span(first: int, count: int) -> str:
    return str(first) if count == 1 else f"{first - (not count)},{count}"


def _decoded(lines: list[bytes]) -> list[str]:
    """Added lines get a guess of their own, since a change can convert a file to another encoding."""
    added = b"\n".join(line for line in lines if line.startswith(b"+"))
    others = b"\n".join(line for line in lines if not line.startswith(b"+"))
    new, old = guess_encoding(added, ASCII_BASED).name, guess_encoding(others, ASCII_BASED).name
    return [line.decode(new if line.startswith(b"+") else old, "replace") for line in lines]


def _unquoted(name: str) -> str:
    """git quotes an unusual name as C would."""
    if not name.startswith('"'):
        return name
    escaped = os.fsencode(name[1:-1]).decode("latin-1")
    return os.fsdecode(codecs.decode(escaped.encode("latin-1"), "unicode_escape").encode("latin-1"))
