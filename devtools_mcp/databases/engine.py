"""The engines, behind one Protocol."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from devtools_mcp.databases import mysql, postgresql, sqlite
from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.schema import Schema
from devtools_mcp.databases.url import DatabaseUrl, EngineName
from devtools_mcp.databases.values import QueryRows, Value

__all__ = ["ENGINES", "Connection", "Engine", "SqlError", "connect", "read_schema"]


class Engine(Protocol):
    def connect(self, url: DatabaseUrl, *, write: bool) -> Connection:
        """Without `write` the session is read-only. With it, a missing SQLite file is made."""

    def read_schema(self, connection: Connection) -> Schema: ...

    def select(
        self, connection: Connection, sql: str, params: Sequence[Value], limit: int, hiding: Hiding
    ) -> AbstractContextManager[QueryRows]:
        """Run a query that nobody has reviewed, on a read-only session that is closed afterwards."""

    def excess_rights(self, connection: Connection) -> list[str]:
        """What the credential can do besides reading, such as "can write"."""


ENGINES: dict[EngineName, Engine] = {"sqlite": sqlite, "postgresql": postgresql, "mysql": mysql}


def connect(url: DatabaseUrl, *, write: bool = False) -> Connection:
    """Answers within seconds if the database is down. A SQLite file that is not there reads as empty."""
    return ENGINES[url.engine].connect(url, write=write)


def read_schema(connection: Connection) -> Schema:
    return ENGINES[connection.url.engine].read_schema(connection)
