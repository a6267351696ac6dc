"""SQL text as tokens, by each engine's own lexical rules.

`dialect` is "sqlite", "postgresql" or "mysql". A string that never ends runs to the end of the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Token(NamedTuple):
    kind: str  # word, name (a quoted identifier), string, number or symbol
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """A keyword in capitals, or a symbol. Empty for a quoted or literal value."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def value(self) -> str:
        """The text without its quotes."""
        if self.kind not in ("name", "string") or self.text[0] not in "\"'`[":
            return self.text
        quote = self.text[-1]
        return self.text[1:-1].replace(quote + quote, quote)


# Letters, digits, `_`, `$` and all beyond ASCII. A range up to U+10FFFF would take 5 ms to compile.
_WORD_CHARACTER = r"[^\x00-#%-/:-@\[-^`{-\x7f]"
_NEVER_MATCHES = "(?!)"
_COMMENT_EDGE = re.compile(r"/\*|\*/")


def _quoted(quote: str, *, backslash_escapes: bool = False) -> str:
    inside = rf"[^{quote}\\]++|\\.?" if backslash_escapes else f"[^{quote}]++"
    return rf"{quote}(?:{inside}|{quote}{quote})*+(?:{quote}|\Z)"


def _lexer(*, comment: str, string: str, name: str, special: str = _NEVER_MATCHES) -> re.Pattern[str]:
    """`special` matches the start of a token that `_finish_special` has to read to its end."""
    return re.compile(
        rf"(?P<skip>[ \t\r\n\f\v]+|{comment})|(?P<special>{special})|(?P<string>{string})|(?P<name>{name})"
        r"|(?P<number>[0-9]+(?:\.[0-9]*)?(?![\w$]))"
        rf"|(?P<word>(?!\$){_WORD_CHARACTER}+)|(?P<symbol>.)",
        re.DOTALL,
    )


_LEXERS = {
    "sqlite": _lexer(
        comment=r"--[^\n]*|/\*.*?(?:\*/|\Z)",
        string=_quoted("'"),
        name="|".join([_quoted('"'), _quoted("`"), r"\[[^\]]*\]?"]),
    ),
    "postgresql": _lexer(
        comment=r"--[^\r\n]*",
        string="[eE]" + _quoted("'", backslash_escapes=True) + "|" + _quoted("'"),
        name=_quoted('"'),
        special=r"/\*|\$(?:[^\W\d]\w*)?\$",  # a comment, which can nest, or a $tag$ string
    ),
    "mysql": _lexer(
        comment=r"--(?=[\x00-\x20]|\Z)[^\n]*|#[^\n]*|/\*(?!M?!).*?\*/",
        string=_quoted("'", backslash_escapes=True) + "|" + _quoted('"', backslash_escapes=True),
        name=_quoted("`"),
        special=r"/\*M?![0-9]*|/\*.*",  # the start of an executable comment, or a comment that never ends
    ),
}


def tokens(sql: str, dialect: str) -> list[Token]:
    """Everything that the engine would run: no comments, but the inside of MySQL's `/*! ... */`."""
    return [token for token in scan(sql, dialect, 0) if token.kind != "kept comment"]


def string_content(token: Token) -> str:
    """What stands between a string's quotes, or between its $tag$ marks."""
    if not token.text.startswith("$"):
        return token.value
    tag_length = token.text.find("$", 1) + 1
    return token.text[tag_length:-tag_length]


def scan(text: str, dialect: str, position: int) -> Iterator[Token]:
    """The tokens from `position` on, and as "kept comment" each comment that the engine must still get."""
    match = _LEXERS[dialect].match
    while found := match(text, position):
        kind = str(found.lastgroup)
        start, position = found.span()
        if kind == "special":
            kind, position = _finish_special(text, dialect, found[0], position)
        if kind != "skip":
            yield Token(kind, text[start:position], start)


def _finish_special(text: str, dialect: str, opener: str, position: int) -> tuple[str, int]:
    """The kind and the end of a token that a regular expression cannot match."""
    if dialect == "mysql":
        return "kept comment", position
    if opener != "/*":  # a $tag$ string ends at the same tag
        closer = text.find(opener, position)
        end = len(text) if closer < 0 else closer + len(opener)
        return "string", end
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        if edge[0] == "/*":
            depth += 1
        else:
            depth -= 1
        if depth == 0:
            return "skip", edge.end()
    return "kept comment", len(text)  # it never ends, and the engine will say so
