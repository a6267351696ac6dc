"""Fills an empty database from the target, through the read credential alone."""

import contextlib
import re

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.postgresql import read_schema
from devtools_mcp.databases.postgresql.connection import PostgresqlConnection
from devtools_mcp.databases.postgresql.options import literal
from devtools_mcp.databases.schema import Table
from devtools_mcp.migrations.rehearsal.copy import CopyRequest, Omissions
from devtools_mcp.migrations.rehearsal.postgresql.dump import Dump
from devtools_mcp.migrations.rehearsal.restore import Restorer

_SAME_TEXT = (
    "SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3; SET row_security = off"
)
_SIZE = """SELECT coalesce(sum(pg_table_size(oid)), 0) FROM pg_class WHERE relkind = 'r' AND oid >= 16384"""
_MATERIALIZED_VIEWS = "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'm' ORDER BY oid"
_LARGER_TABLES = """
SELECT oid::regclass::text FROM pg_class
WHERE relkind = 'r' AND oid >= 16384 AND pg_relation_size(oid) > 65536"""
_READABLE_SEQUENCES = """
SELECT n.nspname, c.relname FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname !~ '^pg_' AND has_schema_privilege(n.oid, 'USAGE')
    AND has_sequence_privilege(s.seqrelid, 'SELECT')"""
_BATCH_BYTES = 1 << 17
_OWNED_SEQUENCES = """
SELECT d.objid::regclass::text, d.refobjid::regclass::text, quote_ident(a.attname)
FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid AND s.seqincrement > 0
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
WHERE d.classid = 'pg_class'::regclass AND d.deptype IN ('a', 'i')"""


def fill(
    request: CopyRequest, source: PostgresqlConnection, copy: PostgresqlConnection, dump: Dump, shared: bool
) -> Omissions:
    omissions = Omissions(notes=list(dump.notes))
    restorer = Restorer(copy, omissions, frozenset() if shared else None)
    source.begin()
    source.execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {_SAME_TEXT}")
    copy.execute(
        f"{_SAME_TEXT}; SET check_function_bodies = off; SET search_path = ''; SET xmloption = content"
    )
    restorer.run(dump.before_rows)
    with_rows = source.value(_SIZE) <= request.limit_mb << 20
    schema = read_schema(source)
    for table in schema.tables.values():
        if table.holds_rows:
            source.execute("SAVEPOINT one_table")
            if why := _copy_table(request, source, copy, table, with_rows or table.name in request.history):
                omissions.tables[table.label] = why
                source.execute("ROLLBACK TO one_table")
            source.execute("RELEASE one_table")
    _set_sequences(source, copy)
    source.rollback()
    restorer.run(dump.after_rows, _without_checking)
    restorer.report(schema)
    for (view,) in copy.rows(_MATERIALIZED_VIEWS):
        with contextlib.suppress(SqlError):
            copy.execute(f"REFRESH MATERIALIZED VIEW {view}")
    for (name,) in copy.rows(_LARGER_TABLES):
        copy.execute(f"ANALYZE {name}")
    return omissions


def rows_of(connection: Connection, table: Table) -> str:
    """For a FROM clause: a partition's rows count as its parent's, and a child table's as its own."""
    name = connection.quote(table.schema, table.name)
    return name if table.kind == "partitioned table" else f"ONLY {name}"


def _copy_table(
    request: CopyRequest, source: PostgresqlConnection, copy: PostgresqlConnection, table: Table, wanted: bool
) -> str:
    """Why the rows are not in the copy; nothing if they are."""
    columns = ", ".join(source.quote(column.name) for column in table.columns if not column.generated)
    try:
        if not columns or not source.rows(f"SELECT true FROM {rows_of(source, table)} LIMIT 1"):
            return ""
        if not wanted:
            return request.too_large
        read = f"COPY (SELECT {columns} FROM {rows_of(source, table)}) TO STDOUT"
        write = f"COPY {copy.quote(table.schema, table.name)} ({columns}) FROM STDIN"
        with (
            source.translated(),
            source.raw.cursor().copy(source.to_wire(read)) as rows,
            copy.raw.cursor().copy(copy.to_wire(write)) as into,
        ):
            batch = bytearray()
            for row in rows:
                batch += row
                if len(batch) > _BATCH_BYTES:
                    into.write(bytes(batch))
                    batch.clear()
            into.write(bytes(batch))
    except SqlError as error:
        if error.failure != "sql_error":
            raise
        if error.state == "42501":
            return "the read credential may not read every row and column"
        return f"the copy did not take the rows (SQLSTATE {error.state})"
    return ""


def _set_sequences(source: Connection, copy: Connection) -> None:
    """From the largest value in use, then from the sequence itself where the role may read it."""
    for sequence, table, column in copy.rows(_OWNED_SEQUENCES):
        with contextlib.suppress(SqlError):
            copy.execute(f"SELECT setval({literal(sequence)}, max({column})) FROM {table}")
    for schema, name in source.rows(_READABLE_SEQUENCES):
        sequence = source.quote(schema, name)
        [(value, is_called)] = source.rows(f"SELECT last_value, is_called FROM {sequence}")
        with contextlib.suppress(SqlError):
            copy.execute("SELECT setval(?::regclass, ?::bigint, ?)", [sequence, value, is_called])


def _without_checking(sql: str, error: SqlError) -> str | None:
    """A foreign key to a table whose rows were not copied, or a policy for a role that is not there."""
    if error.state == "23503":
        return f"{sql} NOT VALID"
    if error.state == "42704" and sql.startswith("CREATE POLICY"):
        return re.sub(r" TO .*?(?= USING | WITH CHECK |$)", "", sql, count=1)
    return None
