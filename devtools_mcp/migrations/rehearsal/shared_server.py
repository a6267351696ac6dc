"""A throwaway database on the server that `rehearsal_url` names."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from devtools_mcp.databases.engine import Connection, SqlError, connect
from devtools_mcp.databases.private_servers.program import CannotStart
from devtools_mcp.databases.url import SCHEMA_OPTIONS, DatabaseUrl
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.engines import SERVER_ENGINES
from devtools_mcp.migrations.rehearsal.copy import CopyRequest, DatabaseEndpoint, NoRehearsal
from devtools_mcp.sandbox.policy import Relay

_OURS = re.compile("devtools_rehearsal_[0-9a-f]{12}")
_RELAY_PORT = 15432


@contextlib.contextmanager
def scratch_database(
    request: CopyRequest, why_not_private: CannotStart, options: list[str]
) -> Iterator[DatabaseUrl]:
    """Made with the first of `options` that the server accepts. A lock of its name marks it as in use."""
    server = request.scratch_server
    if server is None:
        other_way = "set the database's `rehearsal_url` to a scratch server, such as one in Docker"
        raise NoRehearsal(why_not_private.message, f"{why_not_private.remedy}, or {other_way}.")
    if server.engine != request.target.engine:
        raise NoRehearsal(
            f"`rehearsal_url` is a {server.engine} URL, and the database is {request.target.engine}.",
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
        kept = {key: value for key, value in server.options.items() if key not in SCHEMA_OPTIONS}
        kept |= {key: value for key, value in request.target.options.items() if key in SCHEMA_OPTIONS}
        yield replace(server, database=name, options=kept)


def create_database(admin: Connection, name: str, options: list[str]) -> None:
    for option in options:
        try:
            admin.execute(f"CREATE DATABASE {admin.quote(name)} {option}")
            return
        except SqlError:
            if option is options[-1]:
                raise


def endpoint(url: DatabaseUrl) -> DatabaseEndpoint:
    relay = Relay(_RELAY_PORT, SERVER_ENGINES[url.engine].relay_target(url), url.port)
    inside = replace(url, host="127.0.0.1", port=_RELAY_PORT, fallbacks=())
    return DatabaseEndpoint(inside, relays=[relay])


def database_names(connection: Connection) -> list[str]:
    return SERVER_ENGINES[connection.url.engine].database_names(connection)


def sweep(url_fields: dict[str, Any]) -> None:
    """Drop the copies that killed rehearsals have left."""
    server = DatabaseUrl(**url_fields)
    if not server.is_file:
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
        SERVER_ENGINES[admin.url.engine].drop_database(admin, name)
