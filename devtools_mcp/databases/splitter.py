"""Splits a SQL script into statements, as each engine's own client does.

`dialect` is "sqlite", "postgresql" or "mysql". Text that an engine would reject, such as a string
that never ends, becomes part of the last statement, so that the engine gives the error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from devtools_mcp.databases.lexer import Token, scan, tokens

__all__ = ["Statement", "split", "tokens"]

_END_OF_COPY_DATA = re.compile(r"^\\\.[ \t]*\r?$", re.MULTILINE)
_DELIMITER_COMMAND = re.compile(r"delimiter[ \t]+(\S+)[^\n]*", re.IGNORECASE)

# What MySQL can CREATE or ALTER: routines have a body of statements, and the others do not.
_ROUTINES = {"TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"}
_OTHER_OBJECTS = {"TABLE", "VIEW", "INDEX", "DATABASE", "SCHEMA", "SEQUENCE", "USER", "ROLE"}
_BLOCKS = {"IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}
_BEFORE_A_STATEMENT = {";", ":", "ROW", "BEGIN", "ATOMIC", "THEN", "ELSE", "DO", "LOOP", "REPEAT"}
_BEFORE_A_COLUMN = {",", "SELECT", "SET", "WHERE", "AND", "OR", "BY", "=", "DECLARE"}


@dataclass(frozen=True)
class Statement:
    sql: str  # from its first token, without the closing delimiter
    line: int
    comments: str = ""  # what stands between the previous statement and this one
    data: str | None = None  # the rows that follow `COPY ... FROM STDIN`


def split(text: str, dialect: str) -> list[Statement]:
    """The statements of a script. A psql command is one too, and starts with a backslash."""
    statements = []
    delimiter = ";"
    position = 0
    line = 1
    counted_to = 0  # `line` is the line of this position
    while first := next(scan(text, dialect, position), None):
        start = first.start
        if dialect == "mysql" and (command := _DELIMITER_COMMAND.match(text, start)):
            delimiter = command[1]
            position = command.end()
            continue

        end, next_position = _statement_end(text, dialect, first, delimiter)
        sql = text[start:end].rstrip()
        data = None
        if dialect == "postgresql" and first.key == "COPY" and _reads_stdin(sql):
            data, next_position = _copy_data(text, next_position)
        if sql:
            line += text.count("\n", counted_to, start)
            counted_to = start
            comments = text[position:start].lstrip()
            statements.append(Statement(sql, line, comments, data))
        position = next_position
    return statements


def _statement_end(text: str, dialect: str, first: Token, delimiter: str) -> tuple[int, int]:
    """Where the statement that starts with `first` ends: before its delimiter, and after it."""
    if dialect == "postgresql" and first.text == "\\":
        end = _line_end(text, first.start)
        return end, end
    if delimiter == ";":
        end = _END_FINDERS[dialect](scan(text, dialect, first.start), len(text))
    else:
        end = _custom_end(text, first.start, delimiter)
    return end, end + len(delimiter)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _reads_stdin(sql: str) -> bool:
    keys = [token.key for token in tokens(sql, "postgresql")]
    return ("FROM", "STDIN") in pairwise(keys)


def _copy_data(text: str, position: int) -> tuple[str, int]:
    """The rows that start on the line after `position`, and where the script goes on after them."""
    start = _line_end(text, position) + 1
    terminator = _END_OF_COPY_DATA.search(text, start)
    if terminator is None:
        return text[start:], len(text)
    return text[start : terminator.start()], terminator.end()


def _custom_end(text: str, start: int, delimiter: str) -> int:
    """As in the mysql client, the delimiter counts even inside a word: `END$$`."""
    for token in scan(text, "mysql", start):
        if token.kind in ("string", "name"):
            continue
        # It has to start in this token, but may reach past it.
        end = text.find(delimiter, token.start, token.end + len(delimiter) - 1)
        if end >= 0:
            return end
    return len(text)


def _sqlite_end(stream: Iterator[Token], text_end: int) -> int:
    """A trigger ends at `; END ;`, as in sqlite3_complete()."""
    first_two: list[str] = []
    last_two = ("", "")
    for token in stream:
        key = token.key
        if len(first_two) < 2 and key not in ("EXPLAIN", "TEMP", "TEMPORARY"):
            first_two.append(key)
        if key == ";" and (first_two != ["CREATE", "TRIGGER"] or last_two == (";", "END")):
            return token.start
        last_two = (last_two[1], key)
    return text_end


def _postgresql_end(stream: Iterator[Token], text_end: int) -> int:
    """A `;` does not end a CREATE inside a rule's parentheses, or inside a `BEGIN ATOMIC` body."""
    parentheses = 0
    blocks = 0
    first = None
    previous = ""
    for token in stream:
        key = token.key
        if first is None:
            first = key
        in_rule_body = parentheses > 0 and first == "CREATE"
        if key == ";" and not blocks and not in_rule_body:
            return token.start

        if key == "(":
            parentheses += 1
        elif key == ")":
            parentheses -= 1
        elif key == "ATOMIC" and previous == "BEGIN" and first == "CREATE":
            blocks += 1
        elif blocks and previous not in (".", "AS"):  # after those, `case` and `end` are names
            if key == "CASE":
                blocks += 1
            elif key == "END":
                blocks -= 1
        previous = key
    return text_end


def _mysql_end(stream: Iterator[Token], text_end: int) -> int:
    """Without DELIMITER, a compound statement ends where its blocks close, as the server reads it."""
    is_compound: bool | None = None  # None until a token decides it
    blocks: list[str] = []
    parentheses = 0
    first = None
    previous = ";"
    for token in stream:
        key = token.key
        if key == ";" and not blocks:
            return token.start

        if first is None:
            first = key
            if key not in ("CREATE", "ALTER", "BEGIN"):
                is_compound = key in _BLOCKS
        elif is_compound is None and first == "BEGIN":
            is_compound = key == "NOT"  # BEGIN NOT ATOMIC is a block; any other BEGIN is a transaction
            if is_compound:
                blocks.append("BEGIN")
        elif is_compound is None and (key in _ROUTINES or key in _OTHER_OBJECTS):
            is_compound = key in _ROUTINES

        if key == "(":
            parentheses += 1
        elif key == ")":
            parentheses -= 1
        if is_compound and not parentheses and previous not in (".", "@", "END"):
            _follow_blocks(blocks, previous, key)
        previous = key
    return text_end


def _follow_blocks(blocks: list[str], previous: str, key: str) -> None:
    """Open or close a block of a MySQL routine, if `key` does. `begin` and `end` are also legal names."""
    innermost = blocks[-1] if blocks else ""
    starts_statement = previous in _BEFORE_A_STATEMENT and innermost != "expression"
    if key == "END":
        follows_expression = innermost in ("expression", "REPEAT")
        if blocks and (follows_expression or previous in (";", "BEGIN", "ATOMIC")):
            blocks.pop()
    elif key == "BEGIN":
        if previous not in _BEFORE_A_COLUMN:
            blocks.append(key)
    elif key in _BLOCKS and starts_statement:
        blocks.append(key)
    elif key == "CASE":
        blocks.append("expression")


_END_FINDERS = {"sqlite": _sqlite_end, "postgresql": _postgresql_end, "mysql": _mysql_end}
