"""Measures a PostgreSQL copy: values, locks and rewrites."""

import contextlib
import re
from dataclasses import replace

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.postgresql import read_schema
from devtools_mcp.databases.postgresql.connection import PostgresqlConnection
from devtools_mcp.databases.postgresql.options import literal
from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.migrations.rehearsal.counters import IdCounter
from devtools_mcp.migrations.rehearsal.lineage.follow import ObjectIds
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming
from devtools_mcp.migrations.rehearsal.postgresql.fill import rows_of

_LOCKS = {  # the weakest first
    "RowExclusiveLock": "ROW EXCLUSIVE, which blocks writes to the same rows",
    "ShareUpdateExclusiveLock": "SHARE UPDATE EXCLUSIVE, which blocks neither reads nor writes",
    "ShareLock": "SHARE, which blocks writes",
    "ShareRowExclusiveLock": "SHARE ROW EXCLUSIVE, which blocks writes",
    "ExclusiveLock": "EXCLUSIVE, which blocks writes",
    "AccessExclusiveLock": "ACCESS EXCLUSIVE, which blocks reads and writes",
}
_HELD = "SELECT relation, mode FROM pg_catalog.pg_locks WHERE locktype = 'relation' AND relation >= 16384"

# A statement outside a transaction, or one that project code runs, has released its locks before we can
# look. So the copy notes them itself, in the one schema that no migration tool inspects.
_RECORDER = f"""
CREATE UNLOGGED TABLE information_schema.devtools_locks (relation oid, mode text);
CREATE FUNCTION information_schema.devtools_note_locks() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
    INSERT INTO information_schema.devtools_locks
    {_HELD} AND relation <= {{newest}} AND pid = pg_catalog.pg_backend_pid()
    EXCEPT SELECT * FROM information_schema.devtools_locks;
END $$;
CREATE EVENT TRIGGER devtools_note_locks ON ddl_command_end
EXECUTE FUNCTION information_schema.devtools_note_locks();
ALTER EVENT TRIGGER devtools_note_locks ENABLE ALWAYS"""

_TABLES = """
SELECT c.oid, CASE n.nspname WHEN ? THEN c.relname::text ELSE n.nspname || '.' || c.relname END, c.relfilenode
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'm') AND c.oid >= 16384"""
_BASE_TYPES = """
SELECT a.attname, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = ?::regclass AND a.attnum > 0"""
_OBJECT_IDS = """
SELECT n.nspname, c.relname, a.name, c.oid, a.number
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
    SELECT '', 0 UNION ALL
    SELECT attname::text, attnum FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
) a(name, number)
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.oid >= 16384"""
# Each sequence, with each whole-number column that it is the identity or the default of.
_SEQUENCES = """
SELECT s.seqrelid::regclass::text, s.seqincrement, n.nspname, c.relname, a.attname
FROM pg_sequence s LEFT JOIN (
    SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'i'
    UNION
    SELECT d.refobjid, f.adrelid, f.adnum FROM pg_depend d JOIN pg_attrdef f ON f.oid = d.objid
    WHERE d.classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_class'::regclass
) used(sequence, relation, number) ON used.sequence = s.seqrelid
LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (used.relation, used.number)
    AND a.atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
LEFT JOIN pg_class c ON c.oid = a.attrelid LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE NOT pg_is_other_temp_schema((SELECT relnamespace FROM pg_class WHERE oid = s.seqrelid))
    AND NOT coalesce(c.relispartition, false)
ORDER BY 1, 3, 4, 5"""

_MOMENT = "replace({0}::timestamp::text, ' 00:00:00', '')"
_CANONICAL = {  # by the type's oid: one text for a value, whichever type holds it
    16: "{0}::int::text",
    114: "{0}::jsonb::text",
    700: "{0}::float8::text",
    1114: _MOMENT,
    1184: _MOMENT,
    1700: "CASE WHEN scale({0}) > 0 THEN rtrim(rtrim({0}::text, '0'), '.') ELSE {0}::text END",
}


class PostgresqlInspector:
    def __init__(self, connection: PostgresqlConnection, watched: PostgresqlConnection) -> None:
        self._connection, self._watched = connection, watched
        self._pid = watched.value("SELECT pg_backend_pid()")
        self._default = connection.current_schema()
        self._labels = {oid: label for oid, label, _ in connection.rows(_TABLES, [self._default])}
        self._enum_labels = dict(connection.rows("SELECT oid, enumlabel FROM pg_enum"))
        self._seen: set[tuple[int, str]] = set()
        connection.execute(
            "SET DateStyle = ISO; SET max_parallel_workers_per_gather = 0; SET row_security = off"
        )
        connection.execute("SET synchronize_seqscans = off")
        with contextlib.suppress(SqlError):  # it takes a superuser, which a shared server may not give
            connection.execute(_RECORDER.format(newest=max(self._labels, default=0)))

    def schema(self) -> Schema:
        return read_schema(self._connection)

    def naming(self) -> Naming:
        path = self._connection.value("SELECT current_schemas(false)::text[]") or [self._default]
        return Naming(path, tables_keep_case=True, columns_keep_case=True, lowers_unquoted=True)

    def object_ids(self) -> ObjectIds:
        rows = self._connection.rows(_OBJECT_IDS)
        return {(schema, table, column): (oid, number) for schema, table, column, oid, number in rows}

    def counters(self, schema: Schema) -> list[IdCounter]:
        connection = self._connection
        tables = {(table.schema, table.name): table for table in schema.tables.values()}
        counters = []
        for sequence, step, schema_name, table_name, column in connection.rows(_SEQUENCES):
            table = tables.get((schema_name, table_name))
            if table_name and table is None:  # it numbers the history, or an extension's table
                continue
            with contextlib.suppress(SqlError):  # on a shared server, the rows may be closed to us
                [(last, is_called)] = connection.rows(f"SELECT last_value, is_called FROM {sequence}")
                counter = IdCounter(sequence, "", "", last + step if is_called else last, descends=step < 0)
                if table and table.holds_rows:
                    last_in_use = f"{'min' if step < 0 else 'max'}({connection.quote(column)})"
                    value = connection.value(f"SELECT {last_in_use} FROM {rows_of(connection, table)}")
                    counter = replace(counter, table=table.label, column=column, last_in_use=value)
                counters.append(counter)
        return counters

    def hashes(self, table: Table) -> list[bytes]:
        connection = self._connection
        types = dict(connection.rows(_BASE_TYPES, [connection.quote(table.schema, table.name)]))
        renamed = self._renamed_labels()
        parts = []
        for column in table.columns:
            name, oid = connection.quote(column.name), types[column.name]
            text = _CANONICAL.get(oid, "{0}::text").format(name)
            if oid in renamed:
                text = f"CASE {text} {renamed[oid]} ELSE {text} END"
            parts.append(
                f"""string_agg(int8send(coalesce(hashtextextended(({text}) COLLATE "C", 1), 0)), '')"""
            )
        with connection.translated(), connection.raw.cursor(binary=True) as cursor:
            cursor.execute(connection.to_wire(f"SELECT {', '.join(parts)} FROM {rows_of(connection, table)}"))
            return [each or b"" for each in cursor.fetchall()[0]]

    def storage(self) -> dict[str, object]:
        return {label: file for _, label, file in self._connection.rows(_TABLES, [self._default])}

    def after_statement(self, sql: str, changed: int) -> None:
        if self._watched.in_transaction and sql[:6].upper() != "INSERT":
            self._seen.update(self._connection.rows(f"{_HELD} AND pid = {self._pid}"))
        elif re.match(r"(?i)\s*CREATE\s+(UNIQUE\s+)?INDEX\s+CONCURRENTLY", sql):
            # It releases its lock before even the recorder runs.
            names = Mentions(sql.partition("(")[0], "postgresql").all
            for oid, label in self._labels.items():
                if label.rpartition(".")[2].casefold() in names:
                    self._seen.add((oid, "ShareUpdateExclusiveLock"))

    def locks(self) -> dict[str, str]:
        with contextlib.suppress(SqlError):
            self._seen.update(self._connection.rows("SELECT * FROM information_schema.devtools_locks"))
        strongest = {}
        for mode, words in _LOCKS.items():
            for oid, label in self._labels.items():
                if (oid, mode) in self._seen:
                    strongest[label] = words
        return strongest

    def _renamed_labels(self) -> dict[int, str]:
        """For each enum, the WHEN clauses that undo RENAME VALUE, which changes no row."""
        clauses: dict[int, str] = {}
        for oid, enum, label in self._connection.rows("SELECT oid, enumtypid, enumlabel FROM pg_enum"):
            if (old := self._enum_labels.get(oid, label)) != label:
                clauses[enum] = f"{clauses.get(enum, '')} WHEN {literal(label)} THEN {literal(old)}"
        return clauses
