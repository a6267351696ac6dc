"""Redaction of text that arrives in pieces.

Text is passed on once nothing that follows can change its masks: a finished line at once, an endless line
when enough of it has come. The end of what was passed on is kept, because some rules look back.
"""

from collections.abc import Callable

from devtools_mcp.redaction.masks import Span
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.private_keys import REACH

_BLOCK = 1 << 18  # the most that is scanned at once, and the longest line that is held whole
_LOOK_BACK = 320  # enough for the rules that join several lines
_KEY_LINE_BASE64 = 60
_KEY_LINE = f"[A-Za-z0-9+/]{{{_KEY_LINE_BASE64}}}"
_LONGEST_KEY_LINE = 400  # with a log's prefix
_MOST_LINES_AFTER_KEY = 3  # between its last full line and its END marker
# How far before the words PRIVATE KEY the word END, and the whole marker, can start.
_END_WORD_REACH = 28
_MARKER_REACH = 40


class Stream:
    """`feed` each piece and pass on what comes back; `close` gives the rest. For one thread at a time."""

    def __init__(
        self, find: Callable[[str], list[Span]], render: Callable[[str, list[Span], int, int], str]
    ) -> None:
        self._find = find
        self._render = render
        self._context = ""  # the end of what was passed on, before it was masked
        self._pending: list[str] = []  # what was not passed on yet
        self._pending_length = 0
        self._in_mask = False  # whether what was passed on ended inside a secret

    def feed(self, text: str) -> str:
        parts = []
        for at in range(0, len(text), _BLOCK):
            piece = text[at : at + _BLOCK]
            self._pending.append(piece)
            self._pending_length += len(piece)
            if "\n" in piece or self._pending_length > _BLOCK:
                pending = "".join(self._pending)
                parts.append(self._pass_on(pending, _safe_length(pending)))
        return "".join(parts)

    def close(self) -> str:
        pending = "".join(self._pending)
        rest = self._pass_on(pending, len(pending))
        self._context = ""
        self._in_mask = False
        return rest

    def _pass_on(self, pending: str, length: int) -> str:
        """The first `length` characters of `pending`, redacted. The rest stays pending."""
        self._pending = [pending[length:]]
        self._pending_length = len(pending) - length
        if not length:
            return ""
        text = self._context + pending
        start = len(self._context)
        end = start + length
        spans = [span for span in self._find(text) if span.start < end]
        self._context = _context_for_later(text, end, spans)
        spans = [span for span in spans if span.end > start]

        # A secret can straddle either end of this part.
        was_in_mask = self._in_mask
        self._in_mask = bool(spans) and spans[-1].end > end
        if spans and spans[0].start < start:
            if was_in_mask:  # its mask has gone out already, so skip the rest of it
                start = min(spans.pop(0).end, end)
            else:
                spans[0] = _part_of(text, spans[0])._replace(start=start)
        if spans and spans[-1].end > end:
            spans[-1] = _part_of(text, spans[-1])._replace(end=end)
        return self._render(text, spans, start, end)


def _part_of(text: str, span: Span) -> Span:
    return span._replace(cut_from=span.cut_from or text[span.start : span.end])


def _safe_length(pending: str) -> int:
    """How much of `pending` can be passed on now."""
    length = pending.rfind("\n") + 1
    unfinished_line = len(pending) - length
    if unfinished_line > _BLOCK:
        return len(pending) - REACH

    # Lines of base64 wait for what follows them: it may be the end of a key whose start was never seen.
    line_end = length
    other_lines = 0
    while line_end > 0 and other_lines < _MOST_LINES_AFTER_KEY and len(pending) - line_end < REACH:
        line_start = pending.rfind("\n", 0, line_end - 1) + 1
        has_key_length = _KEY_LINE_BASE64 < line_end - line_start < _LONGEST_KEY_LINE
        if has_key_length and compiled(_KEY_LINE).search(pending, line_start, line_end):
            length = line_start
            other_lines = 0
        else:
            other_lines += 1
        line_end = line_start
    return length


def _context_for_later(text: str, end: int, spans: list[Span]) -> str:
    """What later text may need of `text[:end]`: its last lines, and the heading that they stand under."""
    start = _context_start(text, end)
    for span in reversed(spans):
        if span.end <= start:
            break
        if 0 <= span.heading < start:
            heading_start = text.rfind("\n", 0, span.heading) + 1
            heading_end = text.find("\n", span.heading, start) + 1
            if 0 < heading_end - heading_start < REACH:
                return text[heading_start:heading_end] + text[start:end]
    return text[start:end]


def _context_start(text: str, end: int) -> int:
    """Not far back, except within a line or after the start of a key."""
    earliest = max(end - REACH - _LOOK_BACK, 0)
    if text[end - 1] != "\n":
        return earliest
    start = max(text.rfind("\n", earliest, max(end - _LOOK_BACK, 0)) + 1, earliest)
    marker = max(text.rfind("PRIVATE KEY", earliest, end), text.rfind("Private-Lines", earliest, end))
    if marker >= 0:
        key_has_ended = "END " in text[max(marker - _END_WORD_REACH, 0) : marker]
        if not key_has_ended:
            start = min(start, marker - _MARKER_REACH)
    return max(start, 0)
