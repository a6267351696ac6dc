"""Judges a stretch of text that equals a part of a known value: does it give the value away?"""

from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.redaction.masks import KNOWN, Span
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.values import is_sequence, is_word

FRAGMENT = 8  # the shortest part of a value that is looked for

_ELLIPSIS = b"..."
_LONGEST_SEQUENCE = 23  # a longer fragment counts, even if it starts like `12345678`
_ALWAYS_REVEALING = 100
_FEWEST_UNCOMMON = 3  # characters of a fragment that are neither boilerplate nor a word
_LONGEST_WORD = 30
_LONGEST_GAP = 120
# Parts that many values share: a JWT's header, the DER preamble of keys and certificates.
_BOILERPLATE = r"^eyJ[\w-]+\.|^MI[A-Za-z0-9+/]{6,12}Bgkqhki.{12}|^b3BlbnNzaC1rZXktdjE.*|^github_pat_"
_SEPARATED_WORD = r"(?<![^-_.:/ ])(?:[a-z]{2,}|[A-Z][a-z]+|[A-Z]{2,})(?:[0-9]{0,2}[-_.:/ ]+|$)"
# A line end within a value, with the quotes and margins that source code, YAML or pytest put around it.
_LINE_WRAP = r"""['"\\ +,]{0,4}\r?\n(?:E )?[\s'"+|>-]*"""


class Form(NamedTuple):
    """One spelling of a known value."""

    text: str
    kind: str
    shortest: int  # the least that must match; the form's length when fragments do not count


def spans_for_match(data: bytes, start: int, end: int, form: Form, offset: int) -> Iterator[Span]:
    """What to mask, given that `data[start:end]` equals the form from `offset` on."""
    if end - start < len(form.text):
        if not _counts(data, start, end, form, offset):
            return
        yield from _short_ends(data, start, end, form, offset)
    is_cut = data.startswith(_ELLIPSIS, end) or data.endswith(_ELLIPSIS, 0, start)
    yield Span(start, end, KNOWN, form.kind, cut_from=form.text if is_cut else "")


def _counts(data: bytes, start: int, end: int, form: Form, offset: int) -> bool:
    length = end - start
    if form.shortest < len(form.text):
        return length >= form.shortest and _is_revealing(form.text, offset, offset + length)
    # A part of a readable value counts only where a program has plainly cut the value short.
    is_head = offset == 0 and data.startswith(_ELLIPSIS, end)
    is_tail = offset + length == len(form.text) and data.endswith(_ELLIPSIS, 0, start)
    return is_head or is_tail


def _is_revealing(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` says more than `django-insecure-`, `sk_test_` or `12345678` do."""
    length = end - start
    if length <= _LONGEST_SEQUENCE and is_sequence(text[start:end]):
        return False
    if length > _ALWAYS_REVEALING:
        return True

    common: set[int] = set()  # positions in `text`
    if boilerplate := compiled(_BOILERPLATE).match(text):
        common.update(range(boilerplate.end()))
    words = compiled(_SEPARATED_WORD).finditer(text, max(start - _LONGEST_WORD, 0), end + _LONGEST_WORD)
    for word in words:
        letters = word[0].rstrip("0123456789-_.:/ ")
        is_prefix = word.start() == 0 and len(letters) <= 4 and letters.islower()  # such as `sk_`
        if is_prefix or is_word(letters):
            common.update(range(word.start() - 1, word.end()))  # with the separator before it
    uncommon = set(range(start, end)) - common
    return len(uncommon) >= _FEWEST_UNCOMMON


def _short_ends(data: bytes, start: int, end: int, form: Form, offset: int) -> Iterator[Span]:
    """The ends of a value that are too short to be found alone: on the next line, or across `...`."""
    head = form.text[:offset].encode()
    tail = form.text[offset + end - start :].encode()
    if 0 < len(tail) < FRAGMENT:
        wrap = compiled(_LINE_WRAP).match(data[end : end + _LONGEST_GAP].decode())
        if wrap and data.startswith(tail, end + wrap.end()):
            tail_start = end + wrap.end()
            yield Span(tail_start, tail_start + len(tail), KNOWN, form.kind)

    after_ellipsis = end + len(_ELLIPSIS)
    before_ellipsis = start - len(_ELLIPSIS)
    for size in range(2, FRAGMENT):
        if size <= len(tail) and data.startswith(_ELLIPSIS + tail[-size:], end):
            yield Span(after_ellipsis, after_ellipsis + size, KNOWN, form.kind, cut_from=form.text)
        if size <= len(head) and data.endswith(head[:size] + _ELLIPSIS, 0, start):
            yield Span(before_ellipsis - size, before_ellipsis, KNOWN, form.kind, cut_from=form.text)
