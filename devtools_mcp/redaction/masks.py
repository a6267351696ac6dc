"""What stands in a secret's place."""

from collections.abc import Iterable
from typing import NamedTuple

from devtools_mcp.redaction.patterns import compiled

OPENING = "[REDACTED:"
LONGEST_KIND = 64
MASK = rf"\[REDACTED:[A-Za-z0-9_.-]{{1,{LONGEST_KIND}}}\]"

# Where findings overlap, the lowest rank names the mask.
KEY, KNOWN, SHAPE, CONTEXT = range(4)


class Span(NamedTuple):
    """Characters to hide. A span never crosses a line end."""

    start: int
    end: int
    rank: int
    kind: str


def mask(kind: str) -> str:
    return f"{OPENING}{kind}]"


def holds_mask(text: str) -> bool:
    return OPENING in text and compiled(MASK).search(text) is not None


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch or overlap made one."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start <= result[-1].end:
            last = result[-1]
            best = span if span.rank < last.rank else last
            result[-1] = Span(last.start, max(last.end, span.end), best.rank, best.kind)
        else:
            result.append(span)
    return result
