"""Searches a text for fragments of many values at once.

All forms of all values are joined into one catalogue. Any 8 characters of a text hold a "quad": 4 that
start at a multiple of 4. So one pass over the text as 32-bit numbers finds every candidate, however many
values there are. Only around those are 8 characters, a "window", compared with the catalogue.
"""

import sys
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from devtools_mcp.redaction.fragments import FRAGMENT, Form, spans_for_match
from devtools_mcp.redaction.masks import Span

_QUAD = 4
_BLOCK = 4096
_MOST_PLACES = 16  # of one window in the catalogue; values that share it differ in another
_SEPARATOR = "\xff"  # no text holds it, so no match runs from one form into the next
_LETTERS_AND_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"


def _six_bits(byte: int) -> int:
    if byte <= ord(" "):
        return 0
    if byte in _LETTERS_AND_DIGITS:
        return 1 + _LETTERS_AND_DIGITS.index(byte)
    return 63


# Six bits a character keep a quad within Python's small integers, which halves the time of the pass.
_SIX_BITS = bytes(_six_bits(byte) for byte in range(256))


class Catalogue:
    def __init__(self, forms: list[Form]) -> None:
        """Each form is ASCII, and at least FRAGMENT long."""
        self._forms = forms
        self._starts = []  # of each form in `_joined`
        start = 0
        for form in forms:
            self._starts.append(start)
            start += len(form.text) + len(_SEPARATOR)
        self._joined = _SEPARATOR.join(form.text for form in forms).encode("latin-1")
        self._quads = _quads_at_every_offset(self._joined.translate(_SIX_BITS))
        self._places: dict[bytes, list[int]] = {}

    def find(self, data: bytes) -> list[Span]:
        """`data` is the text in ASCII, one byte a character."""
        if not self._quads or len(data) < FRAGMENT:
            return []
        candidates = self._candidates(data.translate(_SIX_BITS))
        if not candidates:
            return []
        return list(self._matches(data, candidates))

    def _candidates(self, data: bytes) -> list[int]:
        """The positions of the text's quads that the catalogue has too."""
        candidates = []
        end = len(data) - len(data) % _QUAD
        for block_start in range(0, end, _BLOCK):
            block_end = min(block_start + _BLOCK, end)
            numbers = array("i", data[block_start:block_end])
            # The intersection is fast but forgets positions, so look for them again, in this block only.
            for number in self._quads.intersection(numbers):
                quad = number.to_bytes(_QUAD, sys.byteorder)
                at = data.find(quad, block_start, block_end)
                while at >= 0:
                    if at % _QUAD == 0:
                        candidates.append(at)
                    at = data.find(quad, at + 1, block_end)
        return sorted(candidates)

    def _matches(self, data: bytes, candidates: list[int]) -> Iterator[Span]:
        # Neighbouring windows lead to the same match. For each shift, remember where the last one ended.
        matched_to: dict[int, int] = {}
        windows = self._windows
        for candidate in candidates:
            for at in range(max(candidate - _QUAD + 1, 0), candidate + 1):
                window = data[at : at + FRAGMENT]
                if window not in windows:
                    continue
                for place in self._places_of(window):
                    shift = place - at  # from a position in the text to one in the catalogue
                    if at < matched_to.get(shift, 0):
                        continue
                    index = bisect_right(self._starts, place) - 1
                    start, end = self._widen(data, at, shift, index)
                    matched_to[shift] = end
                    offset = start + shift - self._starts[index]
                    yield from spans_for_match(data, start, end, self._forms[index], offset)

    @cached_property
    def _windows(self) -> set[bytes]:
        starts = range(len(self._joined) - FRAGMENT + 1)
        return {self._joined[at : at + FRAGMENT] for at in starts}

    def _places_of(self, window: bytes) -> list[int]:
        places = self._places.get(window)
        if places is None:
            places = []
            at = self._joined.find(window)
            while at >= 0 and len(places) < _MOST_PLACES:
                places.append(at)
                at = self._joined.find(window, at + 1)
            self._places[window] = places
        return places

    def _widen(self, data: bytes, at: int, shift: int, index: int) -> tuple[int, int]:
        """The whole stretch around the window at `at` in which the text equals the form of this index."""
        joined = self._joined
        form_start = self._starts[index] - shift
        form_end = form_start + len(self._forms[index].text)
        earliest = max(form_start, 0)
        latest = min(form_end, len(data))
        if data.startswith(joined[earliest + shift : latest + shift], earliest):  # the usual case
            return earliest, latest
        start = at
        while start > earliest and data[start - 1] == joined[start - 1 + shift]:
            start -= 1
        end = at + FRAGMENT
        while end < latest and data[end] == joined[end + shift]:
            end += 1
        return start, end


def _quads_at_every_offset(data: bytes) -> set[int]:
    numbers: set[int] = set()
    for offset in range(_QUAD):
        rest = memoryview(data)[offset:]
        whole_quads = rest[: len(rest) - len(rest) % _QUAD]
        if whole_quads:
            numbers.update(whole_quads.cast("i"))
    return numbers
