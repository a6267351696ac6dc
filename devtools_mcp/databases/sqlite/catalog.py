"""The schema of a SQLite database."""

import contextlib
from itertools import groupby
from typing import Any, NamedTuple

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.lexer import Token, tokens
from devtools_mcp.databases.schema import Column, Rule, Schema, Table

_TABLE_KINDS = ("table", "view")
# A virtual table `notes` keeps its data in shadow tables such as `notes_content`.
_FULL_TEXT_SUFFIXES = ("data", "idx", "content", "docsize", "config", "segments", "segdir", "stat")
_SHADOW_SUFFIXES = (*_FULL_TEXT_SUFFIXES, "node", "parent", "rowid")
# Values of `hidden` in PRAGMA table_xinfo.
_INTERNAL_COLUMN = 1
_GENERATED_COLUMN = (2, 3)


class _Clause(NamedTuple):
    """A keyword and its parentheses within CREATE TABLE, such as `CHECK (price > 0)`. No pragma has these."""

    item: int  # which column or table constraint it belongs to, from 0
    keyword: str
    text: str


def read_schema(connection: Connection) -> Schema:
    entries = connection.rows(
        "SELECT type, name, tbl_name, sql FROM sqlite_master"
        " WHERE sql IS NOT NULL AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name"
    )
    tables = {}
    for kind, name, _, sql in entries:
        if kind in _TABLE_KINDS:
            tables[name] = _read_table(connection, kind, name, sql)

    # A trigger may spell its table's name in another case.
    by_lower_name = {name.lower(): table for name, table in tables.items()}
    for kind, name, owner, sql in entries:
        if kind not in _TABLE_KINDS and owner.lower() in by_lower_name:
            definition = _index_definition(sql) if kind == "index" else _one_line(sql)
            by_lower_name[owner.lower()].rules.append(Rule(kind, name, definition))

    for table in tables.values():
        owner, _, suffix = table.name.rpartition("_")
        if suffix in _SHADOW_SUFFIXES and owner in tables and tables[owner].kind == "virtual table":
            table.kind = "shadow table"
            table.parent = owner
    return Schema(tables)


def _read_table(connection: Connection, kind: str, name: str, sql: str) -> Table:
    words = tokens(sql, "sqlite")
    if words[1].key == "VIRTUAL":
        kind = "virtual table"
    table = Table("main", name, label=name, kind=kind)
    clauses = _clauses(sql, words) if kind == "table" else []
    # A view over a dropped table, or a virtual table whose module is missing, has no columns.
    with contextlib.suppress(SqlError):
        _add_columns(connection, table, clauses)

    if kind == "table":
        table.rules = _unique_constraints(connection, name) + _foreign_keys(connection, name)
        for clause in clauses:
            if clause.keyword == "CHECK":
                table.rules.append(Rule("constraint", "", f"CHECK {clause.text}"))
    else:
        start = next((word.end for word in words if word.key in ("AS", "USING")), 0)
        table.definition = sql[start:].strip()
    return table


def _pragma(connection: Connection, pragma: str, name: str) -> list[tuple[Any, ...]]:
    return connection.rows(f"PRAGMA main.{pragma}({connection.quote(name)})")


def _add_columns(connection: Connection, table: Table, clauses: list[_Clause]) -> None:
    key_columns = []
    rows = _pragma(connection, "table_xinfo", table.name)
    for index, name, declared_type, not_null, default, position_in_key, hidden in rows:
        if position_in_key:
            key_columns.append((position_in_key, name))
        if hidden == _INTERNAL_COLUMN:
            continue
        generated = hidden in _GENERATED_COLUMN
        if generated:
            default = _generating_expression(clauses, index)
        nullable = not (not_null or position_in_key)
        table.columns.append(Column(name, declared_type.lower(), nullable, default, generated))
    table.key = [name for _, name in sorted(key_columns)]


def _generating_expression(clauses: list[_Clause], column_index: int) -> str | None:
    for clause in clauses:
        if clause.item == column_index and clause.keyword == "AS":
            return clause.text
    return None


def _unique_constraints(connection: Connection, table: str) -> list[Rule]:
    rules = []
    for _, index, _, origin, _ in _pragma(connection, "index_list", table):
        if origin == "u":  # made by a UNIQUE constraint, not by CREATE INDEX or the primary key
            columns = [name for _, _, name in _pragma(connection, "index_info", index)]
            rules.append(Rule("constraint", "", f"UNIQUE ({', '.join(columns)})"))
    return rules


def _foreign_keys(connection: Connection, table: str) -> list[Rule]:
    rules = []
    # There is a row for each column of a key: id, position, parent, column, parent's column, actions.
    for _, group in groupby(_pragma(connection, "foreign_key_list", table), lambda row: row[0]):
        rows = list(group)
        _, _, parent, _, _, on_update, on_delete, _ = rows[0]
        columns = ", ".join(row[3] for row in rows if row[3])
        parent_columns = ", ".join(row[4] for row in rows if row[4])
        text = f"FOREIGN KEY ({columns}) REFERENCES {parent}"
        if parent_columns:
            text += f"({parent_columns})"
        if on_update != "NO ACTION":
            text += f" ON UPDATE {on_update}"
        if on_delete != "NO ACTION":
            text += f" ON DELETE {on_delete}"
        rules.append(Rule("constraint", "", text, references=parent))
    return rules


def _clauses(sql: str, words: list[Token]) -> list[_Clause]:
    clauses = []
    depth = 0  # 1 in the table's list of columns, 2 in a clause
    item = 0
    opened_at = 0
    for at, word in enumerate(words):
        if word.key == "(":
            depth += 1
            if depth == 2:
                opened_at = at
        elif word.key == ")":
            depth -= 1
            if depth == 1:
                keyword = words[opened_at - 1].key
                text = sql[words[opened_at].start : word.end]
                clauses.append(_Clause(item, keyword, _one_line(text)))
        elif word.key == "," and depth == 1:
            item += 1
    return clauses


def _index_definition(sql: str) -> str:
    words = tokens(sql, "sqlite")
    start = next(word.start for word in words if word.key == "(")
    unique = "UNIQUE " if words[1].key == "UNIQUE" else ""
    return unique + _one_line(sql[start:])


def _one_line(sql: str) -> str:
    return " ".join(sql.split())
