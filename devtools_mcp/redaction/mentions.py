"""Finds the names of secrets in a text. The rules for assignments, nearby values and tables start there."""

from typing import NamedTuple

from devtools_mcp.redaction.masks import OPENING
from devtools_mcp.redaction.names import KEY_KINDS, hint_in, kind_of
from devtools_mcp.redaction.patterns import compiled, may_hold

# `pass` and `key` are common in all code, so their plainest uses are ruled out before a return to Python.
_NOT_THE_VERB = r"(?!e[ds]|ing|(?<=  pass)\r?\n|(?<= pass) [a-z]+[ \n])"
_END_OF_KIND = "|".join(sorted({kind[-3:] for kind in KEY_KINDS}))
_LONG_VALUE_FOLLOWS = r"""(?=[\w-]{0,40}+["']?[ \t\w]{0,20}+[=:,][^\n]{0,24}?[\w+/-]{18})"""
_NOT_JUST_ANY_KEY = rf"""(?x:
    (?<=[?&_]key) | (?<=[a-z].key)(?<=(?:{_END_OF_KIND}).key) | (?<=[a-z]key)(?<=(?:{_END_OF_KIND})key)
  | {_LONG_VALUE_FOLLOWS} )"""
_REST_OF_NAME = r"[\w-]{0,40}+"
# Patterns for the words in a secret's name, each with letters that all its words hold. A pattern starts with
# a fixed and fairly rare letter, because the regex engine finds that much faster than a choice of words.
_KEYWORDS = (
    ("p", f"p(?:ass{_NOT_THE_VERB}|w|at(?<=_pat)(?![a-z])|sk){_REST_OF_NAME}"),
    ("ke", f"k(?:ey{_NOT_JUST_ANY_KEY}|en(?<=token)(?!iz)){_REST_OF_NAME}"),
    ("re", f"c(?:re(?:t|dential|ds)|urestring){_REST_OF_NAME}"),
    ("auth", f"uth(?<=auth)(?![.]|or(?!iz)|enticat){_REST_OF_NAME}"),
)
_SALT = r"LT(?<=_SALT)\b"  # only in capitals, as a setting: a hash's own salt is public
# Calls that take a password or a key by position.
_CALLS = (
    "login", "logon", "signin", "authenticate", "connect", "connection", "pdo", "mysqli", "sequelize",
    "bind_s", "hmac", "hmac.new", "fernet", "jwt.sign", "jwt.verify", "jwt.encode", "jwt.decode",
    "headervalue",
)  # fmt: skip
# After a name that is only a hint: a sign, and then a digit or a change of case that starts no word.
_WORTH_A_LOOK = r"""(?x) ["']?[ \t\w]{0,20}+[=:,] [^\n]{0,60}?
(?: [0-9](?:[A-Za-z]|(?<=[A-Za-z].)) | [a-z][A-Z]{2} | [A-Z][a-z][A-Z] )
"""
_BARE_KEYS = frozenset({"key", "Key", "KEY", "keys", "Keys", "KEYS"})
_LONGEST_WORD = 16
_LONGEST_NAME = 60
_NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    kind: str  # what the name says that it holds
    is_hint: bool = False  # the name only suggests it, as `maps_key` does
    is_call: bool = False  # a function that takes a credential, as `login` does


def find_mentions(text: str, lowered: str) -> list[Mention]:
    """In order."""
    by_end: dict[int, Mention | None] = {}  # one name can hold several keywords
    for letters, keyword in _KEYWORDS:
        if may_hold(lowered, letters):
            for found in compiled(keyword).finditer(lowered):
                by_end[found.end()] = _mention(text, *found.span())
    if "_SALT" in text:
        for found in compiled(_SALT).finditer(text):
            by_end[found.end()] = _mention(text, *found.span())
    if "(" in lowered:
        for found in compiled(_CALL_PATTERN).finditer(lowered):
            end = found.start()
            start = _name_start(text, end)
            by_end[end] = Mention(start, end, text[start:end], "password", is_call=True)
    return sorted(filter(None, by_end.values())) if by_end else []


def _mention(text: str, keyword_start: int, end: int) -> Mention | None:
    start = _name_start(text, keyword_start)
    name = text[start:end]
    kind = _kind_of_bare_key(text, start) if name in _BARE_KEYS else kind_of(name)
    if kind:
        return None if text.endswith(OPENING, 0, start) else Mention(start, end, name, kind)
    hint = hint_in(name)
    if hint and compiled(_WORTH_A_LOOK).match(text, end) and not text.endswith(OPENING, 0, start):
        return Mention(start, end, name, hint, is_hint=True)
    return None


def _kind_of_bare_key(text: str, start: int) -> str | None:
    """`key` alone is a credential in a URL's query, and as the end of `API key` or `jwt.key`."""
    before = text[start - 1 : start]
    if before in ("?", "&"):
        return "key"
    previous_word = text[max(start - _LONGEST_WORD, 0) : start - 1].lower()
    if before in (" ", ".", ":") and previous_word.endswith(KEY_KINDS):
        return kind_of(f"{previous_word} key")
    return None


def _name_start(text: str, keyword_start: int) -> int:
    """The keyword may be the end of a longer name, as in `DB_PASSWORD`."""
    earliest = keyword_start - _LONGEST_NAME if keyword_start > _LONGEST_NAME else 0
    before_name = text[earliest:keyword_start].rstrip(_NAME_CHARACTERS)
    return earliest + len(before_name)


def _call_pattern() -> str:
    """Brackets are common, so the letters before one are checked a set at a time, and only then as words."""
    letters = ["".join(sorted({call[at] for call in _CALLS})) for at in (-3, -2, -1)]
    may_follow_call = "(?<=[{}][{}][{}].)".format(*letters)
    follows_call = "|".join(f"(?<={call}.)" for call in _CALLS)
    return rf"\({may_follow_call}(?:{follows_call})"


_CALL_PATTERN = _call_pattern()
