"""Follows secret columns through a query's aliases and expressions, to the columns of its result."""

from typing import Any

import sqlglot
from sqlglot import exp

from devtools_mcp.databases.mentions import Mentions

_SQLGLOT_DIALECTS = {"sqlite": "sqlite", "postgresql": "postgres", "mysql": "mysql"}


def trace_secrets(
    query: Mentions, columns: set[str], tables: set[str], outputs: list[str]
) -> set[int] | None:
    """The indexes of the `outputs` that come from these secret columns, or from whole rows of these tables.

    None if the query is too complex to tell.
    """
    try:
        tree = sqlglot.parse_one(query.sql, _SQLGLOT_DIALECTS[query.dialect])
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None if columns & query.all else set()
    tracer = _Tracer(tree, columns, tables)
    tracer.follow_aliases()
    if tracer.renames_by_position():
        return None
    return tracer.secret_outputs(outputs)


class _Tracer:
    def __init__(self, tree: Any, columns: set[str], tables: set[str]) -> None:
        self._tree = tree
        self._columns = set(columns)  # names that stand for a secret value
        self._sources: set[str] = set()  # names of tables and subqueries whose rows hold one
        for table in tree.find_all(exp.Table):
            if table.name.casefold() in tables:
                self._sources.add(table.alias_or_name.casefold())

    def follow_aliases(self) -> None:
        """An alias can stand for another alias, so repeat until no name is added."""
        while True:
            before = len(self._columns) + len(self._sources)
            for alias in self._tree.find_all(exp.Alias):
                if self._carries_secret(alias.this):
                    self._columns.add(alias.alias.casefold())
            for subquery in self._tree.find_all(exp.Subquery, exp.CTE, exp.Lateral):
                if subquery.alias and self._carries_secret(subquery.this):
                    self._sources.add(subquery.alias.casefold())
            for table in self._tree.find_all(exp.Table):
                if table.alias and table.name.casefold() in self._sources:
                    self._sources.add(table.alias.casefold())
            if len(self._columns) + len(self._sources) == before:
                return

    def renames_by_position(self) -> bool:
        """As in `FROM users AS u(a, b)`, where any of the new names may be the secret."""
        aliases = self._tree.find_all(exp.TableAlias)
        return any(alias.columns and alias.name.casefold() in self._sources for alias in aliases)

    def secret_outputs(self, outputs: list[str]) -> set[int] | None:
        masked = {index for index, name in enumerate(outputs) if name.casefold() in self._columns}
        for select in self._tree.find_all(exp.Select):
            for position, item in enumerate(select.expressions):
                if item.is_star or not self._carries_secret(item):
                    continue
                index = _output_index(select, position, len(outputs))
                if index is not None:
                    masked.add(index)
                elif not _keeps_its_name(item, select) and not select.find_ancestor(exp.Predicate):
                    return None
        return masked

    def _carries_secret(self, node: Any) -> bool:
        if isinstance(node, exp.Count | exp.Predicate | exp.Length):
            return False  # a count, a comparison or a length does not show the value
        if isinstance(node, exp.Column):
            if node.is_star:
                return node.table.casefold() in self._sources
            name = node.name.casefold()
            return name in self._columns or name in self._sources
        if isinstance(node, exp.Select):
            return any(isinstance(item, exp.Star) or self._carries_secret(item) for item in node.expressions)
        return any(map(self._carries_secret, node.iter_expressions()))


def _output_index(select: exp.Select, position: int, output_count: int) -> int | None:
    """Which result column an item of a SELECT list becomes. None in a subquery, or between two `*`."""
    if select.parent_select is not None or select.find_ancestor(exp.CTE) is not None:
        return None
    stars = [index for index, item in enumerate(select.expressions) if item.is_star]
    if not stars or position < stars[0]:
        return position
    if position > stars[-1]:  # `*` has an unknown width, so count from the end
        return output_count - len(select.expressions) + position
    return None


def _keeps_its_name(item: Any, select: exp.Select) -> bool:
    """A UNION gives all its branches the column names of the first."""
    return isinstance(item, exp.Alias | exp.Column) and not isinstance(select.parent, exp.SetOperation)
