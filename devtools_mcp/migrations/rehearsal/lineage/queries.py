"""Which first values each column of a query's result may have."""

from dataclasses import dataclass, field, replace

from devtools_mcp.migrations.rehearsal.lineage.syntax import NOTHING, Reader, Words, has, split_at
from devtools_mcp.migrations.rehearsal.lineage.tables import Catalog, Origin, TrackedColumn, TrackedTable

_SET_OPERATIONS = {"UNION", "EXCEPT", "INTERSECT"}
_CONDITIONS = {"WHERE", "GROUP", "HAVING", "LIMIT", "OFFSET", "FETCH"}
_AFTER_FROM = _CONDITIONS | {"WINDOW", "ORDER", "RETURNING"}
_JOINS = {",", "JOIN", "STRAIGHT_JOIN"}
_NOT_AN_ALIAS = {"ON", "USING", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "WITH"}
_ROW_IDS = ("rowid", "_rowid_", "oid")
_FIRST_NOT_NULL = {"COALESCE", "IFNULL", "NVL"}
_SUMMARIES = {"COUNT", "SUM", "TOTAL", "AVG", "MIN", "MAX", "OVER", "FILTER", "EXISTS"}

Sources = list[tuple[str, TrackedTable]]  # each with its alias


@dataclass
class Scope:
    """The names that one statement can use."""

    catalog: Catalog
    named_queries: dict[str, TrackedTable] = field(default_factory=dict)
    outer: Sources = field(default_factory=list)  # of the queries around this one

    def read_with(self, reader: Reader) -> list[Words]:
        """Read a WITH clause, if one comes. Gives the statement behind each of its names."""
        if not reader.take("WITH"):
            return []
        reader.skip("RECURSIVE")
        statements = []
        while True:
            name = self.catalog.naming.table(reader.next())
            column_names = reader.group()
            reader.skip("AS", "NOT", "MATERIALIZED")
            statements.append(reader.next().inner)
            result = self.result_of(statements[-1])
            for column, (word, *_) in zip(result.columns, split_at(column_names, {","}), strict=False):
                column.name = self.catalog.naming.column(word)
            self.named_queries[name] = result
            if not reader.take(","):
                return statements

    def result_of(self, words: Words) -> TrackedTable:
        reader = Reader(words)
        self.read_with(reader)
        words = reader.rest()
        branches = [self._select(branch) for branch in split_at(words, _SET_OPERATIONS)]
        if len(branches) < 2:
            return branches[0] if branches else TrackedTable()
        if has(words, {"EXCEPT", "INTERSECT"}):
            for branch in branches:
                mark_as_filtered(branch)
        return _union(branches)

    def sources_in(self, words: Words) -> Sources:
        """The tables and subqueries of a FROM clause."""
        sources = []
        for part in split_at(words, _JOINS):
            reader = Reader(part)
            reader.skip("ONLY", "LATERAL")
            alias = ""
            if reader.peek().is_group:
                table = self.result_of(reader.next().inner)
            else:
                name = reader.dotted_name()
                alias = self.catalog.naming.table(name[-1])
                table = self.named_queries.get(alias) or self.catalog.find(name)
            reader.skip("AS")
            if reader.peek().is_name and reader.peek().key not in _NOT_AN_ALIAS:
                alias = self.catalog.naming.table(reader.next())
            sources.append((alias, table))
        return sources

    def origins_in(self, expression: Words, sources: Sources) -> set[Origin]:
        """Those of the columns whose values it can pass on: not of one that it only tests or sums up."""
        origins: set[Origin] = set()
        reader = Reader(expression)
        while (word := reader.peek()) is not NOTHING:
            if word.key in ("CASE", "WHEN"):
                reader.until({"THEN"})
            elif word.key in _SUMMARIES and reader.peek(1).is_group:
                reader.next()
                reader.next()
            elif word.key in _FIRST_NOT_NULL and reader.peek(1).is_group:
                reader.next()
                arguments = [self.origins_in(each, sources) for each in split_at(reader.next().inner, {","})]
                origins |= next(filter(None, arguments), set())
            elif word.is_query:
                subquery = replace(self, outer=[*sources, *self.outer]).result_of(reader.next().inner)
                for column in subquery.columns:
                    origins |= column.holds
            elif word.is_group:
                origins |= self.origins_in(reader.next().inner, sources)
            elif reader.take(":", ":") or reader.take("AS"):  # a type follows
                reader.next()
            elif word.is_name:
                found = self.column_named(reader.dotted_name(), sources)
                is_function = reader.peek().is_group
                if found and not is_function:
                    origins |= found.holds
            else:
                reader.next()
        return origins

    def column_named(self, name: Words, sources: Sources) -> TrackedColumn | None:
        naming = self.catalog.naming
        column_name = naming.column(name[-1])
        for alias, table in [*sources, *self.outer]:
            if len(name) > 1 and alias != naming.table(name[-2]):
                continue
            if column := table.column(column_name):
                return column
            if column_name in _ROW_IDS:
                return table.key_column
        return None

    def _select(self, words: Words) -> TrackedTable:
        reader = Reader(words)
        reader.skip("ALL", "DISTINCT")  # of the UNION before it
        if reader.peek().is_query:
            return self.result_of(reader.next().inner)
        if reader.take("TABLE"):
            sources = self.sources_in(reader.rest())
            return _result(_all_columns(sources), sources)
        if not reader.take("SELECT"):
            return TrackedTable()
        is_distinct = reader.take("DISTINCT")
        reader.skip("ALL")
        if reader.take("ON"):
            reader.next()
        items = reader.until({"FROM", "INTO"})
        while reader.peek().key == "FROM" and items and items[-1].key == "DISTINCT":  # IS DISTINCT FROM
            items += [reader.next(), *reader.until({"FROM", "INTO"})]
        reader.until({"FROM"})
        reader.take("FROM")
        sources = self.sources_in(reader.until(_AFTER_FROM))

        columns = []
        for item in split_at(items, {","}):
            columns += self._item(item, sources)
        result = _result(columns, sources)
        if is_distinct or len(sources) > 1 or has(words, _CONDITIONS):
            mark_as_filtered(result)
        return result

    def _item(self, item: Words, sources: Sources) -> list[TrackedColumn]:
        naming = self.catalog.naming
        if item[-1].key == "*":
            if len(item) >= 3:  # alias.*
                sources = [(alias, table) for alias, table in sources if alias == naming.table(item[-3])]
            return _all_columns(sources)
        has_alias = len(item) > 1 and item[-1].is_name and item[-2].kind != "symbol"
        expression = item[:-1] if has_alias else item
        before_cast = Reader(item).until({":"}) or item  # `a::int` is called `a`
        name = item[-1] if has_alias else before_cast[-1]
        return [TrackedColumn(naming.column(name), holds=self.origins_in(expression, sources))]


def mark_as_filtered(result: TrackedTable) -> None:
    for history in result.rows.values():
        history.some_removed = True


def _union(branches: list[TrackedTable]) -> TrackedTable:
    result = TrackedTable(branches[0].columns)
    for branch in branches:
        for column, other in zip(result.columns, branch.columns, strict=False):
            column.holds |= other.holds
        for label, history in branch.rows.items():
            if label not in result.rows or not history.some_removed:
                result.rows[label] = history
    for label, history in result.rows.items():
        if any(label not in branch.rows for branch in branches):
            history.add_uncounted_others()
    mark_as_filtered(result)
    return result


def _all_columns(sources: Sources) -> list[TrackedColumn]:
    columns = []
    for _, table in sources:
        columns += [TrackedColumn(column.name, holds=set(column.holds)) for column in table.columns]
    return columns


def _result(columns: list[TrackedColumn], sources: Sources) -> TrackedTable:
    """It has the rows of those first tables of which it has any column."""
    labels = set()
    for column in columns:
        labels |= {label for label, _ in column.holds}
    result = TrackedTable(columns)
    for _, table in sources:
        result.rows |= {label: replace(history) for label, history in table.rows.items() if label in labels}
    return result
