"""Gives different secrets different masks: `[REDACTED:jwt]` for the first, `[REDACTED:jwt-2]` for the next.

A number says only in which order the secrets were met, so no guess at a value can be checked against it.
"""

import threading
from collections.abc import Iterable

from devtools_mcp.redaction.masks import LONGEST_KIND, MASK, OPENING, Hidden, mask
from devtools_mcp.redaction.patterns import compiled

MOST_REMEMBERED = 100_000  # secrets; each further one gets a new number whenever it is met


class Numbering:
    """The masks given out for one text, answer or job. Threads may share one."""

    def __init__(self) -> None:
        self.masked: dict[str, str] = {}  # each mask, and the text that it stands for
        self._masks: dict[Hidden, str] = {}
        self._taken: set[str] = set()
        self._last_number: dict[str, int] = {}  # by kind
        self._lock = threading.Lock()

    def reserve(self, text: str) -> None:
        """Masks that a text holds already, as from a worker, stand for other secrets than ours."""
        if OPENING in text and len(self._taken) < MOST_REMEMBERED:
            self._taken.update(compiled(MASK).findall(text))

    def join(self, parts: Iterable[str | Hidden]) -> str:
        parts = list(parts)
        for part in parts:
            if isinstance(part, str):
                self.reserve(part)
        return "".join(part if isinstance(part, str) else self.mask_for(part) for part in parts)

    def mask_for(self, hidden: Hidden) -> str:
        with self._lock:
            if hidden in self._masks:
                return self._masks[hidden]
            new = self._next_mask(hidden.kind)
            if len(self._masks) < MOST_REMEMBERED:
                self._masks[hidden] = new
                self.masked[new] = hidden.text
            return new

    def _next_mask(self, kind: str) -> str:
        while True:
            number = self._last_number.get(kind, 0) + 1
            self._last_number[kind] = number
            suffix = f"-{number}" if number > 1 else ""
            new = mask(kind[: LONGEST_KIND - len(suffix)] + suffix)
            if new not in self._taken and new not in self.masked:
                return new
