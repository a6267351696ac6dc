"""Follows a run's statements in order, and says what each table that is left descends from."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.databases.splitter import split
from devtools_mcp.migrations.rehearsal.lineage import definitions, writes
from devtools_mcp.migrations.rehearsal.lineage.queries import Scope
from devtools_mcp.migrations.rehearsal.lineage.syntax import Reader, Words, has, parse, split_at
from devtools_mcp.migrations.rehearsal.lineage.tables import (
    Catalog,
    Key,
    Naming,
    Origin,
    RowHistory,
    TrackedTable,
)

# (schema, table, column) -> an id that outlasts any rename. An empty column stands for the table itself.
ObjectIds = Mapping[tuple[str, str, str], object]

_SAVEPOINT_WORD = re.compile("savepoint|rollback", re.IGNORECASE)
_DEFINITIONS = {
    "CREATE": definitions.create,
    "ALTER": definitions.alter,
    "DROP": definitions.drop,
    "RENAME": definitions.rename,
}
_WRITES = {
    "INSERT": writes.insert,
    "REPLACE": writes.insert,
    "COPY": writes.copy_from,
    "MERGE": writes.merge,
    "UPDATE": writes.update,
    "DELETE": writes.delete,
    "TRUNCATE": writes.truncate,
}


@dataclass(frozen=True)
class Executed:
    sql: str
    changed: int | None = None  # rows, as the engine counted them; unknown for what project code ran


@dataclass
class Descent:
    """What one table has of the tables that were there at first. Its columns have their present names."""

    was: str | None = None  # the label of the table that it is
    rows: dict[str, RowHistory] = field(default_factory=dict)  # by the label of the table that they are from
    column_was: dict[str, Origin] = field(default_factory=dict)
    column_holds: dict[str, set[Origin]] = field(default_factory=dict)

    def holders_of(self, origin: Origin) -> list[str]:
        return [name for name, origins in self.column_holds.items() if origin in origins]

    def is_untouched(self, old: Table) -> bool:
        """Whether it is that table, with each column where it was, and no row can have been replaced."""
        history = self.rows.get(old.label)
        if self.was != old.label or history is None or history.maybe_replaced:
            return False
        return all(self.column_was.get(column.name) == (old.label, column.name) for column in old.columns)


class Lineage:
    def __init__(self, schema: Schema, naming: Naming, dialect: str, ids: ObjectIds) -> None:
        """With `ids`, renames and drops are known even where the statements do not show them."""
        self._schema = schema
        self._naming = naming
        self._dialect = dialect
        self.unknown_drops: list[Key] = []  # as of the last `follow`
        self._origin_of: dict[object, Origin] = {}
        for table in schema.tables.values():
            for name in ("", *(column.name for column in table.columns)):
                if (table.schema, table.name, name) in ids:
                    self._origin_of[ids[table.schema, table.name, name]] = table.label, name

    def follow(self, executed: Iterable[Executed], after: Schema, ids: ObjectIds) -> dict[str, Descent]:
        """By the label of each table in `after`."""
        catalog = Catalog(self._schema, self._naming)
        first_tables = {table.was: table for table in catalog.tables.values()}
        for each in _not_rolled_back(self._one_by_one(executed), self._dialect):
            _follow_statement(Scope(catalog), parse(each.sql, self._dialect), each.changed)

        self.unknown_drops = catalog.unknown_drops
        descents = {}
        for label, table in after.tables.items():
            tracked = catalog.tables.get(self._naming.key_of(table)) or TrackedTable()
            if ids:
                was, _ = self._origin_of.get(ids.get((table.schema, table.name, "")), (None, ""))
                if was != tracked.was:  # renamed, or dropped and made again, in a DO block say
                    tracked = first_tables.get(was) or TrackedTable()
            descents[label] = self._descent(table, tracked, ids)
        return descents

    def _one_by_one(self, executed: Iterable[Executed]) -> Iterator[Executed]:
        for each in executed:
            parts = [part.sql for part in split(each.sql, self._dialect)] if ";" in each.sql else [each.sql]
            for sql in parts:
                yield Executed(sql, each.changed if len(parts) == 1 else None)

    def _descent(self, table: Table, tracked: TrackedTable, ids: ObjectIds) -> Descent:
        descent = Descent(tracked.was, tracked.rows)
        by_name = {column.name: column for column in tracked.columns}
        for column in table.columns:
            known = by_name.get(self._naming.column(column.name))
            was, holds = (known.was, known.holds) if known else (None, set())
            if ids:
                really_was = self._origin_of.get(ids.get((table.schema, table.name, column.name)))
                if really_was != was:
                    was = really_was
                    holds = {was} if was else set()
            if was:
                descent.column_was[column.name] = was
            descent.column_holds[column.name] = holds
        return descent


def _not_rolled_back(executed: Iterable[Executed], dialect: str) -> list[Executed]:
    kept: list[Executed] = []
    savepoints: dict[str, int] = {}  # -> how many statements came before it
    for each in executed:
        words = parse(each.sql, dialect) if _SAVEPOINT_WORD.search(each.sql) else []
        verb = words[0].key if words else ""
        if verb == "SAVEPOINT":
            savepoints[words[-1].value.lower()] = len(kept)
        elif verb == "ROLLBACK" and has(words, {"TO"}):
            del kept[savepoints.get(words[-1].value.lower(), len(kept)) :]
        else:
            kept.append(each)
    return kept


def _follow_statement(scope: Scope, words: Words, changed: int | None) -> None:
    reader = Reader(words)
    for inner in scope.read_with(reader):  # on PostgreSQL these can write too
        if inner and inner[0].key in _WRITES:
            _WRITES[inner[0].key](scope, inner, None)
    if words and words[0].key == "WITH":
        changed = changed or None  # SQLite's driver counts no rows for these
    words = reader.rest()
    verb = words[0].key if words else ""
    if verb in _DEFINITIONS:
        _DEFINITIONS[verb](scope.catalog, Reader(words[1:]))
    elif verb in _WRITES:
        _WRITES[verb](scope, words, changed)
    elif verb == "SELECT":
        definitions.select_into(scope, words)
    elif verb in ("SET", "RESET"):
        _follow_search_path(scope.catalog, words)


def _follow_search_path(catalog: Catalog, words: Words) -> None:
    reader = Reader(words)
    if reader.take("RESET", "ALL") or reader.take("RESET", "SEARCH_PATH"):
        catalog.search_path = catalog.naming.search_path
    reader.skip("SET", "LOCAL", "SESSION")
    if reader.take("SEARCH_PATH"):
        reader.skip("TO", "=")
        catalog.search_path = [catalog.naming.table(name) for name, *_ in split_at(reader.rest(), {","})]
