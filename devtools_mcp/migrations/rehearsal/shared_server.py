"""A throwaway database on the server that `rehearsal_url` names."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.databases.engine import Connection, SqlError, connect
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.rehearsal.copy import CopyRequest, DatabaseEndpoint, NoRehearsal
from devtools_mcp.sandbox.policy import Relay

_OURS = re.compile("devtools_rehearsal_[0-9a-f]{12}")
_RELAY_PORT = 15432


@contextlib.contextmanager
def scratch_database(
    order: CopyRequest, why_not_private: NoRehearsal, options: list[str]
) -> Iterator[DatabaseUrl]:
    """Made with the first of `options` that the server takes. A lock of its name says that it is in use."""
    server = order.scratch_server
    if server is None:
        raise why_not_private
    if server.engine != order.target.engine:
        raise NoRehearsal(
            f"`rehearsal_url` is a {server.engine} URL, and the database is {order.target.engine}.",
            "Point it at a scratch server of the same kind.",
        )
    name = f"devtools_rehearsal_{os.urandom(6).hex()}"
    with contextlib.ExitStack() as stack:
        try:
            admin = stack.enter_context(connect(server, write=True))
            _sweep(admin)
            admin.try_lock(name)
            create_database(admin, name, options)
        except DevtoolsError as error:
            raise NoRehearsal(
                f"No copy could be made on the server of `rehearsal_url`: {error.message}",
                "Start that server, and let its user create databases.",
            ) from None
        stack.callback(_drop, admin, name)
        path = {"schema", "search_path", "currentschema"}
        kept = {key: value for key, value in server.options.items() if key not in path}
        kept |= {key: value for key, value in order.target.options.items() if key in path}
        yield replace(server, database=name, options=kept)


def create_database(admin: Connection, name: str, options: list[str]) -> None:
    for option in options:
        try:
            admin.execute(f"CREATE DATABASE {admin.quote(name)} {option}")
            return
        except SqlError:
            if option is options[-1]:
                raise


def reach(url: DatabaseUrl) -> DatabaseEndpoint:
    host = url.host or "localhost"
    if url.engine == "postgresql" and host.startswith("/"):
        host = f"{host}/.s.PGSQL.{url.port}"
    inside = replace(url, host="127.0.0.1", port=_RELAY_PORT, fallbacks=())
    return DatabaseEndpoint(inside, relays=[Relay(_RELAY_PORT, host, url.port)])


def database_names(connection: Connection) -> list[str]:
    postgresql = connection.url.engine == "postgresql"
    return [
        name
        for (name,) in connection.rows("SELECT datname FROM pg_database" if postgresql else "SHOW DATABASES")
    ]


def sweep(server: DatabaseUrl) -> None:
    """Drop the copies that killed rehearsals have left."""
    if server.engine != "sqlite":
        with connect(server, write=True) as admin:
            _sweep(admin)


def _sweep(admin: Connection) -> None:
    for name in filter(_OURS.fullmatch, database_names(admin)):
        if admin.try_lock(name):
            _drop(admin, name)
            admin.unlock(name)


def _drop(admin: Connection, name: str) -> None:
    with contextlib.suppress(SqlError):
        admin.set_timeouts(lock_seconds=10, statement_seconds=60)
        if admin.url.engine == "postgresql":
            admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            return
        for (session,) in admin.rows("SELECT id FROM information_schema.processlist WHERE db = ?", [name]):
            with contextlib.suppress(SqlError):
                admin.execute(f"KILL {int(session)}")
        admin.execute(f"DROP DATABASE IF EXISTS {name}")
