"""The matches of a query in one document's redacted text."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.files.document import Document
from devtools_mcp.files.masking import Position
from devtools_mcp.files.needles import MAX_NEEDLE
from devtools_mcp.files.query import Query

SNIPPET = 240  # characters of a line
FRAGMENT = 1 << 16  # a longer line is matched in parts,
OVERLAP = 1 << 12  # which share this many characters
LONG_LINE_SECONDS = 10.0  # past the deadline, to finish the line at hand


class Hit(NamedTuple):
    line: int
    text: str
    column: int | None  # of the match, if `text` is only a part of the line
    start: Position  # of `text`


class OutOfTime(Exception):
    def __init__(self, line: int, *, gave_up_line: bool = False) -> None:
        self.line = line  # the first that has not been searched
        self.gave_up_line = gave_up_line


class _Batch(NamedTuple):
    line: int
    column: int
    text: str  # lines, without the last one's end
    unfinished: bool  # part of one long line


def hits(document: Document, query: Query, line: int, deadline: float) -> Iterator[Hit]:
    """At most one for each line from `line` on. Only the blocks that may hold one are redacted."""
    first_line = line  # from here on, `line` is the first that has not been searched
    last_hit_line = 0
    batches: Iterator[_Batch] | None = None
    overlap = b""  # a needle can lie across two blocks
    for index in range(document.block_of(line), document.blocks):
        data = overlap + document.block(index)
        overlap = data[-4 * MAX_NEEDLE :]
        may_match = query.needles.in_block(data, document.encoding)
        while may_match and line <= document.line_at(index + 1):
            # After a gap of over two blocks, starting afresh is cheaper than redacting the gap.
            if batches is None or line < document.line_at(max(index - 2, 0)):
                line = max(line, document.line_at(index))
                batches = _batches(document, line)
            batch = next(batches, None)
            if batch is None:
                return
            for hit in _hits_in(batch, query, deadline):
                last_hit_line = hit.line
                yield hit
            if not batch.unfinished:
                line = batch.line + batch.text.count("\n") + 1
            elif last_hit_line == batch.line:  # no need to redact the rest of this line
                line = batch.line + 1
                batches = None
            elif time.monotonic() > deadline + LONG_LINE_SECONDS:
                raise OutOfTime(batch.line + 1, gave_up_line=True)
        if time.monotonic() > deadline and index + 1 < document.blocks:
            line = max(line, document.line_at(index + 1))
            if line > first_line:  # otherwise the next page would be this one again
                raise OutOfTime(line)
            if time.monotonic() > deadline + LONG_LINE_SECONDS:
                raise OutOfTime(line + 1, gave_up_line=True)


def _batches(document: Document, line: int) -> Iterator[_Batch]:
    """The redacted text from `line` on, as runs of whole lines, and as overlapping parts of long ones."""
    unfinished = ""
    column = 1
    for piece in document.text_from(line):
        lines, line_end, unfinished = (unfinished + piece).rpartition("\n")
        if line_end:
            yield _Batch(line, column, lines, unfinished=False)
            line += lines.count("\n") + 1
            column = 1
        if len(unfinished) > FRAGMENT:
            yield _Batch(line, column, unfinished, unfinished=True)
            column += len(unfinished) - OVERLAP
            unfinished = unfinished[-OVERLAP:]
    if unfinished:
        yield _Batch(line, column, unfinished, unfinished=False)


def _hits_in(batch: _Batch, query: Query, deadline: float) -> Iterator[Hit]:
    lines = batch.text.split("\n")
    for index in query.lines_to_try(batch.text):
        line = lines[index]
        column = batch.column if index == 0 else 1
        # `^` and `$` must not match where a long line was split, so stay clear of both cuts.
        span = query.find(line, start=1 if column > 1 else 0)
        if span:
            left_to_next_part = batch.unfinished and span[0] > len(line) - OVERLAP
            if not left_to_next_part:
                yield _hit(batch.line + index, line, column, span, batch.unfinished)
        if not batch.unfinished and time.monotonic() > deadline:
            raise OutOfTime(batch.line + index + 1)


def _hit(number: int, line: str, column: int, span: tuple[int, int], unfinished: bool) -> Hit:
    if len(line) <= SNIPPET and column == 1:
        return Hit(number, line, None, Position(number, 1))
    start = max(min(span[0] - SNIPPET // 4, len(line) - SNIPPET), 0)
    before = "..." if start or column > 1 else ""
    after = "..." if unfinished or start + SNIPPET < len(line) else ""
    text = before + line[start : start + SNIPPET] + after
    return Hit(number, text, column + span[0], Position(number, column + start - len(before)))
