"""Follows the statements that make, rename and drop tables and columns."""

from devtools_mcp.migrations.rehearsal.lineage.queries import Scope, mark_as_filtered
from devtools_mcp.migrations.rehearsal.lineage.syntax import Reader, Words, has, split_at
from devtools_mcp.migrations.rehearsal.lineage.tables import (
    TEMPORARY,
    Catalog,
    Key,
    Naming,
    TrackedColumn,
    TrackedTable,
)

_FILLS_A_NEW_COLUMN = {"DEFAULT", "NOT", "AS", "SERIAL", "BIGSERIAL", "SMALLSERIAL", "AUTO_INCREMENT"}


def create(catalog: Catalog, reader: Reader) -> None:
    replaces = reader.take("OR", "REPLACE")
    reader.skip("GLOBAL", "LOCAL")
    is_temporary = reader.peek().key in ("TEMP", "TEMPORARY")
    reader.skip("TEMP", "TEMPORARY", "UNLOGGED", "VIRTUAL")
    if not reader.take("TABLE"):
        return
    only_if_missing = reader.take("IF", "NOT", "EXISTS")
    schema, name = catalog.key_to_create(reader.dotted_name())
    key = (TEMPORARY if is_temporary else schema), name
    if only_if_missing and key in catalog.tables:
        return
    if replaces and not is_temporary and key not in catalog.tables:
        catalog.unknown_drops.append(key)

    if reader.take("USING"):  # a virtual table's module
        reader.next()
    definitions = split_at(reader.rest() if reader.peek().key == "LIKE" else reader.group(), {","})
    table = TrackedTable()
    for definition in definitions:
        table.columns += _defined_columns(catalog, definition)
    if query := _query_in(reader.rest()):
        result = Scope(catalog).result_of(query)
        if has(query, {"NO"}):  # WITH NO DATA
            mark_as_filtered(result)
        only_names = all(len(definition) == 1 for definition in definitions)
        _fill_from_query(table, result, by_position=only_names)
    catalog.tables[key] = table


def _defined_columns(catalog: Catalog, definition: Words) -> list[TrackedColumn]:
    reader = Reader(definition)
    if reader.take("LIKE"):
        model = catalog.find(reader.dotted_name())
        return [TrackedColumn(column.name, generated=column.generated) for column in model.columns]
    first, second = reader.next(), reader.next()
    is_option = second.key == "="  # of a virtual table
    is_exclusion = first.key == "EXCLUDE" and (second.key == "USING" or second.is_group)
    if is_option or is_exclusion or not catalog.naming.is_column(first):
        return []
    generated = has(definition, {"AS"}) and not has(definition, {"IDENTITY"})
    is_blank = not has(definition, _FILLS_A_NEW_COLUMN)
    return [TrackedColumn(catalog.naming.column(first), generated=generated, is_blank=is_blank)]


def _query_in(words: Words) -> Words:
    """The query that follows a table's definition and options, if one does."""
    for at, word in enumerate(words):
        follows_as = at > 0 and words[at - 1].key == "AS"
        if word.key == "SELECT" or word.is_query or (follows_as and word.key in ("WITH", "TABLE")):
            return words[at:]
    return []


def _fill_from_query(table: TrackedTable, result: TrackedTable, *, by_position: bool) -> None:
    named = list(table.columns)
    for at, selected in enumerate(result.columns):
        column = named[at] if by_position and at < len(named) else table.column(selected.name)
        if column:
            column.holds = selected.holds
            column.is_blank = False
        else:
            table.columns.append(selected)
    table.rows = result.rows


def select_into(scope: Scope, words: Words) -> None:
    """PostgreSQL's other spelling of CREATE TABLE AS."""
    reader = Reader(words)
    reader.until({"INTO"})
    if not reader.take("INTO"):
        return
    is_temporary = reader.peek().key in ("TEMP", "TEMPORARY")
    reader.skip("TEMP", "TEMPORARY", "UNLOGGED", "TABLE")
    if reader.peek().is_name:
        schema, name = scope.catalog.key_to_create(reader.dotted_name())
        key = (TEMPORARY if is_temporary else schema), name
        scope.catalog.tables.setdefault(key, scope.result_of(words))


def drop(catalog: Catalog, reader: Reader) -> None:
    is_temporary = reader.take("TEMPORARY")
    kind = reader.next().key
    reader.take("IF", "EXISTS")
    if kind == "DATABASE" or (kind == "SCHEMA" and catalog.naming.schemas_are_databases):
        catalog.unknown_drops.append((reader.next().value, "*"))
    if kind not in ("TABLE", "TABLES"):
        return
    for part in split_at(reader.rest(), {","}):
        key = catalog.key_to_find(Reader(part).dotted_name())
        if catalog.tables.pop(key, None) is None and not is_temporary:
            catalog.unknown_drops.append(key)


def rename(catalog: Catalog, reader: Reader) -> None:
    """MySQL's RENAME TABLE a TO b, c TO d."""
    if not (reader.take("TABLE") or reader.take("TABLES")):
        return
    reader.take("IF", "EXISTS")
    for part in split_at(reader.rest(), {","}):
        pair = Reader(part)
        old = catalog.key_to_find(pair.dotted_name())
        if pair.take("TO"):
            _rename_table(catalog, old, pair.dotted_name())


def _rename_table(catalog: Catalog, old: Key, name: Words) -> None:
    schema, table = catalog.key_to_create(name)
    catalog.move(old, (schema if len(name) > 1 else old[0], table))


def alter(catalog: Catalog, reader: Reader) -> None:
    reader.skip("ONLINE", "IGNORE")
    if not reader.take("TABLE"):
        return
    reader.take("IF", "EXISTS")
    reader.skip("ONLY")
    key = catalog.key_to_find(reader.dotted_name())
    if key not in catalog.tables:
        return
    alteration = _Alteration(catalog, catalog.tables[key])
    # Whatever the order in the statement, a name that it drops or renames is free for what it adds.
    actions = sorted(split_at(reader.rest(), {","}), key=lambda action: action[0].key == "ADD")
    for words in actions:
        action = Reader(words)
        if action.take("SET", "SCHEMA"):
            catalog.move(key, (catalog.naming.table(action.next()), key[1]))
        elif _renames_the_table(words):
            action.skip("RENAME", "TO", "AS")
            _rename_table(catalog, key, action.dotted_name())
        else:
            alteration.follow(action)
    alteration.place_columns()


def _renames_the_table(action: Words) -> bool:
    """As against RENAME [COLUMN] a TO b, and RENAME INDEX a TO b."""
    return action[0].key == "RENAME" and not has(action[2:], {"TO"})


class _Alteration:
    """The actions of one ALTER TABLE. Each knows a column by the name that it had before the statement."""

    def __init__(self, catalog: Catalog, table: TrackedTable) -> None:
        self._catalog = catalog
        self._naming: Naming = catalog.naming
        self._table = table
        self._earlier = {column.name: column for column in table.columns}
        self._to_place: list[tuple[TrackedColumn, Words]] = []

    def follow(self, action: Reader) -> None:
        verb = action.next().key
        is_about_columns = action.take("COLUMN") or action.peek().is_group
        if not is_about_columns and not self._naming.is_column(action.peek()):
            return
        if verb == "ADD":
            self._add(action)
            return
        action.take("IF", "EXISTS")
        column = self._earlier.get(self._naming.column(action.next()))
        if column is None or column not in self._table.columns:
            return
        if verb == "DROP":
            self._table.columns.remove(column)
        elif verb in ("RENAME", "CHANGE"):
            action.skip("TO")
            column.name = self._naming.column(action.next())
        if verb in ("CHANGE", "MODIFY"):
            self._to_place.append((column, action.rest()))

    def place_columns(self) -> None:
        """MySQL's FIRST and AFTER. The order matters to `SELECT *`, and to an INSERT without names."""
        columns = self._table.columns
        for column, definition in self._to_place:
            if column not in columns or len(definition) < 2:
                continue
            neighbour = self._table.column(self._naming.column(definition[-1]))
            if definition[-1].key == "FIRST":
                columns.remove(column)
                columns.insert(0, column)
            elif definition[-2].key == "AFTER" and neighbour and neighbour is not column:
                columns.remove(column)
                columns.insert(columns.index(neighbour) + 1, column)

    def _add(self, action: Reader) -> None:
        only_if_missing = action.take("IF", "NOT", "EXISTS")
        for definition in split_at(action.group() or action.rest(), {","}):
            for column in _defined_columns(self._catalog, definition):
                namesake = self._table.column(column.name)
                if namesake and only_if_missing:
                    continue
                if namesake:  # it was dropped where we could not see
                    self._table.columns.remove(namesake)
                self._table.columns.append(column)
                self._to_place.append((column, definition[1:]))
