"""A caller's query, compiled so that it cannot stall the server."""

import contextlib
import functools
import importlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.needles import Group, Needles, required_groups
from devtools_mcp.text import replace_surrogates

MATCH_SECONDS = 2.0  # for one line
_WHOLE_TEXT_SECONDS = 0.05  # for the shortcut that tries many lines at once
_MAX_STEPS = 5_000  # in a pattern with its counted repeats written out
_MASK = re.compile(r"\[REDACTED:[^\[\]\n]*\]")
# Syntax that the `regex` module knows and Python's parser does not. The last choice passes over any escape.
_NOT_IN_RE = re.compile(
    r"(?P<set>\\[pP](?:\{[^}]{1,40}\}|\w)|\[:\^?[a-z]+:\])|(?P<end>\\z)|(?P<group>\(\?<(?=\w))|\\.", re.DOTALL
)
_STAND_INS = {"set": r"\w", "end": r"\Z", "group": "(?P<"}
# Capitals in these are syntax, and do not make a query case-sensitive.
_SYNTAX_WITH_LETTERS = re.compile(r"\\[pP]\{[^}]*\}|\\.|\(\?P<")
_IGNORE_CASE_FLAG = re.compile(r"\(\?[a-z]*i")
# With any of these, a pattern may match a line and still not match a text that holds that line:
# the text's own ends, any `(?` but a plain group or `(?i)`, and repeats that never give back.
_DEPENDS_ON_NEIGHBOURS = re.compile(r"\\[AZzB]|\(\?(?!:|i[:)]|P?<\w)|[*+?}]\+")


class Query:
    """Matches one line at a time, and ignores case unless the query has a capital letter."""

    def __init__(self, text: str, is_regex: bool) -> None:
        if "\n" in text or "\r" in text:
            raise _invalid("A search matches one line at a time, and the query has a line break.")
        text = replace_surrogates(text)
        letters = _SYNTAX_WITH_LETTERS.sub("", text) if is_regex else text
        ignore_case = letters == letters.lower()
        self._whole_text_pattern = None
        self._search: Callable[[str, int], Any]
        groups: list[Group]
        if is_regex:
            groups = list(required_groups(_parse(text)))
            self._search = functools.partial(_search_in_time, _compile(text, ignore_case))
            if not groups and not _DEPENDS_ON_NEIGHBOURS.search(text):
                self._whole_text_pattern = _compile("(?m)" + text, ignore_case)
            ignore_case = ignore_case or bool(_IGNORE_CASE_FLAG.search(text))
        else:
            # An accented letter can be stored as one character or as two.
            forms = {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
            groups = [tuple(forms)]
            # `re` is safe here: plain text has nothing to backtrack into.
            pattern = "|".join(re.escape(form) for form in forms)
            self._search = re.compile(pattern, re.IGNORECASE if ignore_case else 0).search
        if "redacted" in text.lower():  # the masks themselves are wanted, and no raw file holds them
            groups = []
        self.needles = Needles(groups, ignore_case)

    def lines_to_try(self, text: str) -> Iterable[int]:
        """Among the lines of a redacted text, counted from 0, those that may match."""
        if self.needles.groups:
            return self.needles.lines_to_try(text)
        if self._whole_text_pattern:
            with contextlib.suppress(TimeoutError, MemoryError):
                if not self._whole_text_pattern.search(text, timeout=_WHOLE_TEXT_SECONDS, concurrent=True):
                    return ()
        return range(text.count("\n") + 1)

    def find(self, line: str, start: int = 0) -> tuple[int, int] | None:
        """Where the first match in a redacted line starts and ends."""
        match = self._search(line, start)
        if match and self.needles.in_line(_MASK.sub("\n", line)):
            return match.start(), match.end()
        return None


def _parse(pattern: str) -> Any:
    """Only parses. `re` never runs a caller's pattern, as it backtracks without limit and holds the GIL."""
    for_re = _NOT_IN_RE.sub(lambda match: _STAND_INS.get(match.lastgroup or "", match[0]), pattern)
    try:
        tree = importlib.import_module("re._parser").parse(for_re)
        steps = _steps(tree)
    except (re.error, OverflowError, ValueError) as error:
        raise _invalid(f"The regular expression is not valid: {getattr(error, 'msg', error)}.") from None
    except RecursionError:
        raise _invalid("The regular expression is nested too deeply.") from None
    if steps > _MAX_STEPS:
        raise _invalid(
            f"The regular expression repeats too much: written out, it has over {_MAX_STEPS:,} steps."
        )
    return tree


def _steps(node: Any) -> int:
    """The size of a parsed pattern, with its counted repeats written out."""
    if isinstance(node, tuple) and len(node) == 2 and str(node[0]).endswith("_REPEAT"):
        fewest, _most, repeated = node[1]
        return max(int(fewest), 1) * _steps(repeated)
    if isinstance(node, tuple | list) or hasattr(node, "data"):
        return max(sum(_steps(child) for child in node), 1)
    return 0


def _compile(pattern: str, ignore_case: bool) -> Any:
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise _invalid(f"The regular expression is not valid: {getattr(error, 'msg', error)}.") from None


def _search_in_time(pattern: Any, line: str, start: int) -> Any:
    try:
        return pattern.search(line, start, timeout=MATCH_SECONDS, concurrent=True)
    except (TimeoutError, MemoryError):
        raise DevtoolsError(
            "pattern_too_slow",
            f"The regular expression took over {MATCH_SECONDS:g} s on one line.",
            "Avoid a repeat inside a repeat, such as `(a+)+`, or narrow `path` or `glob`.",
        ) from None


def _invalid(message: str) -> DevtoolsError:
    return DevtoolsError("invalid_pattern", message, "Mend it, or search for plain text with `regex` false.")
