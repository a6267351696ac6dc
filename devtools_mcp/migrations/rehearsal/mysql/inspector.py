"""Measures a MySQL or MariaDB copy: values, locks and rewrites."""

import contextlib
import re
from array import array

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.mysql import read_schema
from devtools_mcp.databases.mysql.connection import MysqlConnection
from devtools_mcp.databases.schema import Column, Schema, Table
from devtools_mcp.migrations.rehearsal.counters import IdCounter
from devtools_mcp.migrations.rehearsal.lineage.follow import ObjectIds
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming
from devtools_mcp.migrations.rehearsal.mysql.fill import BINARY

_BRIEF = "an exclusive metadata lock, which waits for open transactions and blocks reads and writes meanwhile"
_COPYING = "its rows are copied (ALGORITHM=COPY), which blocks writes"
_INDEX_WORDS = frozenset({"INDEX", "KEY", "FULLTEXT", "SPATIAL", "PARTITION"})
_NEXT_AUTO_INCREMENT = re.compile(r"^\) ENGINE=\w+ AUTO_INCREMENT=(\d+)", re.M)


class MysqlInspector:
    def __init__(self, connection: MysqlConnection) -> None:
        self._connection = connection
        self._labels = {name.casefold(): name for (name,) in connection.rows("SHOW TABLES")}
        self._locks: dict[str, str] = {}

    def schema(self) -> Schema:
        return read_schema(self._connection)

    def naming(self) -> Naming:
        return Naming(
            search_path=[self._connection.url.database],
            tables_keep_case=self._connection.value("SELECT @@lower_case_table_names") == 0,
            schemas_are_databases=True,
            index_words=_INDEX_WORDS,
        )

    def object_ids(self) -> ObjectIds:
        return {}

    def counters(self, schema: Schema) -> list[IdCounter]:
        counters = []
        for table in schema.tables.values():
            for column in table.columns:
                if table.holds_rows and column.default == "auto_increment":
                    counters.append(IdCounter("", table.label, column.name, self._next_auto_increment(table)))
        for rule in schema.others:
            if rule.kind == "sequence":
                counters += self._sequence_counters(rule.name, schema)
        return counters

    def _next_auto_increment(self, table: Table) -> int:
        """The catalog's figure may come from a cache."""
        [(_, definition)] = self._connection.rows(f"SHOW CREATE TABLE {self._connection.quote(table.name)}")
        found = _NEXT_AUTO_INCREMENT.search(definition)
        return int(found[1]) if found else 1

    def _sequence_counters(self, name: str, schema: Schema) -> list[IdCounter]:
        """One of MariaDB's sequences. It tells only the value after those that it has cached."""
        quote = self._connection.quote
        [(next_id, step)] = self._connection.rows(
            f"SELECT next_not_cached_value, increment FROM {quote(name)}"
        )
        counters = []
        for table in schema.tables.values():
            for column in table.columns:
                if "int" in column.type and (column.default or "").endswith(f".{quote(name)})"):
                    last_in_use = f"{'min' if step < 0 else 'max'}({quote(column.name)})"
                    value = self._connection.value(f"SELECT {last_in_use} FROM {quote(table.name)}")
                    counters.append(IdCounter(name, table.label, column.name, next_id, value, step < 0))
        return counters or [IdCounter(name, "", "", next_id, descends=step < 0)]

    def hashes(self, table: Table) -> list[bytes]:
        parts = [
            f"IFNULL(LEFT(SHA2({self._text(each)}, 224), 16), REPEAT('0', 16))" for each in table.columns
        ]
        hashes = array("q")
        sql = f"SELECT UNHEX(CONCAT({', '.join(parts)})) FROM {self._connection.quote(table.name)}"
        order = f" ORDER BY {', '.join(map(self._connection.quote, table.key))}" if table.key else ""
        with self._connection.stream(sql + order) as rows:
            for (row,) in rows:
                hashes.frombytes(row)
        return [hashes[at :: len(parts)].tobytes() for at in range(len(parts))]

    def storage(self) -> dict[str, object]:
        catalog = "innodb_sys_tables" if self._connection.is_mariadb else "innodb_tables"
        prefix = self._connection.url.database + "/"
        with contextlib.suppress(SqlError):  # it takes the PROCESS privilege
            rows = self._connection.rows(f"SELECT name, table_id FROM information_schema.{catalog}")
            return {name.removeprefix(prefix): number for name, number in rows if name.startswith(prefix)}
        return {}

    def after_statement(self, sql: str, changed: int) -> None:
        """The lock is gone when DDL returns. Rows reported as changed show that it copied the table."""
        if sql.lstrip()[:4].upper() not in ("ALTE", "CREA", "DROP", "RENA", "TRUN"):
            return
        statement = Mentions(sql, "mysql")
        is_on_a_table = {"INDEX", "TRIGGER"} & {statement.key(1), statement.key(2)}
        if statement.key(0) == "CREATE" and not is_on_a_table:
            return
        keyword = "ON" if is_on_a_table else "TABLE"  # the table's name is among the next few words
        if keyword not in statement.keys:
            return
        start = statement.keys.index(keyword)
        labels = [self._labels[name] for name in statement.names[start : start + 5] if name in self._labels]
        if labels and self._locks.get(labels[0]) != _COPYING:
            self._locks[labels[0]] = _COPYING if changed else _BRIEF

    def locks(self) -> dict[str, str]:
        return self._locks

    def _text(self, column: Column) -> str:
        """One text for a value, whichever type holds it."""
        name, kind = self._connection.quote(column.name), column.type
        trimmed = (
            f"IF(LOCATE('.', {name}), TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {name})), CONCAT({name}))"
        )
        if kind.startswith(("datetime", "timestamp")):
            return f"REPLACE({trimmed}, ' 00:00:00', '')"
        if kind.startswith(("decimal", "time")):
            return trimmed
        if kind.startswith(("float", "double")):
            return f"{name} + 0e0"
        if kind.startswith("bit") or "zerofill" in kind:
            return f"{name} + 0"
        return name if BINARY.match(kind) else f"CONVERT({name} USING utf8mb4)"
