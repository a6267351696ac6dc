"""What a database's `hide` setting names is left out of schemas, refused in queries and never quoted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from devtools_mcp.databases.concealing import MARK, conceal_failing_row, conceal_values, words_in
from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.masking import is_secret_column
from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.schema import Rule, Schema, Table, routine_name
from devtools_mcp.errors import DevtoolsError, did_you_mean

__all__ = ["MARK", "Hiding", "refusal"]

# Ways to read a table without naming it. Catalogs and statistics hold names and sample values;
# the functions run SQL from a string or read raw storage.
_INDIRECT_READS = re.compile(
    r"""pg_(?!catalog$|typeof$|size_pretty$|sleep$).* | sqlite_(?!version$).* | pragma_.* | dbstat | bytecode
    | information_schema | performance_schema | \w+_to_xml\w* | ts_stat | ts_rewrite | crosstab\d? | connectby
    | xpath_table | dblink\w* | get_raw_page | bt_page_items | load_file""",
    re.VERBOSE,
)
# The states of RAISE, ASSERT and SIGNAL. The project wrote those messages, and they can hold anything.
_RAISED_BY_PROJECT = ("P0001", "P0004", "1644", "SQLITE_CONSTRAINT_TRIGGER")


class Hiding:
    """A pattern is `table` or `table.column`, after `schema.` if need be, in any case, with `*` for any text.

    Given the schema, it also hides what is made from those: views, partitions and generated columns.
    """

    def __init__(self, patterns: Sequence[str], schema: Schema | None = None, dialect: str = "") -> None:
        self.patterns = {written: _normalize(written) for written in patterns}
        self.schema = schema or Schema()
        self.dialect = dialect
        self.tables: set[str] = set()  # the labels of hidden tables
        self.columns: dict[str, set[str]] = {}  # a table's label -> its hidden columns, case-folded
        self._routines: set[str] = set()  # functions and procedures that may read something hidden
        if self.patterns:
            self._find_all_hidden()

    def hides(self, table: Table, column: str = "") -> bool:
        return table.label in self.tables or column.casefold() in self.columns.get(table.label, ())

    def unmatched(self) -> list[str]:
        """A warning for each pattern that matches nothing, since a typo would leave the data visible."""
        known = []
        for table in self.schema.tables.values():
            known += _spellings(table)
        warnings = []
        for written, pattern in self.patterns.items():
            if not any(fnmatchcase(name, pattern) for name in known):
                suggestion = did_you_mean(pattern, known)
                warnings.append(f"`hide` names `{written}`, which is not in this database.{suggestion}")
        return warnings

    def visible(self) -> Schema:
        """The schema without hidden things, and without the indexes and constraints that name them."""
        if not self.patterns:
            return self.schema
        tables = {}
        for label, table in self.schema.tables.items():
            if label not in self.tables:
                tables[label] = self._visible_part(table)
        others = [rule for rule in self.schema.others if routine_name(rule) not in self._routines]
        return Schema(tables, others)

    def check(self, sql: str) -> None:
        """Refuse a query that could read something hidden."""
        if not self.patterns:
            return
        reason = self._reason_to_refuse(Mentions(sql, self.dialect))
        if reason:
            raise refusal(reason)

    def conceal(self, text: str, sql: str = "") -> str:
        """A database's message, or a traceback that holds one, without what may come from a row."""
        if not self.patterns and not _names_secret_column(f"{sql} {text}"):
            return conceal_failing_row(text)
        # The reader knows these already, so a message may quote them.
        known = " ".join([sql, "PRIMARY", *_names_in(self.visible())])
        harmless = {word.casefold() for word in words_in(known)}
        return conceal_values(text, harmless)

    def conceal_error(self, error: SqlError, sql: str) -> SqlError:
        message = " ".join(error.message.split())
        if self.patterns and error.state in _RAISED_BY_PROJECT and message not in sql:
            message = f"The database raised an error of its own: {MARK}"
        elif error.failure == "sql_error":
            message = self.conceal(message, sql)

        detail = error.detail
        if self.patterns or _names_secret_column(f"{sql} {detail}") or detail.startswith("Failing row"):
            detail = ""
        return SqlError(error.failure, message, detail=detail, position=error.position, state=error.state)

    def _find_all_hidden(self) -> None:
        """Hiding one thing can hide another, such as a view of a view. Repeat until nothing is added."""
        while True:
            before = self._count_hidden()
            for label, table in self.schema.tables.items():
                if self._is_named(table) or table.parent in self.tables or self._is_made_from_hidden(table):
                    self.tables.add(label)
                else:
                    self._hide_columns(label, table)
            self._hide_in_parents()
            self._hide_routines()
            if self._count_hidden() == before:
                return

    def _count_hidden(self) -> int:
        columns = sum(len(names) for names in self.columns.values())
        return len(self.tables) + columns + len(self._routines)

    def _hide_columns(self, label: str, table: Table) -> None:
        hidden = self._hidden_columns(label) | self._hidden_columns(table.parent)
        for column in table.columns:
            sources: set[str] = set()
            if column.generated:
                sources = Mentions(column.default or "", self.dialect).all
            if self._is_named(table, column.name) or hidden & sources:
                hidden.add(column.name.casefold())
        if hidden:
            self.columns[label] = hidden

    def _hide_in_parents(self) -> None:
        """A query on a parent table returns the rows of its partitions and children too."""
        for label, table in self.schema.tables.items():
            if not table.parent or table.kind == "shadow table":
                continue
            if label in self.tables:
                self.tables.add(table.parent)
            if label in self.columns:
                self.columns.setdefault(table.parent, set()).update(self.columns[label])

    def _hide_routines(self) -> None:
        for rule in self.schema.others:
            name = routine_name(rule)
            if not name:
                continue
            body = Mentions(rule.definition, self.dialect)
            # A body that we may not see, or that runs SQL from a string, could read anything.
            if not rule.definition or "execute" in body.all or self._reason_to_refuse(body):
                self._routines.add(name)

    def _hidden_columns(self, label: str) -> set[str]:
        return self.columns.get(label, set())

    def _hidden_table_names(self) -> set[str]:
        return {self.schema.tables[label].name.casefold() for label in self.tables}

    def _is_named(self, table: Table, column: str = "") -> bool:
        """Whether a pattern names the table, or this column of it, with or without its schema."""
        name = f"{table.name}.{column}" if column else table.name
        dots = 1 if column else 0
        return self._matches(name, dots) or self._matches(f"{table.schema}.{name}", dots + 1)

    def _matches(self, name: str, dots: int) -> bool:
        name = name.casefold()
        for pattern in self.patterns.values():
            # `*` matches dots too. Without the count, `pub*` would hide every table of the schema `public`.
            if name == pattern or (pattern.count(".") == dots and fnmatchcase(name, pattern)):
                return True
        return False

    def _is_made_from_hidden(self, table: Table) -> bool:
        if table.kind == "shadow table":
            return table.parent in self.columns
        if table.kind == "virtual table":
            return self._has_hidden_content(table)
        if "view" not in table.kind:
            return False
        if not table.definition:  # we may not see its query, so it could show anything
            return True
        return bool(self._reason_to_refuse(Mentions(table.definition, self.dialect)))

    def _has_hidden_content(self, virtual_table: Table) -> bool:
        """Its source may stand in a string, as in a full-text index with content='users'."""
        words = words_in(virtual_table.definition.casefold())
        for label, source in self.schema.tables.items():
            if source.name.casefold() not in words:
                continue
            if label in self.tables or words & self._hidden_columns(label):
                return True
        return False

    def _reason_to_refuse(self, query: Mentions) -> str:
        """Why the statement may read something hidden. Empty if it cannot."""
        if query.all & self._hidden_table_names():
            return "it names a table or view that is hidden"
        for label, hidden in self.columns.items():
            table = self.schema.tables[label]
            name = table.name.casefold()
            allowed = {column.name.casefold() for column in table.columns} - hidden
            if name in query.all and not query.uses_only_columns(name, allowed, hidden):
                return f"`{label}` has hidden columns, and it names one or takes whole rows, as `*` does"
        if query.all & self._routines:
            return "it calls a function that may read what is hidden"
        if self._reads_indirectly(query):
            return "it reads a catalog or statistics, or runs SQL from text, which could show what is hidden"
        return ""

    def _reads_indirectly(self, query: Mentions) -> bool:
        if query.key(0) in ("SHOW", "PRAGMA"):
            return True
        if self.dialect == "mysql":
            for at, name in enumerate(query.names):
                if name in ("mysql", "sys") and query.key(at + 1) == ".":
                    return True
        suspects = {name for name in query.all if _INDIRECT_READS.fullmatch(name)}
        if suspects:  # the project may have a table or column of its own by such a name
            suspects -= {name.casefold() for name in _names_in(self.schema)}
        return bool(suspects)

    def _visible_part(self, table: Table) -> Table:
        columns = [column for column in table.columns if not self.hides(table, column.name)]
        rules = [rule for rule in table.rules if not self._names_hidden(rule, table)]
        key_is_hidden = any(self.hides(table, name) for name in table.key)
        return replace(table, columns=columns, key=[] if key_is_hidden else table.key, rules=rules)

    def _names_hidden(self, rule: Rule, table: Table) -> bool:
        if rule.references in self.tables:
            return True
        hidden = self._hidden_table_names()
        hidden |= self._hidden_columns(table.label) | self._hidden_columns(rule.references)
        words = words_in(rule.definition.casefold())
        return any(words_in(name) <= words for name in hidden)


def refusal(reason: str) -> DevtoolsError:
    return DevtoolsError(
        "hidden",
        f"The query was refused because of this database's `hide`: {reason}.",
        "Name only tables and columns that describe_schema shows.",
    )


def _normalize(pattern: str) -> str:
    unquoted = re.sub(r'["`\[\]]', "", pattern)
    return unquoted.strip().casefold()


def _names_secret_column(text: str) -> bool:
    return any(is_secret_column(word) for word in words_in(text))


def _names_in(schema: Schema) -> list[str]:
    """The names of all tables, columns, indexes and constraints."""
    names = []
    for table in schema.tables.values():
        names.append(table.name)
        names += [column.name for column in table.columns]
        names += [rule.name for rule in table.rules]
    return names


def _spellings(table: Table) -> list[str]:
    """Each way in which a pattern can name the table or one of its columns."""
    columns = [f"{table.name}.{column.name}" for column in table.columns]
    spellings = []
    for name in (table.name, *columns):
        spellings.append(name.casefold())
        spellings.append(f"{table.schema}.{name}".casefold())
    return spellings
