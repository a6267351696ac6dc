"""Masks secrets in text, in nested data and in streams."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from devtools_mcp.redaction.assignments import find_assignments
from devtools_mcp.redaction.contexts import find_in_contexts
from devtools_mcp.redaction.escapes import find_behind_escapes
from devtools_mcp.redaction.known import KnownValues
from devtools_mcp.redaction.masks import Span, mask, merged
from devtools_mcp.redaction.names import kind_of
from devtools_mcp.redaction.patterns import to_ascii
from devtools_mcp.redaction.private_keys import find_private_keys
from devtools_mcp.redaction.shapes import find_shapes
from devtools_mcp.redaction.sources import Secret
from devtools_mcp.redaction.stream import Stream

_MOST_ROUNDS = 4
_SHORTEST_SECRET = 3
_SHORTEST_TOKEN = 20
_LONGEST_FIELD_NAME = 100
# Short texts are cached, because every result repeats the same field names.
_LONGEST_CACHED = 64
_CACHE_SIZE = 4096


class Redactor:
    """Hides the given secrets, and whatever else has a secret's shape or place. Threads may share one."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        unique = dict.fromkeys(Secret(name, value) for name, value in secrets)
        self.secrets = tuple(unique)
        self._cache: dict[str, str] = {}

    @cached_property
    def _known(self) -> KnownValues:
        return KnownValues(self.secrets)

    def redact(self, text: str) -> str:
        """The text with masks for its secrets, and as many lines. Redacting it again changes nothing."""
        if len(text) < _SHORTEST_SECRET:
            return text
        is_short = len(text) <= _LONGEST_CACHED
        if is_short and (cached := self._cache.get(text)):
            return cached
        spans = self.find(text)
        redacted = self.render(text, spans) if spans else text
        if is_short:
            if len(self._cache) >= _CACHE_SIZE:
                self._cache.clear()
            self._cache[text] = redacted
        return redacted

    def known_values_in(self, text: str) -> set[str]:
        """The parts of `text` that hold one of the given secrets, in any form that would be masked."""
        return {text[span.start : span.end] for span in self._known.find(text, to_ascii(text))}

    def redact_data(self, value: Any) -> Any:
        """A copy with every string redacted, keys too. A key counts as the context of its value."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, list | tuple):
            items = [self.redact_data(item) for item in value]
            return items if isinstance(value, list) else tuple(items)
        if not isinstance(value, dict):
            return value
        result = {}
        for key, item in value.items():
            redacted_key = self.redact_data(key)
            unique_key = redacted_key
            number = 1
            while unique_key in result:  # two keys got the same mask
                number += 1
                unique_key = f"{redacted_key} ({number})"
            result[unique_key] = self._redact_field(key, item)
        return result

    def _redact_field(self, key: object, value: Any) -> Any:
        value = self.redact_data(value)
        if not isinstance(key, str) or not isinstance(value, str):
            return value
        name = key[:_LONGEST_FIELD_NAME]
        if not kind_of(name) or "\n" in value:
            return value
        # Write the field as `name: "value"`, so that the rules for assignments apply to it.
        prefix = f'{name}: "'
        line = f'{prefix}{value}"'
        spans = [span for span in self.find(line) if span.start >= len(prefix)]
        return _masked(line, spans, len(prefix), len(prefix) + len(value))

    def stream(self) -> Stream:
        return Stream(self.find, self.render)

    def find(self, text: str) -> list[Span]:
        """What to hide, in order."""
        spans = self._find(text)
        if "\x1b" in text:
            return merged(spans + find_behind_escapes(text, self._find))
        return spans

    def _find(self, text: str) -> list[Span]:
        data = to_ascii(text)
        lowered = data.lower().decode()
        known = self._known
        spans = known.find(text, data)
        if len(text) >= _SHORTEST_TOKEN:
            spans += find_shapes(data)
            spans += find_private_keys(text, lowered)
        spans += find_assignments(text, lowered, known.ordinary)
        spans += find_in_contexts(text, lowered, known.ordinary)
        return merged(spans) if spans else spans

    def render(self, text: str, spans: list[Span], start: int = 0, end: int | None = None) -> str:
        """`text[start:end]` with masks for the spans, which lie within it."""
        if end is None:
            end = len(text)
        parts = []
        index = 0
        while index < len(spans):  # one line with secrets at a time
            line_start = max(text.rfind("\n", start, spans[index].start) + 1, start)
            line_end = text.find("\n", spans[index].end, end)
            if line_end < 0:
                line_end = end
            next_index = index + 1
            while next_index < len(spans) and spans[next_index].start < line_end:
                next_index += 1
            line = _masked(text, spans[index:next_index], line_start, line_end)
            parts.append(text[start:line_start])
            parts.append(self._mask_until_stable(line))
            start = line_end
            index = next_index
        parts.append(text[start:end])
        return "".join(parts)

    def _mask_until_stable(self, line: str) -> str:
        """A mask can end a word or shorten a line, after which a rule may match another secret."""
        for _ in range(_MOST_ROUNDS):
            spans = self.find(line)
            if not spans:
                break
            line = _masked(line, spans, 0, len(line))
        return line


def _masked(text: str, spans: list[Span], start: int, end: int) -> str:
    parts = []
    for span in spans:
        parts += [text[start : span.start], mask(span.kind)]
        start = span.end
    parts.append(text[start:end])
    return "".join(parts)
