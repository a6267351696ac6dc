"""Follows the statements that write rows. `changed` is the engine's count of rows, where it is known."""

from typing import NamedTuple

from devtools_mcp.migrations.rehearsal.lineage.queries import Scope, Sources, mark_as_filtered
from devtools_mcp.migrations.rehearsal.lineage.syntax import Reader, Words, has, split_at
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming, Origin, TrackedColumn, TrackedTable

_OPTIONS = ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE")
_MAY_SKIP_ROWS = {"IGNORE", "REPLACE", "CONFLICT", "DUPLICATE"}
_LIMITS_A_DELETE = {"WHERE", "LIMIT", "USING", "JOIN", "PARTITION", "FROM"}


def insert(scope: Scope, words: Words, changed: int | None) -> None:
    reader = Reader(words[1:])
    if reader.take("OR"):
        reader.next()
    reader.skip(*_OPTIONS, "INTO")
    table = scope.catalog.find(reader.dotted_name())
    if reader.take("AS"):
        reader.next()
    names = reader.group()
    if reader.take("OVERRIDING"):
        reader.skip("SYSTEM", "USER", "VALUE")
    is_query = reader.peek().key in ("SELECT", "WITH", "TABLE") or reader.peek().is_query
    result = scope.result_of(reader.rest()) if is_query else TrackedTable()
    may_skip_rows = has(words, _MAY_SKIP_ROWS)
    if may_skip_rows:
        mark_as_filtered(result)

    columns = _columns_written(table, names, len(result.columns), scope.catalog.naming)
    for column, selected in zip(columns, result.columns, strict=False):
        # Rows are a table's own only if they bring what its other rows have in this column.
        for label in _labels(column) - _labels(selected):
            if label in table.rows:
                result.rows.pop(label, None)
        column.holds |= selected.holds
    for column in columns:
        column.is_blank = False
    if changed is None and is_query:
        for label in table.rows.keys() - result.rows.keys():
            table.rows[label].add_uncounted_others()
    if changed is None:
        changed = 0 if is_query or may_skip_rows else 1  # at least
    _add_rows(table, result, changed)


def _labels(column: TrackedColumn) -> set[str]:
    return {label for label, _ in column.holds}


def _columns_written(table: TrackedTable, names: Words, count: int, naming: Naming) -> list[TrackedColumn]:
    if not names:
        if count == len(table.columns):
            return table.columns
        return [column for column in table.columns if not column.generated]
    columns = []
    for name, *_ in split_at(names, {","}):
        column = table.column(naming.column(name))
        if column is None:  # inherited, or added where we could not see
            column = TrackedColumn(naming.column(name))
            table.columns.append(column)
        columns.append(column)
    return columns


def _add_rows(table: TrackedTable, result: TrackedTable, count: int) -> None:
    for label, history in table.rows.items():
        if label not in result.rows:
            history.add_others(count)
    for label, history in result.rows.items():
        if label not in table.rows:
            history.add_others(table.inserted)
            table.rows[label] = history
        elif history.in_doubt:
            table.rows[label] = history
    table.inserted += count


def copy_from(scope: Scope, words: Words, changed: int | None) -> None:
    reader = Reader(words[1:])
    table = scope.catalog.find(reader.dotted_name())
    reader.group()
    if reader.take("FROM"):
        _add_rows(table, TrackedTable(), changed or 0)


def merge(scope: Scope, words: Words, changed: int | None) -> None:
    """Nothing counts as moved by it."""
    reader = Reader(words[1:])
    reader.skip("INTO", "ONLY")
    table = scope.catalog.find(reader.dotted_name())
    if changed == 0:
        return
    if has(words, {"DELETE"}):
        mark_as_filtered(table)
    if has(words, {"INSERT"}):
        for history in table.rows.values():
            history.add_uncounted_others()


def update(scope: Scope, words: Words, changed: int | None) -> None:
    reader = Reader(words[1:])
    if reader.take("OR"):
        reader.next()
    reader.skip(*_OPTIONS)
    targets = scope.sources_in(reader.until({"SET"}))
    reader.take("SET")
    assignments = reader.until({"FROM", "WHERE", "RETURNING", "ORDER", "LIMIT"})
    sources = list(targets)
    if reader.take("FROM"):
        sources += scope.sources_in(reader.until({"WHERE", "RETURNING"}))
    sets_every_row = len(sources) == 1 and not has(words, {"WHERE", "LIMIT"})
    if changed == 0 and not sets_every_row:
        return
    condition = reader.until({"RETURNING"})[1:]
    for assignment in split_at(assignments, {","}):
        parts = Reader(assignment)
        names = split_at(parts.group(), {","}) or [parts.dotted_name()]
        origins = scope.origins_in(parts.rest(), sources)
        for name in names:
            column = scope.column_named(name, targets)
            if column is None:
                continue
            if sets_every_row:
                _forget_copies(column)
                column.holds |= origins
                column.is_blank = column.is_partial_copy = False
            else:
                _update_some_rows(column, origins, _NullTest.read(scope, condition, sources))


class _NullTest(NamedTuple):
    """A condition that is just `column IS [NOT] NULL`."""

    column: TrackedColumn
    is_null: bool

    @classmethod
    def read(cls, scope: Scope, condition: Words, sources: Sources) -> "_NullTest | None":
        reader = Reader(condition)
        column = scope.column_named(reader.dotted_name(), sources)
        keys = [word.key for word in reader.rest()]
        if column and keys in (["IS", "NULL"], ["IS", "NOT", "NULL"]):
            return cls(column, is_null="NOT" not in keys)
        return None


def _update_some_rows(column: TrackedColumn, origins: set[Origin], test: _NullTest | None) -> None:
    """The rows that it passes over keep what they have, which may equal what was not copied."""
    fills_nulls = test and test.is_null and column.holds <= test.column.holds
    if (column.is_partial_copy or not fills_nulls) and not column.holds <= origins:
        _forget_copies(column)
    takes_every_value = test and not test.is_null and origins <= test.column.holds
    fills_every_row = test and test.is_null and test.column is column and column.is_blank
    if origins and (takes_every_value or fills_every_row):
        column.holds |= origins
    elif origins and column.is_blank:
        column.holds |= origins
        column.is_partial_copy = True
    elif not origins:
        column.is_blank = False


def _forget_copies(column: TrackedColumn) -> None:
    """Its own values stay listed, so that a comparison can count those that were overwritten."""
    own = {(label, name) for label, name in column.holds if name.lower() == column.name.lower()}
    column.holds = {origin for origin in column.holds if origin in own or origin == column.was}


def delete(scope: Scope, words: Words, changed: int | None) -> None:
    reader = Reader(words[1:])
    reader.skip(*_OPTIONS, "FROM", "ONLY")
    table = scope.catalog.find(reader.dotted_name())
    rest = reader.rest()
    if not has(rest, _LIMITS_A_DELETE):
        _empty(table)
    elif changed != 0:
        mark_as_filtered(table)
        # In `DELETE u FROM users u JOIN ...` the first name is an alias.
        joined = Reader(rest)
        if joined.take("FROM"):
            for _, source in scope.sources_in(joined.until({"WHERE"})):
                mark_as_filtered(source)


def truncate(scope: Scope, words: Words, changed: int | None) -> None:
    for part in split_at(words[1:], {","}):
        reader = Reader(part)
        reader.skip("TABLE", "ONLY")
        _empty(scope.catalog.find(reader.dotted_name()))


def _empty(table: TrackedTable) -> None:
    table.rows = {}
    table.inserted = 0
    for column in table.columns:
        column.holds = set()
