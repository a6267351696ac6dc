"""The tables as they stand between two statements, and what each may hold of the database's first values."""

from dataclasses import dataclass, field

from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.migrations.rehearsal.lineage.syntax import Word, Words

Origin = tuple[str, str]  # a table's label and a column's name, before the migration
Key = tuple[str, str]  # a schema and a table's name, as `Naming` spells them

TEMPORARY = "temp"
_CONSTRAINT_WORDS = frozenset({"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "NOT"})


@dataclass(frozen=True)
class Naming:
    """How a database reads the names in a statement."""

    search_path: list[str]
    tables_keep_case: bool = False
    columns_keep_case: bool = False
    lowers_unquoted: bool = False
    schemas_are_databases: bool = False
    index_words: frozenset[str] = frozenset()  # further keywords that stand where a column's name could

    def table(self, name: Word | str) -> str:
        return self._spell(name, self.tables_keep_case)

    def column(self, name: Word | str) -> str:
        return self._spell(name, self.columns_keep_case)

    def key_of(self, table: Table) -> Key:
        return self.table(table.schema), self.table(table.name)

    def is_column(self, word: Word) -> bool:
        """For the first word of a definition, which may also start a constraint or an index."""
        is_keyword = word.key in _CONSTRAINT_WORDS or word.key in self.index_words
        return bool(word.value) and not is_keyword

    def _spell(self, name: Word | str, keeps_case: bool) -> str:
        if isinstance(name, Word):
            keeps_case = keeps_case and not (self.lowers_unquoted and name.kind == "word")
            name = name.value
        if keeps_case:
            return name
        return name.encode(errors="replace").lower().decode()  # engines fold only ASCII letters


@dataclass(eq=False)
class TrackedColumn:
    name: str
    was: Origin | None = None  # the column that it is, under whatever name
    holds: set[Origin] = field(default_factory=set)  # the columns whose values it may have
    generated: bool = False
    is_blank: bool = False  # made without a default, and given nothing since but copies
    is_partial_copy: bool = False  # then a NULL in it may stand where a value was not copied


@dataclass
class RowHistory:
    """What happened around the rows of one first table, in a table that has them now."""

    others_added: int = 0
    some_removed: bool = False  # by a DELETE, or by a copy that has a condition
    maybe_replaced: bool = False  # then a new row with equal values could pass for a removed one
    in_doubt: bool = False  # the same, and there is no telling how many

    def add_others(self, count: int) -> None:
        self.others_added += count
        if count and self.some_removed:
            self.maybe_replaced = True

    def add_uncounted_others(self) -> None:
        if self.some_removed:
            self.maybe_replaced = self.in_doubt = True


@dataclass(eq=False)
class TrackedTable:
    """Also the result of a query."""

    columns: list[TrackedColumn] = field(default_factory=list)
    was: str | None = None  # the label of the table that it is, under whatever name
    rows: dict[str, RowHistory] = field(default_factory=dict)  # by the label of each table that they are from
    inserted: int = 0
    key_column: TrackedColumn | None = None  # what SQLite's `rowid` may stand for

    def column(self, name: str) -> TrackedColumn | None:
        return next((column for column in self.columns if column.name == name), None)


class Catalog:
    def __init__(self, schema: Schema, naming: Naming) -> None:
        self.naming = naming
        self.search_path = naming.search_path
        self.tables = {naming.key_of(table): self._untouched(table) for table in schema.tables.values()}
        self.unknown_drops: list[Key] = []  # what a DROP named that is not here; `*` for a whole database

    def key_to_create(self, name: Words) -> Key:
        default = self.search_path[0] if self.search_path else ""
        return self.naming.table(name[-2] if len(name) > 1 else default), self.naming.table(name[-1])

    def key_to_find(self, name: Words) -> Key:
        if len(name) == 1:
            for schema in (TEMPORARY, *self.search_path):
                key = self.naming.table(schema), self.naming.table(name[0])
                if key in self.tables:
                    return key
        return self.key_to_create(name)

    def find(self, name: Words) -> TrackedTable:
        """For an unknown name, a table that holds nothing and is forgotten afterwards."""
        return self.tables.get(self.key_to_find(name)) or TrackedTable()

    def move(self, old: Key, new: Key) -> None:
        if old in self.tables:
            self.tables[new] = self.tables.pop(old)

    def _untouched(self, table: Table) -> TrackedTable:
        tracked = TrackedTable(was=table.label, rows={table.label: RowHistory()})
        for column in table.columns:
            origin = table.label, column.name
            tracked.columns.append(
                TrackedColumn(self.naming.column(column.name), origin, {origin}, column.generated)
            )
            if table.key == [column.name] and column.type == "integer":
                tracked.key_column = tracked.columns[-1]
        return tracked
