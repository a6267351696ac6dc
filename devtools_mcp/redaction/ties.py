"""Judges what stands between a secret's name and a value: does the value belong to the name?

No language is parsed. Types, wrappers, defaults and punctuation may stand between the two. The end of a
statement may not, and neither may another name that claims the value.
"""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.names import names_an_identifier, words_of
from devtools_mcp.redaction.patterns import compiled, word_set


class Tie(IntEnum):
    """The looser the tie, the more the value itself has to look like a secret."""

    NONE = 0
    LOOSE = 1  # as in a sentence: it must look generated, and be no hash or UUID
    FAIR = 2  # it must look generated
    FIRM = 3  # a password may also look made up


# Labels that say only "here comes the value".
_VALUE_LABELS = word_set("body content default defaults example fallback initial literal val value values")
# Words that wrap a value, or offer it in place of a missing one.
_WRAPPERS = _VALUE_LABELS | word_set("""
    array as b be byte bytes cdata char coalesce const crypt else equal equals field fill final from is keys
    new ns of optional or plain q r ref secret secure send set some state str string text to type u unwrap
    use var with
""")
_MOST_WORDS = 6  # of a sentence between a name and its value
_MOST_RECORD_LINES = 6

_PARTS = r"""(?x) [\w$@][\w$-]*+ | ::|->|\?\?|\?:|\|\||&& | [:?!=]?=[=>]? | [()\[\]{},;:?<>] """
_SIGNS = ("=", ":", ":=", "?=", "=>", "==", "===", "!=", "!==")
_FALLBACKS = frozenset({"??", "?:", "||", "or"})
_STRING = r"""(?<=[(, =])(["'])(?![,;:)\]])[^"']*\1"""
_ACCESSORS = r"\{ ?get;[\w ;]*\}"  # of a property in C#
_TYPE = r"""["']?\??(?::| ) ?[\w&*'\[\]<>(),.|?:; ]{1,60}?(?<![,;]) ?:?=(?![=>])"""
_OPTION_AT_END = r"""(?<![\w-])--?([A-Za-z][\w-]*)["', ]+$"""
# `if (token) return`, `password) VALUES (`, `sha1(password) ==`
_NEW_CLAUSE = r"""["'`]?[)\]}] ?(?:\(|(?!or |do |default )\w+[ (])|\) ?[=!]="""
_CALL_ON_LOOKUP = r"""["']\]?\)\."""  # field("password").fill(
_TO_FIRST_ARGUMENT = r"""\(@?["']"""
_SETTER = r"(?:[Ss]et|[Ww]ith)[A-Z_]"
_DEFAULT_BLOCK = r"""["']\) ?\{ ?["']"""  # Ruby's fetch("NAME") { "value" }
_TUPLE = r" ?[=:] ?[(\[]"
_GETTER = r"""\(\)[\w\s:&>-]{0,40}(?:\{\s*)?(?:return\s+)?["']"""
# The rest of an element with the name in an attribute, or the end of one with the name as its text.
_TO_ELEMENT_TEXT = (
    r"""(?i)(?:"(?: [\w:-]+="[^"]*")*>|:?</[\w:-]+>)(?:\s*<(?:[\w:-]*value|string|td|dd|code)>)*"""
)
_OTHER_RECORD = r"""(?i)[{,] ?["']?(?:name|key)["']? ?[:=]|\} ?,"""
_SENTENCE = r"""[\w "'`*|()-]*(?::|: ?[\w.]+:(?<! ))?[ \t"'`*|(]+"""
_LOGIN = r"""["']?[ =:]+["']?[\w.@-]+:"""  # auth user:password

_AFTER_TITLE = r"""[*:]*\s+(?:```\w*\s+)?["'`]?"""  # the name ends its line, and the value starts one
_COMMENT = r"\s(?:#|//) .*"
_ENDS_OPEN = r"""(?:[=(\[{,\\:|+?]|=>|[|>][+-]?[0-9]?|\"\"\"|'''|<<[~-]?["']?[A-Z]+["']?)$"""
_STARTS_AS_SEQUEL = r"[.+=]|[?:] |\?[?:.]|\|\||or "
_RECORD_NAME_END = r"""["'\]]*\s*(?:,|</[\w:-]+>|[:=]>?\s*[{(]?|[{(])?"""
_RECORD_VALUE = (
    r"""(?i)["'<]?[\w:-]*?(?:value|default|example|string)(?:["']?\s*[:=>]|\([0-9]+\))[\s"'\w(]{0,12}"""
)
_ENDS_RECORD = r"""(?i)[})\]]|</|- |["'<]?[\w:]*?(?:name|key|value)["']?\s*[:=>]"""

_VALUE_LABEL_AT_END = r"""(?i)(?:value|content)["']? ?[:=] ?["']$"""
_NAME_FOLLOWS = r"""(?i)["']?,? ?["']?(?:[\w:]*(?:name|key)|id)["']? ?[:=] ?["'][\w.]*"""
_VALUE_LINE = r"""(?i)[ \t]*(?:- |\{ ?)?["']?value["']? ?[:=] ?["']?"""
NAME_LINE = r"""(?i:[ \t]+["']?(?:name|key)["']? ?[:=] ?["']?[\w.]*)"""  # up to the name itself
_NAME_ON_NEXT_LINE = rf"""["']?,?\r?\n{NAME_LINE}"""
_FOR_NAME = r"""(?i)", for\w*: ?@?"|["']? ===? [\w.]*"""  # Swift's setValue(_, forKey:), or a comparison
_PIPE = r"""["']? \| [^|;&]*"""
_BEFORE_PIPE = r"""echo |printf |(?:^|= )["']$"""
_NEXT_ARGUMENT = r"""["'], [\w.]*"""
_END_COMMENT = r"""["'][,;]? +(?:#|//) ?(?:\w+ ){0,2}"""


class _Statement(NamedTuple):
    """The text between a name and a value, taken apart."""

    is_assignment: bool  # something is assigned to the name
    commas: list[int]  # for each, how many brackets deeper than the name it stands
    last: list[str]  # the words and signs after the last comma
    is_in_call: bool  # the first bracket after the name is still open

    @property
    def labels(self) -> list[str]:
        """The other names after the last comma that are given a value."""
        return [word for word, sign in pairwise(self.last) if sign in _SIGNS and word[-1].isalnum()]

    @property
    def only_wraps(self) -> bool:
        return _WRAPPERS.issuperset(words_of(" ".join(self.last)))


def tie_on_line(mention: Mention, between: str) -> Tie:
    """`between` runs from the end of the name to the start of the value."""
    if compiled(_TO_ELEMENT_TEXT).fullmatch(between) or compiled(_GETTER).fullmatch(between):
        return Tie.FIRM
    is_setter = compiled(_SETTER).match(mention.name) and compiled(_TO_FIRST_ARGUMENT).fullmatch(between)
    if is_setter or compiled(_DEFAULT_BLOCK).fullmatch(between):
        return Tie.FIRM
    if option := compiled(_OPTION_AT_END).search(between):
        return Tie.FIRM if option[1].lower() in _VALUE_LABELS else Tie.NONE
    statement = _take_apart(_without_type(between))
    if statement is None or compiled(_NEW_CLAUSE).match(between):
        return Tie.NONE
    labels = statement.labels
    if labels and _VALUE_LABELS.intersection(words_of(labels[-1])):
        return Tie.NONE if compiled(_OTHER_RECORD).search(between) else Tie.FIRM
    if names_an_identifier(" ".join(statement.last)):
        return Tie.NONE
    if statement.commas:
        return _tie_after_comma(mention, between, statement)
    if mention.is_call:
        return Tie.NONE  # its first argument is a user or an address
    if statement.is_assignment and (not labels or "?" in statement.last):
        return _tie_in_expression(statement)
    if statement.only_wraps and compiled(_CALL_ON_LOOKUP).match(between):
        return Tie.FIRM
    if statement.only_wraps or (not labels and _FALLBACKS.intersection(statement.last)):
        is_two_words = mention.name.isalpha() and not between.strip()
        return Tie.LOOSE if is_two_words else Tie.FAIR
    is_sentence = len(statement.last) <= _MOST_WORDS and compiled(_SENTENCE).fullmatch(between)
    is_login = mention.kind == "credential" and compiled(_LOGIN).fullmatch(between)
    return Tie.LOOSE if is_sentence or is_login else Tie.NONE


def _without_type(between: str) -> str:
    """`: Map<K, V> =` holds a type. `: str, other =` and ` expired user=` do not."""
    between = compiled(_ACCESSORS).sub("", between)
    found = compiled(_TYPE).match(between)
    if found is None:
        return between
    outside_brackets = compiled(r"<.*>|\[.*\]|(?<=[A-Z])\([0-9]+\)").sub("", found[0])
    if compiled(r"[,;()]").search(outside_brackets) or names_an_identifier(found[0]):
        return between
    is_type = found[0].endswith((" =", " :=")) or (found[0].startswith(":") and " " not in found[0])
    return "=" + between[found.end() :] if is_type else between


def _take_apart(between: str) -> _Statement | None:
    """None if the statement or the call that holds the name ends before the value."""
    between = compiled(_STRING).sub(lambda string: " ".join(words_of(string[0])[-1:]) or "''", between)
    depth = 0
    is_assignment = False
    has_closed = False
    commas: list[int] = []
    last: list[str] = []
    for part in compiled(_PARTS).findall(between):
        if part in (";", "&&") or (part == "," and depth < 0):
            return None
        if part == ",":
            commas.append(depth)
            last = []
            continue
        last.append(part)
        if part in ("(", "[", "{"):
            depth += 1
        elif part in (")", "]", "}"):
            depth -= 1
            has_closed = has_closed or (depth == 0 and part == ")")
        elif part in _SIGNS and depth <= 0 and not commas:
            is_assignment = True
            depth = 0
    return _Statement(is_assignment, commas, last, is_in_call=depth > 0 and not has_closed)


def _tie_after_comma(mention: Mention, between: str, statement: _Statement) -> Tie:
    if not statement.only_wraps:
        return Tie.NONE
    is_argument = statement.is_in_call and min(statement.commas) > 0
    if between.startswith("("):  # login("user", "value")
        return Tie.FIRM if is_argument else Tie.NONE
    if statement.is_assignment and is_argument:  # auth = ("user", "value"), name = lookup("other", "value")
        return Tie.FIRM if compiled(_TUPLE).match(between) else Tie.FAIR
    if statement.is_assignment:
        return Tie.NONE
    is_pair = len(statement.commas) == 1 and compiled(r"""\\?["']? ?,""").match(between)
    if not is_pair:
        return Tie.NONE
    if not between.startswith(",") or mention.name.isupper():  # set("name", "value")
        return Tie.FIRM
    return Tie.LOOSE if mention.name.isalpha() else Tie.FAIR


def _tie_in_expression(statement: _Statement) -> Tie:
    if statement.only_wraps or _FALLBACKS.intersection(statement.last):
        return Tie.FIRM
    is_sentence = len(statement.last) > 2 and set("([{?").isdisjoint(statement.last)
    return Tie.LOOSE if is_sentence else Tie.FAIR


def tie_across_lines(mention: Mention, between: str, indent: int) -> Tie:
    """`indent` is that of the name's line."""
    first, *middle, lead = between.split("\n")
    statement = compiled(_COMMENT).sub("", first).rstrip()
    if _is_one_record(statement, middle, lead, indent):
        return Tie.FIRM
    if compiled(_TO_ELEMENT_TEXT).fullmatch(between) or compiled(_GETTER).fullmatch(between):
        return Tie.FIRM
    if compiled(_AFTER_TITLE).fullmatch(between) and not compiled(_ENDS_OPEN).search(statement):
        return Tie.LOOSE
    for line in middle:
        line = compiled(_COMMENT).sub("", " " + line).strip()
        if line and not _goes_on(statement, line):
            return Tie.NONE
        statement = f"{statement} {line}".rstrip()
    if not _goes_on(statement, lead.lstrip()):
        return Tie.NONE
    return tie_on_line(mention, f"{statement} {lead.lstrip()}")


def _goes_on(statement: str, next_line: str) -> bool:
    if compiled(_ENDS_OPEN).search(statement[-24:]) or compiled(_STARTS_AS_SEQUEL).match(next_line):
        return True
    return not statement.strip("\"'") and next_line.strip("\"' ") == "-"  # an option and its value, in YAML


def _is_one_record(first: str, middle: list[str], lead: str, indent: int) -> bool:
    """`name: PASSWORD` or `variable "password" {`, and a few lines below, `value:` or `default =`."""
    middle = [line for line in middle if line.strip()]
    if len(middle) > _MOST_RECORD_LINES or not compiled(_RECORD_NAME_END).fullmatch(first):
        return False
    if any(indent_of(line) < indent for line in [*middle, lead]):
        return False
    if any(compiled(_ENDS_RECORD).match(line.strip()) for line in middle):
        return False
    return compiled(_RECORD_VALUE).fullmatch(lead.lstrip()) is not None


def tie_to_later_name(before: str, between: str) -> Tie:
    """For a value that comes first. `before` is its line up to it, and `between` runs from it to the name."""
    if "\n" in between:
        name_is_next = compiled(_NAME_ON_NEXT_LINE).fullmatch(between)
        return Tie.FIRM if name_is_next and compiled(_VALUE_LINE).fullmatch(before) else Tie.NONE
    if compiled(_NAME_FOLLOWS).fullmatch(between):
        return Tie.FIRM if compiled(_VALUE_LABEL_AT_END).search(before) else Tie.NONE
    if compiled(_FOR_NAME).fullmatch(between):
        return Tie.FAIR
    is_piped = compiled(_PIPE).fullmatch(between) and compiled(_BEFORE_PIPE).search(before)
    is_expected = compiled(_NEXT_ARGUMENT).fullmatch(between) and "assert" in before.lower()
    if is_piped or is_expected or compiled(_END_COMMENT).fullmatch(between):
        return Tie.NONE if names_an_identifier(before) else Tie.LOOSE
    return Tie.NONE


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
