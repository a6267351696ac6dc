"""Keeps what `hide` names out of Alembic's comparison of the models with the database."""

from __future__ import annotations

from typing import Any


def leave_out(context: Any, hidden: dict[str, list[str]]) -> None:
    """`hidden` has each table's hidden columns, or `*` if all of it is hidden."""
    if not hidden:
        return
    projects_filter = context.opts.get("include_object")

    def include_object(item: Any, name: str, kind: str, reflected: bool, compare_to: Any) -> bool:
        for side in (item, compare_to):
            if side is not None and _names_hidden(side, kind, reflected and compare_to is None, hidden):
                return False
        return projects_filter is None or bool(projects_filter(item, name, kind, reflected, compare_to))

    context.opts["include_object"] = include_object


def _names_hidden(item: Any, kind: str, is_removed: bool, hidden: dict[str, list[str]]) -> bool:
    if kind == "table":
        if "*" in hidden.get(item.name.casefold(), ()):
            return True
        # The downgrade of a dropped table spells out all its columns and keys.
        return is_removed and any(_column_is_hidden(column, hidden) for column in item.columns)
    if kind == "column":
        return _column_is_hidden(item, hidden)
    # An index or a constraint, whose expression or condition may name a column too.
    texts = [str(part) for part in (*getattr(item, "expressions", ()), *item.dialect_kwargs.values())]
    text = " ".join([*texts, str(getattr(item, "sqltext", ""))]).casefold()
    if any(name in text for name in hidden.get(item.table.name.casefold(), ())):
        return True
    return any(_column_is_hidden(column, hidden) for column in item.columns)


def _column_is_hidden(column: Any, hidden: dict[str, list[str]]) -> bool:
    """Also if it points at something hidden."""
    places = [(column.table.name, column.name)]
    places += [tuple(key.target_fullname.split(".")[-2:]) for key in column.foreign_keys]
    for table, name in places:
        columns = hidden.get(table.casefold(), ())
        if "*" in columns or name.casefold() in columns:
            return True
    return False
