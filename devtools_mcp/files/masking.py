"""Remembers what the masks in a document stand for, so that those that are shown can be told apart.

A document's own masks have no numbers. Those would depend on how much of the file was redacted before, and in
a search that depends on the query: a number could then confirm a guess at a secret.
"""

from collections import deque
from typing import NamedTuple

from devtools_mcp.redaction import Hidden, Numbering, find_masks, mask

_MOST_KEPT = 100_000  # more than the text at hand can hold
NUMBER_SIZE = 7  # the most that a number adds to a mask


class Position(NamedTuple):
    line: int
    column: int

    def after(self, text: str) -> "Position":
        line_ends = text.count("\n")
        if not line_ends:
            return Position(self.line, self.column + len(text))
        return Position(self.line + line_ends, len(text) - text.rindex("\n"))


class PlacedMasks:
    def __init__(self, first_line: int) -> None:
        self._next = Position(first_line, 1)
        self._hidden: dict[Position, Hidden] = {}
        self._oldest_first: deque[Position] = deque()

    def join(self, parts: list[str | Hidden]) -> str:
        """The next piece of the document."""
        texts = []
        for part in parts:
            if isinstance(part, Hidden):
                self._remember(part)
            text = mask(part.kind) if isinstance(part, Hidden) else part
            self._next = self._next.after(text)
            texts.append(text)
        return "".join(texts)

    def numbered(self, text: str, start: Position, numbering: Numbering) -> str:
        """`text` is a recent part of the document, from `start` on."""
        parts: list[str | Hidden] = []
        done = 0
        position = start
        for found in find_masks(text):
            before = text[done : found.start()]
            position = position.after(before)
            parts += [before, self._hidden.get(position, found[0])]  # the file itself may hold a mask
            position = position.after(found[0])
            done = found.end()
        return numbering.join([*parts, text[done:]])

    def _remember(self, hidden: Hidden) -> None:
        self._hidden[self._next] = hidden
        self._oldest_first.append(self._next)
        if len(self._oldest_first) > _MOST_KEPT:
            del self._hidden[self._oldest_first.popleft()]
