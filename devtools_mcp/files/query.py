"""A caller's query and glob, compiled so that neither can stall the server."""

import importlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.needles import Group, Needles, required
from devtools_mcp.text import replace_surrogates
from devtools_mcp.workspace.globs import Rules
from devtools_mcp.workspace.hidden import fold

MATCH_SECONDS = 2.0  # for one line, where matching can backtrack
_MAX_STEPS = 5_000  # in a pattern with its counted repeats written out
_MAX_RE2_PROGRAM = 5_000  # its worst case is this many steps for each byte
_MAX_GLOBS = 256
_MASK = re.compile(r"\[REDACTED:[^\[\]\n]*\]")
# Syntax that both engines know and Python's parser does not, with a stand-in of the same shape.
_FOREIGN = re.compile(r"(\\[pP](?:\{[^}]{1,40}\}|\w)|\[:\^?[a-z]+:\])|(\\z)|(\(\?<(?=\w))|\\.", re.DOTALL)
_ESCAPE = re.compile(r"\\[pP]\{[^}]*\}|\\.|\(\?P<")


def load_re2() -> Any:
    """None on platforms that it has no wheel for."""
    try:
        return importlib.import_module("re2")
    except ImportError:
        return None


class Query:
    """Matches one line at a time, and ignores case unless the query has a capital letter."""

    def __init__(self, text: str, is_regex: bool) -> None:
        if "\n" in text or "\r" in text:
            raise _invalid("A search matches one line at a time, and the query has a line break.")
        text, re2 = replace_surrogates(text), load_re2()
        letters = _ESCAPE.sub("", text) if is_regex else text
        ignore_case = letters == letters.lower()
        groups: list[Group]
        self._anywhere = None
        if is_regex:
            groups = list(required(_parse(text)))
            if not re.search(r"\\[Az]|\(\?\w*-", text):  # these would mean the whole text, not a line
                self._anywhere = _linear(re2, "(?m)" + text, ignore_case)
            self._search = _linear(re2, text, ignore_case) or _timed(text, ignore_case)
        else:
            # An accent is one character or two. `re` is safe here: plain text has nothing to backtrack into.
            groups = [tuple({text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)})]
            self._search = re.compile(
                "|".join(map(re.escape, groups[0])), re.IGNORECASE if ignore_case else 0
            ).search
        if "redacted" in text.lower():  # the masks themselves are wanted, and no raw file holds them
            groups = []
        self.needles = Needles(
            groups, ignore_case or (is_regex and bool(re.search(r"\(\?[a-z]*i", text))), re2
        )

    def lines_to_try(self, text: str) -> Iterable[int]:
        """Among the lines of a redacted text, counted from 0, those that may match."""
        if self._anywhere and not self._anywhere(text, 0):
            return ()
        return self.needles.lines_to_try(text) if self.needles.groups else range(text.count("\n") + 1)

    def find(self, line: str, start: int = 0) -> tuple[int, int] | None:
        """Where the first match in a redacted line starts and ends."""
        match = self._search(line, start)
        if match and self.needles.in_line(_MASK.sub("\n", line)):
            return match.start(), match.end()
        return None


def _parse(pattern: str) -> Any:
    """Only parses. `re` never runs a caller's pattern, as it backtracks without limit and holds the GIL."""
    plain = _FOREIGN.sub(lambda m: r"\w" if m[1] else r"\Z" if m[2] else "(?P<" if m[3] else m[0], pattern)
    try:
        tree = importlib.import_module("re._parser").parse(plain)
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
    if isinstance(node, tuple) and len(node) == 2 and str(node[0]).endswith("_REPEAT"):
        return max(int(node[1][0]), 1) * _steps(node[1][2])
    if isinstance(node, tuple | list) or hasattr(node, "data"):
        return max(sum(map(_steps, node)), 1)
    return 0


def _linear(re2: Any, pattern: str, ignore_case: bool) -> Callable[[str, int], Any] | None:
    """None for what RE2 lacks: lookaround, backreferences, `{,n}`, and word borders beyond ASCII."""
    if not re2 or not pattern.isascii() or "{," in pattern:
        return None
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = not ignore_case, False, True
    try:
        compiled = re2.compile(pattern, options)
    except re2.error:
        return None
    return compiled.search if compiled.programsize <= _MAX_RE2_PROGRAM else None


def _timed(pattern: str, ignore_case: bool) -> Callable[[str, int], Any]:
    import regex

    try:
        compiled = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise _invalid(f"The regular expression is not valid: {getattr(error, 'msg', error)}.") from None

    def search(line: str, start: int) -> Any:
        try:
            return compiled.search(line, start, timeout=MATCH_SECONDS, concurrent=True)
        except (TimeoutError, MemoryError):
            raise DevtoolsError(
                "pattern_too_slow",
                f"The regular expression took over {MATCH_SECONDS:g} s on one line.",
                "Avoid a repeat inside a repeat, such as `(a+)+`, or narrow `path` or `glob`.",
            ) from None

    return search


def _invalid(message: str) -> DevtoolsError:
    return DevtoolsError("invalid_pattern", message, "Mend it, or search for plain text with `regex` false.")


def glob_test(glob: str, base: str) -> Callable[[str], bool]:
    """A test for a file's path, taken from the root or from `base`. `!` in front turns it around."""
    glob = fold(glob).strip().replace("\\", "/")
    negated = glob.startswith("!")
    patterns = [re.sub(r"^\./", "/", each.strip()) for each in _expand(glob.removeprefix("!"))]
    rules = Rules(re.sub(r"^(?=[#!])", r"\\", each) + "**" * each.endswith("/") for each in patterns)

    def test(path: str) -> bool:
        name = fold(path.rpartition("/")[2])
        found = rules.decide(fold(path), name, False) or (
            base and rules.decide(fold(path[len(base) :]), name, False)
        )
        return bool(found) != negated

    return test


def _expand(glob: str) -> list[str]:
    """`*.{py,js}` and `*.py,*.js` as a list."""
    waiting, done = [glob], []
    while waiting:
        each = waiting.pop()
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            waiting += [each[: braces.start()] + part + each[braces.end() :] for part in braces[1].split(",")]
        else:
            done += [each, *each.split(",")] if "," in each else [each]
        if len(waiting) + len(done) > _MAX_GLOBS:
            raise DevtoolsError(
                "invalid_pattern", f"The glob has over {_MAX_GLOBS} alternatives.", "Use fewer."
            )
    return done
