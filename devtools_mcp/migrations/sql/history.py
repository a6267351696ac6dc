"""A format's history table on one connection."""

from collections.abc import Sequence
from typing import Any

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.engines import ENGINES
from devtools_mcp.settings.project import OWN_COMMAND
from devtools_mcp.text import few

_PERMISSION_DENIED = ("42501", "1142", "1143")


class Sql(str):
    """A value that is an expression of ours, such as CURRENT_TIMESTAMP."""


class HistoryTable:
    """Its schema is fixed at the start, so that a migration cannot move it by changing the search path."""

    def __init__(self, connection: Connection, name: str, schema: str = "") -> None:
        self.connection = connection
        self.engine = ENGINES[connection.url.engine]
        self.name = name
        self.schema = schema or self.engine.history_schema(connection, name)
        self.quoted = connection.quote(self.schema, name)

    def columns(self) -> list[str]:
        return [name.lower() for name in self.connection.column_names(self.name, self.schema)]

    def other_tables(self) -> list[str]:
        """Those in the same schema."""
        return [name for name in self.engine.table_names(self.connection, self.schema) if name != self.name]

    def select(self, columns: Sequence[str]) -> list[tuple[Any, ...]]:
        """In the order of the first column."""
        try:
            return self.connection.rows(f"SELECT {', '.join(columns)} FROM {self.quoted} ORDER BY 1")
        except SqlError as error:
            if error.state not in _PERMISSION_DENIED:
                raise
            raise DevtoolsError(
                "history_unreadable",
                f"This credential may not read the history table: {error.message}.",
                f"A person can grant it: GRANT SELECT ON {self.quoted} TO {self.connection.url.user};",
            ) from None

    def not_made_by(self, tool: str, section: str) -> DevtoolsError:
        return DevtoolsError(
            "foreign_history",
            f"The table {self.quoted} was not made by {tool}: its columns are {few(self.columns(), 10)}.",
            f"{OWN_COMMAND} A person can set `format` in {section} to the tool that migrates this database.",
        )

    def create(self, definition: str) -> None:
        """Asks first, because even IF NOT EXISTS needs the right to create."""
        if self.columns():
            return
        self.engine.ensure_schema(self.connection, self.schema)
        self.connection.execute(f"CREATE TABLE {self.quoted} ({definition})")

    def insert(self, **values: object) -> None:
        marks = ", ".join(value if isinstance(value, Sql) else "?" for value in values.values())
        self._write(f"INSERT INTO {self.quoted} ({', '.join(values)}) VALUES ({marks})", values)

    def update(self, where: dict[str, object], **values: object) -> None:
        changes = ", ".join(_equals(*pair) for pair in values.items())
        self._write(f"UPDATE {self.quoted} SET {changes}{_where(where)}", values, where)

    def delete(self, **where: object) -> None:
        self._write(f"DELETE FROM {self.quoted}{_where(where)}", where)

    def _write(self, sql: str, *groups: dict[str, object]) -> None:
        params = []
        for group in groups:
            params += [value for value in group.values() if not isinstance(value, Sql)]
        self.connection.execute(sql, params)


def _equals(column: str, value: object) -> str:
    return f"{column} = {value if isinstance(value, Sql) else '?'}"


def _where(conditions: dict[str, object]) -> str:
    if not conditions:
        return ""
    return " WHERE " + " AND ".join(_equals(column, value) for column, value in conditions.items())


def is_true(value: object) -> bool:
    """A boolean as any engine or driver stored it."""
    return value in (True, b"\x01") or str(value).lower() in ("1", "t", "true")
