"""What stands in a secret's place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from devtools_mcp.redaction.patterns import compiled

OPENING = "[REDACTED:"
LONGEST_KIND = 64
MASK = rf"\[REDACTED:[A-Za-z0-9_.-]{{1,{LONGEST_KIND}}}\]"
_NUMBERED_MASK = rf"\[REDACTED:[A-Za-z0-9_.-]{{1,{LONGEST_KIND}}}-[0-9]+\]"

# Where findings overlap, the lowest rank names the mask.
KEY, KNOWN, SHAPE, CONTEXT = range(4)


class Span(NamedTuple):
    """Characters to hide. A span never crosses a line end."""

    start: int
    end: int
    rank: int
    kind: str
    heading: int = -1  # where the name stands, if it may be many lines above: that of a list or a column
    cut_from: str = ""  # the whole secret, if this is plainly a part of one


class Hidden(NamedTuple):
    """What one mask stands for."""

    kind: str
    text: str


def mask(kind: str) -> str:
    return f"{OPENING}{kind}]"


def holds_mask(text: str) -> bool:
    return OPENING in text and compiled(MASK).search(text) is not None


def find_masks(text: str) -> Iterable[re.Match[str]]:
    return compiled(MASK).finditer(text) if OPENING in text else ()


def holds_numbered_mask(text: str) -> bool:
    return OPENING in text and compiled(_NUMBERED_MASK).search(text) is not None


def split_at(text: str, spans: list[Span], start: int, end: int) -> list[str | Hidden]:
    """`text[start:end]` in parts. The spans lie within it."""
    parts: list[str | Hidden] = []
    for span in spans:
        parts.append(text[start : span.start])
        parts.append(Hidden(span.kind, span.cut_from or text[span.start : span.end]))
        start = span.end
    parts.append(text[start:end])
    return parts


def join_plainly(parts: list[str | Hidden]) -> str:
    """With masks that have no numbers."""
    return "".join(part if isinstance(part, str) else mask(part.kind) for part in parts)


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch or overlap made one."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start <= result[-1].end:
            last = result[-1]
            best = span if span.rank < last.rank else last
            end = max(last.end, span.end)
            cut_from = best.cut_from if (best.start, best.end) == (last.start, end) else ""
            result[-1] = Span(
                last.start, end, best.rank, best.kind, max(last.heading, span.heading), cut_from
            )
        else:
            result.append(span)
    return result
