"""Edits TOML a statement at a time.

tomlkit rewrites only the statement that changes: given the whole file, it deletes a table together
with the comments above the next one.
"""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tomlkit

from devtools_mcp.editors.files.document import ABSENT, CannotEdit, Keys, is_under, lookup, nested, newline_of
from devtools_mcp.text import parse_toml

_KEY = re.compile(r"""(?:[^="']|"(?:[^"\\]|\\.)*"|'[^']*')+""")
# A string of any of the four kinds, a comment, a bracket or a line end.
_PIECE = re.compile(
    r'''"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\n]*|[][{}\n]''', re.DOTALL
)


@dataclass
class _Statement:
    text: str
    table: Keys  # of the header above it, or its own if it is one
    keys: Keys | None = None  # in full; None for a comment or a blank line
    is_header: bool = False


class TomlText:
    def __init__(self, text: str) -> None:
        self._newline = newline_of(text)
        self._lacks_final_newline = bool(text) and not text.endswith("\n")
        self._load(text + self._newline if self._lacks_final_newline else text)

    @property
    def text(self) -> str:
        text = "".join(statement.text for statement in self._statements)
        return text.removesuffix("\n").removesuffix("\r") if self._lacks_final_newline else text

    @property
    def data(self) -> dict[str, Any]:
        return self._data

    def put(self, keys: Keys, value: Any) -> None:
        def assign(table: Any, rest: Keys) -> None:
            while len(rest) > 1 and rest[0] in table:
                table, rest = table[rest[0]], rest[1:]
            table[rest[0]] = _inline(nested(rest[1:], value))

        if self._rewrite(keys, assign):
            return
        parent = keys[:-1]
        # A table that dotted keys have opened cannot get a header of its own, so join them if possible.
        neighbours = [statement for statement in self._statements if _can_hold(statement, parent)]
        if neighbours:
            last = max(reversed(neighbours), key=lambda statement: len(statement.table))
            last.text += self._line(keys[len(last.table) :], value)
        elif not parent:
            self._statements.insert(0, _Statement(self._line(keys, value), ()))
        else:
            gap = self._newline if self._statements else ""
            header = f"{gap}[{_dotted(parent)}]{self._newline}"
            self._statements.append(_Statement(header + self._line(keys[-1:], value), ()))
        self._reload()

    def delete(self, keys: Keys) -> None:
        inside = [index for index, each in enumerate(self._statements) if is_under(each.keys or (), keys)]
        if not inside:  # it is part of an inline table
            self._rewrite(keys, lambda table, rest: _descend(table, rest[:-1]).pop(rest[-1]))
            return
        for index in inside:
            statement = self._statements[index]
            statement.text = ""
            if statement.is_header and index > 0 and self._statements[index - 1].text == self._newline:
                self._statements[index - 1].text = ""  # the blank line above the header
        self._reload()

    def append(self, keys: Keys, value: Any) -> None:
        if lookup(self._data, *keys) is ABSENT:
            self.put(keys, [value])
        else:
            self._rewrite(keys, lambda table, rest: _descend(table, rest).append(value))

    def drop(self, keys: Keys, index: int) -> None:
        self._rewrite(keys, lambda table, rest: _descend(table, rest).pop(index))

    def blank(self, keys: Keys) -> str | None:
        return "" if lookup(self._data, *keys) in ({}, []) else None

    def set_blank(self, keys: Keys, space: str) -> None:
        """An empty table needs no tidying."""

    def _rewrite(self, keys: Keys, change: Callable[[Any, Keys], object]) -> bool:
        """Change the one statement that holds `keys`, if there is one."""
        for statement in self._statements:
            if statement.keys and not statement.is_header and is_under(keys, statement.keys):
                parsed = tomlkit.parse(statement.text)
                change(parsed, keys[len(statement.table) :])
                statement.text = re.sub(r"\r?\n", self._newline, tomlkit.dumps(parsed))
                self._reload()
                return True
        return False

    def _line(self, keys: Keys, value: Any) -> str:
        return f"{_dotted(keys)} = {_inline(value).as_string()}{self._newline}"

    def _reload(self) -> None:
        self._load("".join(statement.text for statement in self._statements))

    def _load(self, text: str) -> None:
        try:
            self._data = parse_toml(text)
        except ValueError as error:
            line = re.search(r"line \d+", str(error))
            raise CannotEdit("it is not valid TOML" + (f" ({line[0]})" if line else "")) from None
        self._statements: list[_Statement] = []
        table: Keys = ()
        for source in _split(text):
            start = source.lstrip()[:1]
            if start == "[":
                table = _keys_of(source)
                self._statements.append(_Statement(source, table, table, is_header=True))
            elif start not in ("", "#") and (key := _KEY.match(source)):
                self._statements.append(_Statement(source, table, table + _keys_of(f"{key[0]}= 0")))
            else:
                self._statements.append(_Statement(source, table))


def _can_hold(statement: _Statement, table: Keys) -> bool:
    """Whether a key of `table` can be written right after this statement."""
    if statement.keys is None or not is_under(table, statement.table):
        return False
    if statement.table == table:
        return True
    # Under a header further up, the statement must open the way to `table` with a dotted key.
    depth = len(statement.table)
    return is_under(statement.keys, table[: depth + 1])


def _split(text: str) -> list[str]:
    """Valid TOML, cut after each line end that is outside strings and brackets."""
    pieces = []
    start = depth = 0
    for found in _PIECE.finditer(text):
        if found[0] in ("[", "{"):
            depth += 1
        elif found[0] in ("]", "}"):
            depth -= 1
        elif found[0] == "\n" and depth == 0:
            pieces.append(text[start : found.end()])
            start = found.end()
    return pieces


def _keys_of(source: str) -> Keys:
    """The parts of the key in a header, or in one `key = value`."""
    keys: list[str] = []
    data: Any = tomllib.loads(source)
    while isinstance(data, dict) and data:
        key, data = next(iter(data.items()))
        keys.append(key)
    return tuple(keys)


def _dotted(keys: Keys) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in keys)


def _descend(table: Any, keys: Keys) -> Any:
    for key in keys:
        table = table[key]
    return table


def _inline(value: Any) -> Any:
    """As a tomlkit item that takes one line."""
    if not isinstance(value, dict):
        return tomlkit.item(value)
    body = ", ".join(f"{_dotted((key,))} = {_inline(item).as_string()}" for key, item in value.items())
    return tomlkit.value(f"{{ {body} }}" if body else "{}")
