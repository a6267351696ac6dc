"""Fills an empty database from the target, through the read credential alone."""

import contextlib
import re

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.mysql import read_schema
from devtools_mcp.databases.mysql.connection import MysqlConnection
from devtools_mcp.databases.mysql.reading import reads_every_table
from devtools_mcp.databases.schema import Column, Schema, Table
from devtools_mcp.migrations.rehearsal.copy import CopyRequest, Omissions
from devtools_mcp.migrations.rehearsal.restore import Restorer

BINARY = re.compile(r"(var)?binary|\w*blob|geom|(multi)?(point|linestring|polygon)|vector")

_SAME_TEXT = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00', sql_quote_show_create = 1"
_SIZE = "SELECT coalesce(sum(data_length), 0) FROM information_schema.tables WHERE table_schema = DATABASE()"
_VERSIONED = (
    "SELECT table_name FROM information_schema.tables"
    " WHERE table_schema = DATABASE() AND table_type = 'SYSTEM VERSIONED'"
)
_DEFINER = re.compile(r"DEFINER=`(?:[^`]|``)*`(?:@`[^`]*`)? ")
_DENIED = ("1142", "1143")
_BATCH_CHARACTERS = 1 << 18


def fill(
    request: CopyRequest, source: MysqlConnection, copy: MysqlConnection, neighbours: frozenset[str] | None
) -> Omissions:
    omissions = Omissions(unseen_tables=not reads_every_table(source))
    restorer = Restorer(copy, omissions, neighbours)
    source.execute(_SAME_TEXT)
    copy.execute(f"{_SAME_TEXT}, foreign_key_checks = 0")
    schema = read_schema(source)
    tables = [table for table in schema.tables.values() if table.holds_rows]
    sequences = [rule.name for rule in schema.others if rule.kind == "sequence"]
    definitions = [_show_create(source, "SEQUENCE", name) for name in sequences]
    restorer.run([sql for sql in definitions if sql])
    for name in sequences:
        with contextlib.suppress(SqlError):
            next_id = source.value(f"SELECT next_not_cached_value FROM {source.quote(name)}")
            copy.execute(f"ALTER SEQUENCE {copy.quote(name)} RESTART WITH {int(next_id)}")
    restorer.run([_show_create(source, "TABLE", table.name) or _stand_in(copy, table) for table in tables])
    with_rows = source.value(_SIZE) <= request.limit_mb << 20
    source.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    source.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    for table in tables:
        if why := _copy_table(request, source, copy, table, with_rows or table.name in request.history):
            omissions.tables[table.label] = why
    for (name,) in source.rows(_VERSIONED):
        omissions.tables.setdefault(name, "the earlier versions of its rows were not copied")
    source.rollback()
    found = [_show_create(source, kind.upper(), name) for kind, name in _made_after_rows(schema)]
    restorer.run([_DEFINER.sub("", sql, count=1) for sql in found if sql])
    restorer.report(schema)
    grants = " ".join(row[0] for row in source.rows("SHOW GRANTS"))
    if not all(found) or not re.search(r"\b(ALL PRIVILEGES|TRIGGER)\b", grants):
        omissions.notes.append(
            "The copy lacks any trigger, routine or view that the read credential may not see."
        )
    return omissions


def _made_after_rows(schema: Schema) -> list[tuple[str, str]]:
    """The kind and the name of each routine, view and trigger."""
    objects = [(rule.kind, rule.name) for rule in schema.others if rule.kind != "sequence"]
    objects += [("view", table.name) for table in schema.tables.values() if table.kind == "view"]
    for table in schema.tables.values():
        objects += [("trigger", rule.name) for rule in table.rules if rule.kind == "trigger"]
    return objects


def _show_create(source: Connection, kind: str, name: str) -> str:
    """Empty if the role may not see it. Sequences lose the database's name, which the copy may lack."""
    with contextlib.suppress(SqlError):
        row = source.rows(f"SHOW CREATE {kind} {source.quote(name)}")[0]
        sql = row[1 if kind in ("TABLE", "VIEW", "SEQUENCE") else 2] or ""
        return re.sub(rf"(?<=nextval\(){re.escape(source.quote(source.url.database))}\.", "", sql)
    return ""


def _stand_in(copy: Connection, table: Table) -> str:
    """For a table of which the role may read some columns only."""
    columns = [f"{copy.quote(column.name)} {column.type}" for column in table.columns]
    key = [f"PRIMARY KEY ({', '.join(map(copy.quote, table.key))})"] if table.key else []
    return f"CREATE TABLE {copy.quote(table.name)} ({', '.join(columns + key)})"


def _copy_table(
    request: CopyRequest, source: MysqlConnection, copy: Connection, table: Table, wanted: bool
) -> str:
    """Why the rows are not in the copy; nothing if they are."""
    name = source.quote(table.name)
    columns = [column for column in table.columns if not column.generated]
    insert = f"INSERT INTO {name} ({', '.join(copy.quote(column.name) for column in columns)}) VALUES "
    literals = ", ".join(_literal(source, column) for column in columns)
    try:
        source.execute(f"SELECT * FROM {name} LIMIT 0")
        if not source.rows(f"SELECT 1 FROM {name} LIMIT 1"):
            return ""
        if not wanted:
            return request.too_large
        with copy.transaction(), source.stream(f"SELECT CONCAT_WS(',', {literals}) FROM {name}") as rows:
            batch, size = [], 0
            for (row,) in rows:
                batch.append(f"({row})")
                size += len(batch[-1])
                if size > _BATCH_CHARACTERS:
                    copy.execute(insert + ",".join(batch))
                    batch, size = [], 0
            if batch:
                copy.execute(insert + ",".join(batch))
    except SqlError as error:
        if error.failure != "sql_error":
            raise
        if error.state in _DENIED:
            return "the read credential may not read every row and column"
        return f"the copy did not take the rows (error {error.state})"
    return ""


def _literal(source: Connection, column: Column) -> str:
    """An expression that writes the column's value as SQL, so that Python handles one string a row."""
    name = source.quote(column.name)
    if BINARY.match(column.type):  # MySQL compares a VECTOR with nothing, not even NULL
        return f"CONVERT(IFNULL(CONCAT('x''', HEX({name}), ''''), 'NULL') USING utf8mb4) COLLATE utf8mb4_bin"
    if column.type.startswith("bit"):
        text = f"{name} + 0"
    elif column.type.startswith("float"):  # FLOAT's own text has six digits only
        text = f"{name} + 0e0"
    else:
        text = f"QUOTE(CONVERT({name} USING utf8mb4))"
    return f"IF({name} <=> NULL, 'NULL', CONVERT({text} USING utf8mb4)) COLLATE utf8mb4_bin"
