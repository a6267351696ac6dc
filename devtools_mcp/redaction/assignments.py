"""Values that a name marks as secret: in source, JSON, YAML, XML, headers, queries and connection strings."""

import re
from collections.abc import Container, Iterator
from functools import cache

from devtools_mcp.redaction.assigned_values import Assignment, is_secret
from devtools_mcp.redaction.masks import CONTEXT, OPENING, Span
from devtools_mcp.redaction.names import CHOSEN_KINDS, kind_of
from devtools_mcp.redaction.patterns import LONGEST, compiled
from devtools_mcp.redaction.values import looks_random

# The words that a secret's name holds, and a pattern for each group. Each pattern starts with a fixed
# and fairly rare letter, because the regex engine finds that much faster than a choice of words.
_KEYWORDS = (
    (("pass", "pw", "_pat"), "p(?:ass(?!e[ds])|w|at(?<=_pat)(?![a-z]))"),
    (("key", "token"), "k(?:ey|en(?<=token))"),
    (("secret", "credential"), "cre(?:t|dential)"),
    (("auth",), "uth(?<=auth)"),
)
_QUOTE = r"""\\{0,3}["'`]"""
# A small text is first searched for the words, which saves compiling their pattern. In a large one
# that search would cost more than it saves.
_LARGE_TEXT = 32 * 1024
_JUDGED_LENGTH = 160  # a longer value is judged by its start, and then masked whole
_SHORTEST_VALUE = 3
_LONGEST_NAME = 60
_LOOK_BACK = 120  # from a name
_LOOK_AHEAD = 4  # from a value
_NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}

# The link from a keyword to the start of its value; N stands for the name. The last part asks for three
# characters of value, so that most code is rejected without a return to Python.
_LINK = rf"""
(?P<name>[\w-]{{0,40}}+)
(?: (?P<attribute>["']\ {{1,4}}value= | ",\s{{0,40}}+"value":[ ]?)      # <add key="N" value=, and in JSON
  | (?P<entry>["']?\r?\n[ ]{{0,40}}value:[ ])                            # - name: N, then value:
  | (?P<comma>{_QUOTE},[ ]?(?=b?{_QUOTE}))                               # getenv("N", and argv lists
  | (?P<fallback>(?:["'][\])])?[ ](?:\|\||\?\?|or)[ ] | \()(?={_QUOTE})  # env.N || and set_N(
  | (?:{_QUOTE}\]?)?[ \t]{{0,40}}+
    (?: :[ ]?[a-z&][\w\[\]| ]{{0,24}}?[ ]=[ ]                            # N: type =
      | (?P<sign>[:?]=|=>|===?|=|:(?!:)) ) [ \t]{{0,40}}+
    (?: (?:\{{|\(?\r?\n[ \t]{{1,40}}+)(?=["']) )?                        # JSX, or wrapped by a formatter
  | (?P<element>>)(?:<!\[cdata\[)?
  | (?P<space>[ \t]{{1,4}}(?:is:?[ ])?)(?=["']|[^\s]{{0,24}}[0-9]|[^\s]{{20}})
)
(?: (?:[a-z]{{1,2}}|secretstr\()?(?P<quote>{_QUOTE})(?=[^\n]{{3}}) | (?=[^\s"'`]{{3}}) )
(?P<start>)
"""
_AUTH_SCHEME = r"(?i)(?:bearer|basic|token|apikey|api-key|bot|ssws|negotiate|ntlm) {1,4}"


def find_assignments(text: str, lowered: str, ordinary: Container[str]) -> Iterator[Span]:
    for words, keyword in _KEYWORDS:
        if len(lowered) < _LARGE_TEXT and not any(map(lowered.__contains__, words)):
            continue
        masked_to = 0
        for link in _link_pattern(keyword).finditer(lowered):
            if link.start() < masked_to:
                continue
            span = _secret_after(text, link, ordinary)
            if span:
                masked_to = span.end
                yield span


@cache
def _link_pattern(keyword: str) -> re.Pattern[str]:
    return re.compile(f"{keyword}(?={_LINK})", re.VERBOSE)


def _secret_after(text: str, link: re.Match[str], ordinary: Container[str]) -> Span | None:
    """The value that `link` leads to, if it is a secret."""
    name_start = _name_start(text, link.start())
    name = text[name_start : link.end("name")]
    kind = kind_of(name)
    if name == "key" and text.endswith(("?", "&"), 0, name_start):
        kind = "key"  # a bare `key` is a credential only in a URL's query
    if kind is None:
        return None
    before = text[max(name_start - _LOOK_BACK, 0) : name_start].rpartition("\n")[2]
    if not _is_assignment(link, name, before):
        return None

    start = link.end("start")
    if kind not in CHOSEN_KINDS and (scheme := compiled(_AUTH_SCHEME).match(text, start)):
        start = scheme.end()
    quote = link["quote"] or ""
    pattern = _value_pattern(quote, link, before)
    untrimmed = _read_value(text, start, pattern, _JUDGED_LENGTH)
    value = untrimmed if quote else _trim(untrimmed)
    end = start + len(value)
    is_masked_already = OPENING[1:] in text[start : end + len(OPENING)]
    if len(value) < _SHORTEST_VALUE or is_masked_already:
        return None

    after = text[end : end + _LOOK_AHEAD]
    # A quote that is never closed was probably the end of another string.
    is_unclosed = quote and len(value) < _JUDGED_LENGTH and not after.startswith((quote, "..."))
    if is_unclosed and not looks_random(value):
        return None
    if not is_secret(Assignment(before, name, kind, link, value, after), ordinary):
        return None
    if len(untrimmed) >= _JUDGED_LENGTH:
        end = start + len(_read_value(text, start, pattern, LONGEST))
    return Span(start, end, CONTEXT, kind)


def _name_start(text: str, keyword_start: int) -> int:
    """The keyword may be the end of a longer name, as in `DB_PASSWORD`."""
    earliest = max(keyword_start - _LONGEST_NAME, 0)
    before_name = text[earliest:keyword_start].rstrip(_NAME_CHARACTERS)
    return earliest + len(before_name)


def _read_value(text: str, start: int, pattern: str, longest: int) -> str:
    found = compiled(pattern % longest).match(text, start)
    assert found  # every pattern also matches an empty value
    return found[0]


def _is_assignment(link: re.Match[str], name: str, before: str) -> bool:
    """A comma, a `>` or a space joins a name to a value only in some places: not in lists or prose."""
    is_option = name.startswith("--")
    if link["comma"]:
        is_first_argument = before.rstrip("\\\"'b").endswith("(")
        return is_option or is_first_argument
    if link["element"]:
        return before.endswith(("<", ":"))
    if link["entry"]:
        return before.rstrip("\"'").endswith("name: ")
    if link["space"]:
        is_prose = name.lower() in ("pass", "auth") or link["quote"] == "`"
        return is_option or not is_prose
    return True


def _value_pattern(quote: str, link: re.Match[str], before: str) -> str:
    """A pattern for the value, with `%d` for its greatest length."""
    if len(quote) > 1:  # an escaped quote, as in JSON within a string
        return r"""[^\\"'\r\n]{0,%d}+"""
    if quote:
        return rf"(?:[^{quote}\\\r\n]|\\[^\r\n]){{0,%d}}"
    if link["element"]:
        return r"[^<\]\r\n]{0,%d}+"
    # Without quotes, `;`, `&`, `,` and `<` belong to the value unless another field or the end follows.
    # In a URL's query, `&` always ends it.
    ends = "&" if before.endswith(("?", "&", "&amp;")) else ""
    return rf"""(?:[^\s"'`\\;&,<{ends}]|[;&,<](?<![{ends} ])(?![\w .-]{{1,30}}[=:]|/|[\s"']|$)){{0,%d}}"""


def _trim(value: str) -> str:
    """Without the punctuation of the sentence or the call around it."""
    value = value.rstrip(".:")
    while value[-1:] in _OPENING_BRACKETS and _OPENING_BRACKETS[value[-1]] not in value:
        value = value[:-1]
    return value
