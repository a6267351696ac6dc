"""The database that migrations are for."""

import hashlib
import json
from dataclasses import dataclass

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.engine import connect
from devtools_mcp.databases.url import DatabaseUrl, resolve_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.engines import ENGINES, Engine
from devtools_mcp.migrations.spec import NO_ENV, GivenEnv
from devtools_mcp.settings.project import SERVICE_PREFIX, Project
from devtools_mcp.settings.schema import Database


@dataclass(frozen=True)
class Target:
    project: Project
    name: str
    settings: Database
    url: DatabaseUrl  # the read credential
    env: GivenEnv = NO_ENV  # for the project's code

    @property
    def engine(self) -> Engine:
        return ENGINES[self.url.engine]

    @property
    def is_service(self) -> bool:
        return self.name.startswith(SERVICE_PREFIX)

    @property
    def section(self) -> str:
        """Its heading in devtools.toml."""
        if self.is_service:
            return f"[services.{self.name.removeprefix(SERVICE_PREFIX)}]"
        return f"[databases.{self.name}]"

    @property
    def file_in_project(self) -> str | None:
        """The path from the root, if the database is a file in the project."""
        if self.url.is_file and self.url.path.is_relative_to(self.project.root):
            return self.url.path.relative_to(self.project.root).as_posix()
        return None

    @property
    def display(self) -> str:
        """Where it is, without a password."""
        if self.file_in_project:
            return f"sqlite:///{self.file_in_project}"
        return self.url.display

    @property
    def key(self) -> str:
        """A file name for what is kept about this database."""
        return digest(self.url.identity)[:24]

    def reader(self) -> Connection:
        connection = connect(self.url)
        connection.set_timeouts(
            lock_seconds=self.settings.lock_timeout_seconds,
            statement_seconds=self.settings.query_timeout_seconds,
        )
        return connection

    def require_writer(self) -> None:
        """Refuse if no write credential is named. Does not fetch it."""
        if self.settings.migrator_url is not None or self.url.is_file:
            return
        trust = self.project.command_line("trust")
        step = f"A person can add `migrator_url` to {self.section} in devtools.toml and run `{trust}`"
        if self.name == "staging":
            step += ", or set STAGING_MIGRATOR_DSN for the server"
        raise DevtoolsError(
            "no_migrator", f"The database `{self.name}` has a read credential only.", f"{step}."
        )

    def write_url(self) -> DatabaseUrl:
        """Fetches the write credential: for a confirmed apply alone."""
        self.require_writer()
        source = self.settings.migrator_url
        url = self.url if source is None else resolve_url(self.project, source)
        if url.engine != self.url.engine or (url.is_file and url.path != self.url.path):
            raise self.mismatch()
        return url

    def mismatch(self) -> DevtoolsError:
        return DevtoolsError(
            "target_mismatch",
            f"`migrator_url` and `url` of `{self.name}` lead to different databases. Nothing was applied.",
            "A person can point both at the same database.",
        )

    def check_same_schema(self, writer: Connection) -> None:
        """A name without a schema must mean the same table to the apply as it did to the rehearsal."""
        if self.settings.migrator_url is None:
            return
        with self.reader() as reader:
            rehearsed, applied = reader.current_schema(), writer.current_schema()
        if rehearsed != applied:
            raise DevtoolsError(
                "target_mismatch",
                f"`migrator_url` of `{self.name}` works in the schema `{applied}`, and its `url` in "
                f"`{rehearsed}`, so the rehearsal was of other tables. Nothing was applied.",
                f"A person can add `?schema={applied}` to both URLs, and let the reader use that schema.",
            )

    def set_migration_timeouts(self, connection: Connection) -> None:
        connection.set_timeouts(
            lock_seconds=self.settings.lock_timeout_seconds, statement_seconds=self.settings.timeout_seconds
        )


def open_target(project: Project, database: str = "", env: GivenEnv = NO_ENV) -> Target:
    name, settings = project.database(database)
    return Target(project, name, settings, resolve_url(project, settings.url), env)


def fingerprint(connection: Connection) -> str:
    """The same for two credentials that reach one database, through a pooler or a replica too."""
    return digest(ENGINES[connection.url.engine].identify(connection))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
