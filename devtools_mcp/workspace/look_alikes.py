"""Names that differ only in characters that look the same, such as the space in a Mac screenshot."""

import re
import unicodedata

_PLAIN_PUNCTUATION = str.maketrans(
    "\u2010\u2011\u2012\u2013\u2014\u2212\u2018\u2019\u02bc\u201c\u201d", "------'''\"\""
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")
_MOST_NAMED = 3


def as_typed(name: str) -> str:
    """The name as someone would type it who sees it on a screen."""
    if not name.isascii():
        name = _INVISIBLE.sub("", unicodedata.normalize("NFKC", name.translate(_PLAIN_PUNCTUATION)))
    return name.strip(" ")


def unseen_difference(asked: str, found: str) -> str:
    """A sentence with a leading space on the characters beyond ASCII that only one of the two has."""
    sentence = ""
    for whose, path, other in (("That name", found, asked), ("Yours", asked, found)):
        odd = [each for each in dict.fromkeys(path) if not each.isascii() and each not in other]
        if odd:
            sentence += f" {whose} has {', '.join(map(_describe, odd[:_MOST_NAMED]))}."
    return sentence


def _describe(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
