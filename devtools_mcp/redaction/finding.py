"""Runs every rule over a text."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial

from devtools_mcp.redaction.assignments import find_assignments
from devtools_mcp.redaction.contexts import find_in_contexts
from devtools_mcp.redaction.dumps import find_in_dumps
from devtools_mcp.redaction.escapes import find_behind_escapes
from devtools_mcp.redaction.file_rules import FileRules
from devtools_mcp.redaction.known import KnownValues
from devtools_mcp.redaction.manifests import find_in_manifests
from devtools_mcp.redaction.masks import Span, join_plainly, mask, merged, split_at
from devtools_mcp.redaction.mentions import find_mentions
from devtools_mcp.redaction.nearby import find_nearby
from devtools_mcp.redaction.patterns import to_ascii
from devtools_mcp.redaction.private_keys import find_private_keys
from devtools_mcp.redaction.shapes import find_shapes
from devtools_mcp.redaction.shortened import find_shortened
from devtools_mcp.redaction.tables import find_in_tables

_MOST_ROUNDS = 4
_SHORTEST_TOKEN = 20

Find = Callable[[str], list[Span]]


def find_secrets(text: str, known: KnownValues, file_rules: FileRules | None) -> list[Span]:
    """What to hide, in order."""
    spans = _find(text, known, file_rules)
    if "\x1b" in text:
        return merged(spans + find_behind_escapes(text, partial(_find, known=known, file_rules=file_rules)))
    return spans


def _find(text: str, known: KnownValues, file_rules: FileRules | None) -> list[Span]:
    data = to_ascii(text)
    lowered = data.lower().decode()
    spans = known.find(text, data)
    mentions = find_mentions(text, lowered)
    if len(text) >= _SHORTEST_TOKEN:
        spans += find_shapes(data)
        spans += find_private_keys(text)
        spans += find_shortened(text)
    if mentions:
        spans += find_assignments(text, lowered, mentions, known.ordinary)
        spans += find_nearby(text, mentions)
        spans += find_in_tables(text, mentions)
        spans += find_in_dumps(text, mentions)
        spans += find_in_manifests(text, mentions)
    spans += find_in_contexts(text, lowered, known.ordinary)
    if file_rules:
        spans += file_rules.find(text)
    return merged(spans) if spans else spans


def settled(text: str, spans: list[Span], start: int, end: int, find: Find) -> list[Span]:
    """The spans, which lie in `text[start:end]`, and what shows once they are masked.

    A mask can end a word or shorten a line, after which a rule may match another secret.
    """
    result = []
    index = 0
    while index < len(spans):  # one line with secrets at a time
        line_start = max(text.rfind("\n", start, spans[index].start) + 1, start)
        line_end = text.find("\n", spans[index].end, end)
        if line_end < 0:
            line_end = end
        next_index = index + 1
        while next_index < len(spans) and spans[next_index].start < line_end:
            next_index += 1
        result += _settled_line(text, spans[index:next_index], line_start, line_end, find)
        start = line_end
        index = next_index
    return result


def _settled_line(text: str, spans: list[Span], start: int, end: int, find: Find) -> list[Span]:
    for _ in range(_MOST_ROUNDS):
        more = find(join_plainly(split_at(text, spans, start, end)))
        if not more:
            break
        spans = merged(spans + _in_unmasked_text(more, spans, start))
    return spans


def _in_unmasked_text(found: list[Span], masked: list[Span], line_start: int) -> list[Span]:
    """`found` has positions in a line in which `masked` are masks. A span that ends in a mask takes it in."""
    mask_starts = []
    shift = -line_start  # from the text to the masked line
    for span in masked:
        mask_starts.append(span.start + shift)
        shift += len(mask(span.kind)) - (span.end - span.start)

    def position_in_text(position: int) -> int:
        index = bisect_right(mask_starts, position) - 1
        if index < 0:
            return line_start + position
        past_mask = position - mask_starts[index] - len(mask(masked[index].kind))
        return masked[index].end + max(past_mask, -1)

    return [
        span._replace(start=position_in_text(span.start), end=position_in_text(span.end - 1) + 1)
        for span in found
    ]
