"""Finds the secrets that a terminal escape splits, as when `grep --color` marks a part of one."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from devtools_mcp.redaction.masks import Span
from devtools_mcp.text import ESCAPE


def find_behind_escapes(text: str, find: Callable[[str], list[Span]]) -> list[Span]:
    """What `find` sees once the escapes are gone, as spans of `text`."""
    pieces = ESCAPE.split(text)
    stripped = "".join(pieces)
    # Where each piece starts, in either text.
    starts_in_stripped = [0, *accumulate(len(piece) for piece in pieces[:-1])]
    starts_in_text = [0, *(escape.end() for escape in ESCAPE.finditer(text))]

    def position_in_text(position: int) -> int:
        piece = bisect_right(starts_in_stripped, position) - 1
        return starts_in_text[piece] + position - starts_in_stripped[piece]

    spans = []
    for span in find(stripped):
        start = position_in_text(span.start)
        last = position_in_text(span.end - 1)  # not `end`, which would take in an escape that follows
        heading = position_in_text(span.heading) if span.heading >= 0 else -1
        secret = span.cut_from or stripped[span.start : span.end]
        spans.append(Span(start, last + 1, span.rank, span.kind, heading, secret))
    return spans
