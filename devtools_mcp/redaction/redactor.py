"""Masks secrets in text, in nested data and in streams."""

import copy
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from devtools_mcp.redaction.file_rules import FileRules, rules_for
from devtools_mcp.redaction.finding import find_secrets, settled
from devtools_mcp.redaction.known import KnownValues
from devtools_mcp.redaction.masks import Hidden, Span, join_plainly, split_at
from devtools_mcp.redaction.names import kind_of
from devtools_mcp.redaction.numbering import Numbering
from devtools_mcp.redaction.patterns import to_ascii
from devtools_mcp.redaction.sources import Secret
from devtools_mcp.redaction.stream import Stream

_SHORTEST_SECRET = 3
_LONGEST_FIELD_NAME = 100
# Short texts without a secret are remembered, because every result repeats the same field names.
_LONGEST_CACHED = 64
_CACHE_SIZE = 4096

Join = Callable[[list[str | Hidden]], str]


class Redactor:
    """Hides the given secrets, and whatever else has a secret's shape or place. Threads may share one.

    Different secrets get different masks within one text, one piece of data or one stream. For more than
    that, see `with_numbering`.
    """

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        unique = dict.fromkeys(Secret(name, value) for name, value in secrets)
        self.secrets = tuple(unique)
        self.numbering: Numbering | None = None
        self._known = cache(partial(KnownValues, self.secrets))  # built on first use, and shared by copies
        self._cache: set[str] = set()
        self._file_rules: FileRules | None = None

    def with_numbering(self, numbering: Numbering | None) -> "Redactor":
        """A copy whose masks mean the same in all that it redacts. `numbering.masked` has what they hide."""
        numbered = copy.copy(self)
        numbered.numbering = numbering
        return numbered

    def for_file(self, path: str, head: str = "") -> "Redactor":
        """For any part of this file, whose text starts with `head`: its name or heading may name a secret."""
        rules = rules_for(path, head)
        if rules is None:
            return self
        for_file = copy.copy(self)
        for_file._file_rules = rules
        for_file._cache = set()
        return for_file

    def redact(self, text: str) -> str:
        """The text with masks for its secrets, and as many lines. Redacting it again changes nothing."""
        if len(text) < _SHORTEST_SECRET:
            return text
        is_short = len(text) <= _LONGEST_CACHED
        if is_short and text in self._cache:
            return text
        if spans := self.find(text):
            return self._join()(self._split(text, spans, 0, len(text)))
        if is_short:
            if len(self._cache) >= _CACHE_SIZE:
                self._cache.clear()
            self._cache.add(text)
        return text

    def redact_plainly(self, text: str) -> str:
        """Without numbers, for text that is compared with what another job has redacted."""
        return join_plainly(self.split(text))

    def known_values_in(self, text: str) -> set[str]:
        """The parts of `text` that hold one of the given secrets, in any form that would be masked."""
        return {text[span.start : span.end] for span in self._known().find(text, to_ascii(text))}

    def redact_data(self, value: Any) -> Any:
        """A copy with every string redacted, keys too. A key counts as the context of its value."""
        numbering = self.numbering or Numbering()
        numbering.reserve(repr(value))  # holds every string, with its masks as they are
        return self.with_numbering(numbering)._redact_data(value)

    def split(self, text: str) -> list[str | Hidden]:
        """The text's secrets, and what stands around them."""
        return self._split(text, self.find(text), 0, len(text))

    def stream(self, join: Join | None = None) -> Stream:
        """`join` makes text of what `split` gives, for a caller that writes the masks itself."""
        join = join or self._join()
        return Stream(self.find, lambda *where: join(self._split(*where)))

    def find(self, text: str) -> list[Span]:
        """What to hide, in order."""
        return find_secrets(text, self._known(), self._file_rules)

    def _split(self, text: str, spans: list[Span], start: int, end: int) -> list[str | Hidden]:
        return split_at(text, settled(text, spans, start, end, self.find), start, end)

    def _join(self) -> Join:
        return (self.numbering or Numbering()).join

    def _redact_data(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, list | tuple):
            items = [self._redact_data(item) for item in value]
            return items if isinstance(value, list) else tuple(items)
        if not isinstance(value, dict):
            return value
        result = {}
        for key, item in value.items():
            redacted_key = self._redact_data(key)
            unique_key = redacted_key
            number = 1
            while unique_key in result:  # two cuts of one secret get the same mask
                number += 1
                unique_key = f"{redacted_key} ({number})"
            result[unique_key] = self._redact_field(key, item)
        return result

    def _redact_field(self, key: object, value: Any) -> Any:
        value = self._redact_data(value)
        if not isinstance(key, str) or not isinstance(value, str):
            return value
        name = key[:_LONGEST_FIELD_NAME]
        if not kind_of(name) or "\n" in value:
            return value
        # Write the field as `name: "value"`, so that the rules for assignments apply to it.
        prefix = f'{name}: "'
        line = f'{prefix}{value}"'
        end = len(prefix) + len(value)
        spans = [span for span in self.find(line) if span.start >= len(prefix)]
        return self._join()(split_at(line, spans, len(prefix), end))
