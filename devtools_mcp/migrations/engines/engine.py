"""What the migration flow asks of a database engine."""

import contextlib
import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.splitter import Statement
from devtools_mcp.databases.url import DatabaseUrl, EngineName
from devtools_mcp.settings.schema import Database

LockKey = int | str
TryLock = Callable[[], bool]


class ForeignKeyGuard:
    """Keeps a migration from leaving rows without a parent. A server sees to that by itself."""

    def prepare(self, statements: list[Statement]) -> None:
        """Before a file's first transaction."""

    def check(self) -> None:
        """Before a file's last commit. Raises SqlError."""


class Engine(ABC):
    name: ClassVar[EngineName]  # also the name of its SQL dialect

    # Statements and transactions

    runs_alone: ClassVar[re.Pattern[str]]  # matches the start of what cannot be part of a transaction
    commits_implicitly: ClassVar[bool] = False  # such a statement then commits, where others would fail
    statements_are_atomic: ClassVar[bool] = False  # whatever statement fails, it leaves nothing behind

    def why_alone(self, statement: Statement) -> str:
        return f"line {statement.line} cannot run in a transaction"

    def begin(self, connection: Connection, as_written: str) -> None:
        connection.execute(as_written)

    @abstractmethod
    def reset_session(self, connection: Connection, schema: str) -> None:
        """Undo what an earlier file may have set, so that each starts from the same session."""

    def foreign_key_guard(self, connection: Connection, enforced_by_default: bool) -> ForeignKeyGuard:
        return ForeignKeyGuard()

    # Hazards: of those that depend on how an engine takes locks, the ones that this engine has.

    lock_hazards: ClassVar[frozenset[str]] = frozenset()
    volatile_default_rewrites: ClassVar[bool] = False

    # The history table

    has_schemas: ClassVar[bool] = False  # within one database

    @abstractmethod
    def table_names(self, connection: Connection, schema: str) -> list[str]:
        """The tables of a schema, without those that belong to the engine or to an extension."""

    def history_schema(self, connection: Connection, table: str) -> str:
        """Where a history table is, or is to be made, when its format names no schema."""
        return connection.current_schema()

    def ensure_schema(self, connection: Connection, schema: str) -> None:
        """Make the schema, if the engine has schemas and this one is missing."""
        return None

    # An apply

    @abstractmethod
    def identify(self, connection: Connection) -> object:
        """The same for two credentials that reach one database, through a pooler or a replica too."""

    def own_lock_key(self, url: DatabaseUrl) -> str:
        return "devtools-mcp:migrate"

    @contextlib.contextmanager
    def locks(self, connection: Connection, tool_keys: list[LockKey]) -> Iterator[list[TryLock]]:
        """An attempt for each lock that an apply needs: ours, then those of the format's own tool."""
        keys = [self.own_lock_key(connection.url), *tool_keys]
        yield [functools.partial(connection.try_lock, key) for key in keys]

    # Sessions that project code opens

    identity_query: ClassVar[str]  # gives two sessions the same value only in one database on one server

    def expected_identity(self, connection: Connection) -> str:
        return str(connection.value(self.identity_query))

    @abstractmethod
    def session_setup(self, connection: Connection, settings: Database) -> list[str]:
        """Statements that give such a session the timeouts of our own."""

    @abstractmethod
    def nowhere(self, folder: str) -> DatabaseUrl:
        """A URL in a private folder, for code that is to reach no database."""

    def tls_settings(self, url: DatabaseUrl) -> dict[str, str]:
        """Under libpq's names. All but `sslmode` are paths of files."""
        return {}

    def startup_options(self, url: DatabaseUrl) -> str:
        return ""


class ServerEngine(Engine):
    session_id_query: ClassVar[str]
    end_session_query: ClassVar[str]  # `{}` stands for the session's id
    find_session_query: ClassVar[str]

    def nowhere(self, folder: str) -> DatabaseUrl:
        return DatabaseUrl(self.name, "none", host=f"{folder}/none", port=5432, user="none")

    def relay_target(self, url: DatabaseUrl) -> str:
        """The host, or the path of the socket, that a relay must connect to."""
        return url.host or "localhost"

    def reached(self, connection: Connection) -> tuple[DatabaseUrl, str]:
        """The URL and the relay target of the very server that this session is on."""
        return connection.url, self.relay_target(connection.url)

    @abstractmethod
    def database_names(self, connection: Connection) -> list[str]: ...

    @abstractmethod
    def drop_database(self, connection: Connection, name: str) -> None:
        """Also ends the sessions in it."""
