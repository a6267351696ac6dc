"""An agent's query on PostgreSQL: one statement in a read-only transaction that is never committed."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.lexer import tokens
from devtools_mcp.databases.postgresql.connection import PostgresqlConnection
from devtools_mcp.databases.values import FETCHED_CHARACTERS, QueryRows, Value, exact

_FROM_TEXT: dict[int, Callable[[str], object]] = {  # by the type's oid; every other type stays text
    16: lambda text: text == "t",  # boolean
    17: lambda text: "0" + text[1:],  # bytea: \xff becomes 0xff
    20: int,  # bigint
    21: int,  # smallint
    23: int,  # integer
    26: int,  # oid
    700: float,  # real
    701: float,  # double precision
}
_SESSION_SETTINGS = (
    "SET LOCAL standard_conforming_strings = on; SET LOCAL bytea_output = hex;"
    " SET LOCAL extra_float_digits = 1; SET LOCAL DateStyle = ISO"
)
_CURSOR_PREFIX = 'DECLARE "shape" CURSOR FOR '  # what psycopg puts before the query

_RIGHTS = """
SELECT bool_or(r.rolsuper), bool_or(r.rolcreaterole OR r.rolcreatedb),
       bool_or(r.rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')),
       bool_or(EXISTS (
           SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
           WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
           AND (has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE')
                OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE')))),
       bool_or(has_database_privilege(r.oid, current_database(), 'CREATE'))
FROM pg_roles r WHERE pg_has_role(r.oid, 'MEMBER')"""
# One for each column of _RIGHTS after the first.
_RIGHTS_IN_WORDS = (
    "can create roles or databases",
    "can reach the server's files",
    "can write",
    "can create schemas",
)


@contextlib.contextmanager
def select(
    connection: Connection, sql: str, params: Sequence[Value], limit: int, hiding: Hiding
) -> Iterator[QueryRows]:
    import psycopg

    assert isinstance(connection, PostgresqlConnection)
    connection.begin()
    connection.execute(_SESSION_SETTINGS)
    cursor = psycopg.RawCursor(connection.raw)
    sql, params = connection.to_wire(sql), connection.to_wire(params)
    if tokens(sql, "postgresql")[0].key in ("EXPLAIN", "SHOW"):  # these cannot be a subquery
        with connection.translated():
            # Asking for binary forces the extended protocol, in which the server takes one statement only.
            cursor.execute(sql, params, binary=True)
            rows = [_from_binary(map(connection.from_wire, row)) for row in cursor]
        yield QueryRows([column.name for column in cursor.description or ()], iter(rows))
        return

    names, types = _describe_columns(connection, sql, params)
    stream = cursor.stream(_as_text_query(sql, len(names), limit), params)
    with connection.translated(), contextlib.closing(stream):  # type: ignore[type-var]
        yield QueryRows(names, (_from_text(map(connection.from_wire, row), types) for row in stream))


def excess_rights(connection: Connection) -> list[str]:
    is_superuser, *rights = connection.rows(_RIGHTS)[0]
    if is_superuser:
        return ["is a superuser"]
    return [words for words, granted in zip(_RIGHTS_IN_WORDS, rights, strict=True) if granted]


def _describe_columns(
    connection: PostgresqlConnection, sql: str, params: Sequence[Value]
) -> tuple[list[str], list[int]]:
    """The result's column names and type oids.

    Declaring a cursor also makes the server check that `sql` is a single statement that only reads.
    """
    import psycopg

    try:
        with connection.translated(), psycopg.RawServerCursor(connection.raw, "shape") as cursor:
            cursor.execute(sql, params)
            columns = cursor.description or []
            names = [connection.from_wire(column.name) for column in columns]
            return names, [column.type_code for column in columns]
    except SqlError as error:
        error.position = max(error.position - len(_CURSOR_PREFIX), 0) if error.position else None
        raise


def _as_text_query(sql: str, column_count: int, limit: int) -> str:
    """Wrap a query so that the server sends each cell as text, cut to size.

    A huge cell then never arrives, and no number or date is rounded by the driver.
    """
    names = [f"c{index}" for index in range(column_count)]
    cells = [
        f"CASE num_nulls({name}) WHEN 0 THEN left(format('%s', {name}), {FETCHED_CHARACTERS}) END"
        for name in names
    ]
    renamed = f"({', '.join(names)})" if names else ""
    return f"SELECT {', '.join(cells)} FROM (SELECT * FROM (\n{sql}\n) q{renamed} LIMIT {limit}) q"


def _from_text(row: Iterable[Any], types: list[int]) -> list[Value]:
    values = []
    for text, oid in zip(row, types, strict=True):
        convert = _FROM_TEXT.get(oid, str)
        values.append(None if text is None else exact(convert(text)))
    return values


def _from_binary(row: Iterable[Any]) -> list[Value]:
    values = []
    for value in row:
        if isinstance(value, list):  # the plan of EXPLAIN (FORMAT JSON)
            value = json.dumps(value)
        values.append(exact(value))
    return values
