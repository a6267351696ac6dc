"""Patterns are compiled on first use: every worker imports this package, and most never need them."""

import re
from functools import cache

# The longest value that a rule follows. It bounds how much text a stream must hold back.
LONGEST = 8192
_SMALL_TEXT = 300


# No pattern repeats a group possessively, as in `(?:a|b)*+`: Python before 3.11.5 gets that wrong.
@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def may_hold(text: str, word: str) -> bool:
    """Asked before a pattern for the word is compiled and run. In a large text that would save nothing."""
    return len(text) > _SMALL_TEXT or word in text


def to_ascii(text: str) -> bytes:
    """One byte a character, with `?` for any beyond ASCII, so that positions carry over to `text`."""
    return text.encode("ascii", "replace")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
