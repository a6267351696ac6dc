"""What project code is given to reach one database: a copy, the target, or none at all."""

import contextlib
import ipaddress
import socket
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.migrations.engines import SERVER_ENGINES
from devtools_mcp.migrations.rehearsal.copy import DatabaseEndpoint
from devtools_mcp.migrations.target import Target
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Relay
from devtools_mcp.storage import read_small


@dataclass(frozen=True)
class Access:
    endpoint: DatabaseEndpoint | None = None
    connection: Connection | None = None  # ours, to the same database
    server_name: str = ""  # what the server's certificate is for
    is_target: bool = False
    is_shared: bool = False  # a copy beside other databases: each statement is checked first

    def request(self, target: Target, sandbox: SandboxPaths) -> dict[str, Any]:
        """The part of the guest's request that is about the database."""
        engine = target.engine
        url = self.endpoint.url if self.endpoint else engine.nowhere(sandbox.temp)
        request: dict[str, Any] = {
            "login": {
                "engine": url.engine,
                "database": url.database,
                "host": url.host,
                "port": url.port,
                "user": url.user,
                "password": url.password,
                "server_name": self.server_name,
                "tls": _copy_in_files(engine.tls_settings(url), sandbox),
                "options": engine.startup_options(url),
            },
            "probe": "",
            "identity": "",
            "setup": [],
            "session_id": SERVER_ENGINES[url.engine].session_id_query if self.is_target else "",
            "journaled": self.is_target,
            "ask_first": self.is_shared,
        }
        if self.endpoint and self.connection:
            request["probe"] = engine.identity_query
            request["identity"] = engine.expected_identity(self.connection)
            request["setup"] = engine.session_setup(self.connection, target.settings)
        return request


def to_server(connection: Connection) -> Access:
    """The write credential, and a relay to the very host that `connection` has reached."""
    url, relay_target = SERVER_ENGINES[connection.url.engine].reached(connection)
    with socket.create_server(("127.0.0.1", 0)) as free:  # some sandboxes share the machine's ports
        port = free.getsockname()[1]
    inside = replace(url, host="127.0.0.1", port=port)
    if url.host.startswith("/"):  # a socket has no TLS
        options = {key: value for key, value in url.options.items() if "ssl" not in key and key != "tls"}
        inside = replace(inside, options=options)
    endpoint = DatabaseEndpoint(inside, relays=[Relay(port, relay_target, url.port)])
    server_name = url.host if _is_name(url.host) else ""
    return Access(endpoint, connection, server_name, is_target=True)


def end_sessions(target: Target, connection: Connection, sessions: list[int]) -> None:
    """A server goes on with a statement, and keeps its locks, after the client has been killed."""
    engine = SERVER_ENGINES[target.url.engine]
    deadline = time.monotonic() + target.settings.lock_timeout_seconds
    while sessions:
        number = sessions.pop()
        with contextlib.suppress(SqlError):
            while connection.rows(engine.find_session_query.format(number)) and time.monotonic() < deadline:
                connection.execute(engine.end_session_query.format(number))
                time.sleep(0.01)


def _is_name(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return not host.startswith("/")
    return False


def _copy_in_files(tls: dict[str, str], sandbox: SandboxPaths) -> dict[str, str]:
    """The same settings, with each file copied to where the guest can read it."""
    inside = dict(tls)
    for name in tls.keys() - {"sslmode"}:
        if data := read_small(tls[name]):
            inside[name] = sandbox.put(name, data)
            Path(sandbox.exchange_outside, name).chmod(0o600)  # libpq refuses a key that others can read
    return inside
