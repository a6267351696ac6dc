"""Picks out the words and string literals that could be a secret, without knowing the language."""

from typing import NamedTuple

from devtools_mcp.redaction.masks import OPENING
from devtools_mcp.redaction.patterns import LONGEST, compiled

_SHORTEST = 8
# What words and names seldom hold: a digit in a long word, or a change of case that starts no word.
_SIGN = r"""(?x) [0-9A-Z]
(?: (?<=[0-9]) (?: (?<=[\w!#%^*@$+-]{6}) | (?=[\w!#%^*@$+-]{5}) )
  | (?<=[a-z][A-Z][A-Z]) | (?<=[A-Z][a-z][A-Z]) )
"""
_LOOK_BACK = 100  # from the sign to the start of its value
_LONGEST_LINE = 200
_QUOTES = "\"'`"
_IN_QUOTES = rf"""[^\s"'`\\]{{0,{LONGEST}}}+"""
_BARE_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+/.~!#%^*@$-"
_BARE = rf"[A-Za-z0-9_+/.~!#%^*@$-]{{0,{LONGEST}}}+(?:={{1,2}}(?![\w\"'=>]))?"
_QUOTED_CHARACTERS = _BARE_CHARACTERS + "()[]{}<>,;:=?&|"
_AFTER_STRING = ",;:)]}+.>"  # what follows a quote that closes a string
_BEFORE_STRING = " \t\n([{=,"
_HOLDS_SETTINGS = r"[\w.-]*(?:[a-z]{4}|[A-Z]{4})[=:][^=]|.*://"  # as "user=ann&password=..." does


class Candidate(NamedTuple):
    start: int
    end: int
    value: str
    is_quoted: bool


def next_candidate(text: str, start: int, limit: int) -> Candidate | None:
    """The first one after `start` that begins before `limit`."""
    while sign := compiled(_SIGN).search(text, start, limit):
        found = _quoted(text, sign.start()) or _bare(text, sign.start())
        if len(found.value) >= _SHORTEST and not _is_masked(text, found):
            return found
        start = max(found.end, sign.end())
    return None


def line_before(text: str, at: int) -> str:
    """The line up to there, or the last of a long one."""
    return text[max(at - _LONGEST_LINE, 0) : at].rpartition("\n")[2]


def _quoted(text: str, at: int) -> Candidate | None:
    start = _run_start(text, at, _QUOTED_CHARACTERS)
    quote = text[start - 1 : start]
    if not quote or quote not in _QUOTES or compiled(_HOLDS_SETTINGS).match(text, start, at + 1):
        return None
    is_between_strings = text[start] in _AFTER_STRING and text[start - 2 : start - 1] not in _BEFORE_STRING
    if is_between_strings:
        return None
    end = _run_end(text, at, _IN_QUOTES)
    if not text[end : end + 4].lstrip("\\").startswith(quote):
        return None
    return Candidate(start, end, text[start:end], is_quoted=True)


def _bare(text: str, at: int) -> Candidate:
    start = _run_start(text, at, _BARE_CHARACTERS)
    if text.startswith(":-", start - 1):  # ${NAME:-default}
        start += 1
    value = text[start : _run_end(text, at, _BARE)].rstrip(".")
    return Candidate(start, start + len(value), value, is_quoted=False)


def _is_masked(text: str, found: Candidate) -> bool:
    return OPENING in found.value or text.endswith(OPENING, 0, found.start)


def _run_start(text: str, at: int, characters: str) -> int:
    earliest = max(at - _LOOK_BACK, 0)
    return earliest + len(text[earliest:at].rstrip(characters))


def _run_end(text: str, at: int, pattern: str) -> int:
    found = compiled(pattern).match(text, at)
    assert found  # both patterns also match nothing
    return found.end()
