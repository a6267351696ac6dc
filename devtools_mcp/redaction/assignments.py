"""Values that a name marks as secret: in source, JSON, YAML, XML, headers, queries and connection strings."""

import re
from collections.abc import Container, Iterator

from devtools_mcp.redaction.assigned_values import Assignment, is_secret
from devtools_mcp.redaction.masks import CONTEXT, OPENING, Span
from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.names import CHOSEN_KINDS
from devtools_mcp.redaction.patterns import LONGEST, compiled
from devtools_mcp.redaction.values import looks_random

_QUOTE = r"""\\{0,3}["'`]"""
_JUDGED_LENGTH = 160  # a longer value is judged by its start, and then masked whole
_SHORTEST_VALUE = 3
_LOOK_BACK = 120  # from a name
_LOOK_AHEAD = 4  # from a value
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}

# The link from the end of a name to the start of its value; N stands for the name. The last part asks for
# three characters of value.
_LINK = rf"""(?x)
(?: (?P<attribute>["']\ {{1,4}}value= | ",\s{{0,40}}+"value":[ ]?)      # <add key="N" value=, and in JSON
  | (?P<entry>["']?\r?\n[ ]{{0,40}}value:[ ])                            # - name: N, then value:
  | (?P<comma>{_QUOTE},[ ]{{0,20}}(?=b?{_QUOTE}))                        # getenv("N", and argv lists
  | (?P<fallback>(?:["'][\])])?[ ](?:\|\||\?\?|or)[ ] | \()(?={_QUOTE})  # env.N || and set_N(
  | (?:{_QUOTE}\]?)?[ \t]{{0,40}}+
    (?: :[ ]?[a-z&][\w\[\]| ]{{0,24}}?[ ]=[ ]                            # N: type =
      | (?P<sign>[:?]=|=>|===?|=|:(?!:)) ) [ \t]{{0,40}}+
    (?: (?:\{{|\(?\r?\n[ \t]{{1,40}}+)(?=["']) )?                        # JSX, or wrapped by a formatter
  | (?P<element>>)(?:<!\[cdata\[)?
  | (?P<space>[ \t]{{1,4}}(?:is:?[ ])?)(?=["']|[^\s]{{0,24}}[0-9]|[^\s]{{20}})
)
(?: (?:[a-z]{{1,2}}|secretstr\()?(?P<quote>{_QUOTE})(?=[^\n]{{3}}) | (?=[^\s"'`]{{3}}) )
"""
_AUTH_SCHEME = r"(?i)(?:bearer|basic|token|apikey|api-key|bot|ssws|negotiate|ntlm) {1,4}"


def find_assignments(
    text: str, lowered: str, mentions: list[Mention], ordinary: Container[str]
) -> Iterator[Span]:
    masked_to = 0
    for mention in mentions:
        if mention.is_hint or mention.is_call or mention.end < masked_to:
            continue
        link = compiled(_LINK).match(lowered, mention.end)
        if link and (span := _secret_after(text, mention, link, ordinary)):
            masked_to = span.end
            yield span


def _secret_after(text: str, mention: Mention, link: re.Match[str], ordinary: Container[str]) -> Span | None:
    """The value that `link` leads to, if it is a secret."""
    name, kind = mention.name, mention.kind
    before = text[max(mention.start - _LOOK_BACK, 0) : mention.start].rpartition("\n")[2]
    if not _is_assignment(link, name, before):
        return None

    start = link.end()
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


def _read_value(text: str, start: int, pattern: str, longest: int) -> str:
    found = compiled(pattern % longest).match(text, start)
    assert found  # every pattern also matches an empty value
    return found[0]


def _is_assignment(link: re.Match[str], name: str, before: str) -> bool:
    """A comma, a `>` or a space joins a name to a value only in some places: not in lists or prose."""
    is_option = name.startswith("--")
    if link["comma"]:
        is_first_argument = before.rstrip("\\\"'b ").endswith("(")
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
