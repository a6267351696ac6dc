"""Values that stand near a secret's name, with a type, a call, a default or a line end between the two.

Each candidate near a name is tied to it more or less firmly. The firmer the tie, the less the value itself
has to look like a secret.
"""

from bisect import bisect_right
from collections.abc import Iterator

from devtools_mcp.redaction.candidates import Candidate, line_before, next_candidate
from devtools_mcp.redaction.groups import is_member, is_sequel
from devtools_mcp.redaction.masks import CONTEXT, Span
from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.names import CHOSEN_KINDS, words_of
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.ties import (
    NAME_LINE,
    Tie,
    indent_of,
    tie_across_lines,
    tie_on_line,
    tie_to_later_name,
)
from devtools_mcp.redaction.values import is_digest, is_generated, is_made_up, looks_random

REACH = 300  # characters from a name to its value, or from one value in a list to the next
_HINT_REACH = 60  # from a name that only suggests a secret
_TO_SIGN = 20  # from the start of a value to what marks it as a candidate
_NAMES_TRIED = 3  # on each side of a value, the nearest first
_SHORTEST_LOOSE = 18
_SHORTEST_BARE = 16

_ASSIGNS = r"""[^(,\n]*[=:].*|["'], ?["']"""
_TO_NEXT_STRING = r"""["'],\s*["']"""
_FIRST_IN_BRACKETS = r"""[(\[{]\s*\\?["'][\w.:#/ -]*$"""
_LOWER_CASE_NAME = r"[a-z0-9_.-]+"  # shop-tls-2024, on_click2
_REFERENCE = r"[A-Z]+(?:-[A-Z0-9]{1,6})+"  # of a ticket or an advisory
# Around a value without quotes, where only text can stand: YAML, XML, and `${NAME:-default}`.
_BEFORE_TEXT = r"^\s*(?:- )?(?:[Vv]alue: |[Dd]efault: )?$|>$|\$\{[\w.-]+:[-=]?$"
_AFTER_TEXT = r"\r?\n|$|</|\}"


def find_nearby(text: str, mentions: list[Mention]) -> Iterator[Span]:
    """Only the text around a name is looked at, and each value in it is judged once."""
    ends = [mention.end for mention in mentions]
    latest: tuple[Mention, Candidate] | None = None  # the last secret that was found, after its name
    position = 0
    for mention in mentions:
        limit = mention.end + _reach(mention) + _TO_SIGN
        if position < mention.start:  # the value may come before the name
            position = max(position, _earliest_value(text, mention))
        while position < limit and (value := next_candidate(text, position, limit)):
            position = value.end
            if _is_code(text, value):
                continue
            owner = _owner(text, value, mentions, bisect_right(ends, value.start))
            if not owner and latest:
                name, secret = latest
                if value.start - secret.end <= REACH and is_sequel(text, name, secret, value):
                    owner = name
            if owner:
                latest = (owner, value)
                limit = max(limit, value.end + REACH + _TO_SIGN)
                yield Span(value.start, value.end, CONTEXT, _kind(owner), heading=owner.start)
        position = max(position, limit - _TO_SIGN)


def _earliest_value(text: str, mention: Mention) -> int:
    """The start of the name's line, or of the line above: `value:` may come before `name:`."""
    before = line_before(text, mention.start)
    start = mention.start - len(before)
    if start and compiled(NAME_LINE).fullmatch(before):
        return start - 1 - len(line_before(text, start - 1))
    return start


def _owner(text: str, value: Candidate, mentions: list[Mention], following: int) -> Mention | None:
    """The name whose secret the value is. `following` is the index of the first name that ends after it."""
    is_random = (value.is_quoted or len(value.value) >= _SHORTEST_BARE) and is_generated(value.value)
    if not is_random and not _is_made_up_text(text, value):
        return None
    for mention in reversed(mentions[max(following - _NAMES_TRIED, 0) : following]):
        if value.start - mention.end > _reach(mention) or _is_chance(text, mention):
            continue
        if _is_enough(_tie(text, mention, value), mention, value.value, is_random):
            return mention
    for mention in mentions[following : following + _NAMES_TRIED]:
        if not 0 < mention.start - value.end <= REACH or mention.name.lower() == "key":
            continue
        tie = tie_to_later_name(line_before(text, value.start), text[value.end : mention.start])
        if _is_enough(tie, mention, value.value, is_random):
            return mention
    return None


def _tie(text: str, mention: Mention, value: Candidate) -> Tie:
    between = text[mention.end : value.start].replace('\\"', '"')  # code within JSON, as in a notebook
    if mention.is_hint:
        return _tie_to_hint(mention, between)
    if compiled(_TO_NEXT_STRING).fullmatch(between) and not _starts_a_pair(text, mention):
        return Tie.FAIR
    if "\n" not in between:
        return tie_on_line(mention, between)
    tie = tie_across_lines(mention, between, indent_of(line_before(text, mention.end)))
    return Tie.LOOSE if not tie and is_member(text, mention, between) else tie


def _tie_to_hint(mention: Mention, between: str) -> Tie:
    if not compiled(_ASSIGNS).fullmatch(between) or tie_on_line(mention, between) < Tie.FAIR:
        return Tie.NONE
    is_strong_hint = mention.kind in CHOSEN_KINDS or "api" in words_of(mention.name)
    return Tie.FAIR if is_strong_hint and mention.name.isupper() else Tie.LOOSE


def _is_enough(tie: Tie, mention: Mention, value: str, is_random: bool) -> bool:
    if tie == Tie.LOOSE:
        is_id = is_digest(value) or compiled(_REFERENCE).fullmatch(value)
        return is_random and len(value) >= _SHORTEST_LOOSE and not is_id
    if is_random:
        return tie >= Tie.FAIR
    may_be_name = mention.kind != "password" or mention.is_call
    if may_be_name and compiled(_LOWER_CASE_NAME).fullmatch(value):
        return False
    return tie == Tie.FIRM and _kind(mention) in CHOSEN_KINDS


def _kind(owner: Mention) -> str:
    """`auth=("user", "value")` holds a password."""
    return "password" if owner.name.lower().endswith("auth") else owner.kind


def _reach(mention: Mention) -> int:
    return _HINT_REACH if mention.is_hint else REACH


def _starts_a_pair(text: str, mention: Mention) -> bool:
    """As in `("password", "value")` and `"--password", "value"`, and not somewhere in a list of names."""
    before = text[max(mention.start - REACH, 0) : mention.start]
    return mention.name.startswith("--") or compiled(_FIRST_IN_BRACKETS).search(before) is not None


def _is_made_up_text(text: str, value: Candidate) -> bool:
    """Without quotes, `form1Value` is most likely a variable, except where only text can stand."""
    if value.is_quoted:
        names_next_field = text.startswith(":", value.end + 1)
        return not names_next_field and is_made_up(value.value)
    if compiled(_LOWER_CASE_NAME).fullmatch(value.value) or not compiled(_AFTER_TEXT).match(text, value.end):
        return False
    return bool(compiled(_BEFORE_TEXT).search(line_before(text, value.start))) and is_made_up(value.value)


def _is_code(text: str, value: Candidate) -> bool:
    """A word without quotes that is called, assigned to, or the start of a dotted name."""
    if value.is_quoted:
        return False
    return text.startswith(("(", "[", "=", ":", " =", "\\"), value.end) or "." in value.value[1:12]


def _is_chance(text: str, mention: Mention) -> bool:
    """Base64 spells `pw` and `key` now and then."""
    word = compiled(r"[^\w+/-]").split(text[max(mention.end - 24, 0) : mention.end])[-1]
    return not (word.islower() or word.isupper()) and looks_random(word, shortest=16)
