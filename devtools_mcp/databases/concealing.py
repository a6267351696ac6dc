"""Takes the values of rows out of a database's error messages."""

import re

MARK = "[hidden]"

_WORD = re.compile(r"\w+")
_QUOTATION = re.compile(r"""(?<!\w)(?:"([^"]*)"|'([^']*)'|`([^`]*)`)(?!\w)""")
_FIRST_QUOTE_TO_LAST = re.compile(r"""(?<!\w)["'`](?:.*["'`](?!\w)|.*)""", re.DOTALL)
_STRAY_QUOTE = re.compile(r"""(?<!\w)["'`]|["'`](?!\w)""")
_NUMBER = re.compile(r"(?<![\w(])\d{2,}")
# MySQL ends a message with the key or column that it is about.
_MYSQL_ENDING = re.compile(r" for (?:key|column) (['`][\w.`]+['`])(?: at row \d+)?$")
# PostgreSQL and SQLAlchemy print rows and parameters after these labels, over any number of lines.
_ROW_SECTION = re.compile(r"(?im)^(\W*(?:DETAIL|CONTEXT|parameters):).*(?:\n(?![A-Z]{4,}:|\[|\(Back|$).*)*")
_FAILING_ROW = re.compile(r"(?s)(Failing row contains) \(.*?\)\.(?=\s|$)")


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def conceal_failing_row(text: str) -> str:
    """PostgreSQL prints the whole row that broke a constraint, secret columns included."""
    return _FAILING_ROW.sub(rf"\1 {MARK}.", text)


def conceal_values(text: str, harmless: set[str]) -> str:
    """Hide each quotation and number, unless it is made of `harmless` words, which are case-folded."""
    lines = []
    for line in _ROW_SECTION.sub(rf"\1 {MARK}", text).split("\n"):
        is_traceback_frame = line.startswith("  ")
        lines.append(line if is_traceback_frame else _conceal_line(line, harmless))
    return "\n".join(lines)


def _conceal_line(line: str, harmless: set[str]) -> str:
    def is_harmless(text: str) -> bool:
        return words_in(text.casefold()) <= harmless

    def drop_if_harmless(quotation: re.Match[str]) -> str:
        return "" if is_harmless(quotation[0]) else quotation[0]

    def hide_unless_harmless(number: re.Match[str]) -> str:
        return number[0] if is_harmless(number[0]) else MARK

    found = _MYSQL_ENDING.search(line)
    ending = found[0] if found and is_harmless(found[1]) else ""
    line = line.removesuffix(ending)

    # Engines do not escape a quote inside a value, so there is no telling where an unknown value ends.
    # If there is one, everything from the first quote to the last is hidden.
    unexplained = _QUOTATION.sub(drop_if_harmless, line)
    if _STRAY_QUOTE.search(unexplained):
        line = _FIRST_QUOTE_TO_LAST.sub(MARK, line)
    return _NUMBER.sub(hide_unless_harmless, line) + ending
