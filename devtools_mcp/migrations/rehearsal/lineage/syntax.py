"""A statement as a list of words, in which each pair of parentheses is one word that holds others."""

from collections.abc import Collection
from dataclasses import dataclass, field

from devtools_mcp.databases.lexer import scan

_MAX_DEPTH = 50  # of parentheses; what lies deeper is left out


@dataclass(frozen=True)
class Word:
    kind: str  # that of a Token, or "group"
    key: str = ""  # a keyword in capitals, or a symbol
    value: str = ""  # without its quotes
    inner: list["Word"] = field(default_factory=list)

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "name")

    @property
    def is_group(self) -> bool:
        return self.kind == "group"

    @property
    def is_query(self) -> bool:
        """Whether it is a query in parentheses."""
        if not self.inner:
            return False
        return self.inner[0].key in ("SELECT", "WITH", "TABLE") or self.inner[0].is_query


Words = list[Word]
NOTHING = Word("end")


def parse(sql: str, dialect: str) -> Words:
    """The rows of an INSERT ... VALUES are left out, as they can be megabytes and hold no column."""
    open_groups: list[Words] = [[]]
    for token in scan(sql, dialect, 0):
        if token.key == "(":
            open_groups.append([])
        elif token.key == ")" and len(open_groups) > 1:
            inner = open_groups.pop()
            open_groups[-1].append(Word("group", inner=inner if len(open_groups) < _MAX_DEPTH else []))
        elif token.kind != "kept comment":
            open_groups[-1].append(Word(token.kind, token.key, token.value))
        if token.key == "VALUES" and len(open_groups) == 1 and _starts_rows(open_groups[0]):
            break
    return open_groups[0]


def _starts_rows(words: Words) -> bool:
    return words[0].key in ("INSERT", "REPLACE") and not has(words, {"SELECT"})


def has(words: Words, keys: Collection[str]) -> bool:
    return any(word.key in keys for word in words)


def split_at(words: Words, keys: Collection[str]) -> list[Words]:
    parts: list[Words] = [[]]
    for word in words:
        if word.key in keys:
            parts.append([])
        else:
            parts[-1].append(word)
    return [part for part in parts if part]


class Reader:
    """Reads words from left to right. Past the end there is only NOTHING."""

    def __init__(self, words: Words) -> None:
        self._words = words
        self._position = 0

    def peek(self, ahead: int = 0) -> Word:
        position = self._position + ahead
        return self._words[position] if position < len(self._words) else NOTHING

    def next(self) -> Word:
        word = self.peek()
        self._position += 1
        return word

    def take(self, *keys: str) -> bool:
        """Read these keywords, if they come next in this order."""
        if any(self.peek(ahead).key != key for ahead, key in enumerate(keys)):
            return False
        self._position += len(keys)
        return True

    def skip(self, *keys: str) -> None:
        """Read on for as long as one of these keywords comes."""
        while self.peek().key in keys:
            self._position += 1

    def group(self) -> Words:
        """The inside of the parentheses that come next, unless they hold a query."""
        word = self.peek()
        return self.next().inner if word.is_group and not word.is_query else []

    def dotted_name(self) -> Words:
        parts = [self.next()]
        while self.take("."):
            parts.append(self.next())
        return parts

    def until(self, keys: Collection[str]) -> Words:
        """All before the first of these keywords."""
        words = []
        while self.peek() is not NOTHING and self.peek().key not in keys:
            words.append(self.next())
        return words

    def rest(self) -> Words:
        return self.until(())
