"""What project code is given to reach one database: a copy, the target, or none at all."""

import contextlib
import ipaddress
import socket
import ssl
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.mysql.connection import tls_options
from devtools_mcp.databases.postgresql.connection import PostgresqlConnection, libpq_keywords, milliseconds
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.migrations.rehearsal.copy import DatabaseEndpoint
from devtools_mcp.migrations.target import Target
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Relay
from devtools_mcp.storage import read_small

# The same for two sessions only if they are in one database on one server.
_IDENTITY = {
    "sqlite": "PRAGMA database_list",
    "postgresql": "SELECT pg_catalog.current_database() || ' ' || "
    "extract(epoch FROM pg_catalog.pg_postmaster_start_time())",
    "mysql": "SELECT MD5(CONCAT_WS(' ', DATABASE(), @@hostname, @@port, @@datadir))",
}
_SESSION_ID = {"postgresql": "SELECT pg_catalog.pg_backend_pid()", "mysql": "SELECT CONNECTION_ID()"}
_ENDING = {
    "postgresql": ("SELECT pg_terminate_backend({})", "SELECT 1 FROM pg_stat_activity WHERE pid = {}"),
    "mysql": ("KILL {}", "SELECT 1 FROM information_schema.processlist WHERE id = {}"),
}
_TLS_FILES = {
    "sslrootcert": ("sslrootcert", "ssl_ca", "ssl-ca", "sslca", "sslcert"),
    "sslcert": ("ssl_cert", "ssl-cert"),
    "sslkey": ("ssl_key", "ssl-key"),
}


@dataclass(frozen=True)
class Access:
    reach: DatabaseEndpoint | None = None
    connection: Connection | None = None  # ours, to the same database
    server_name: str = ""
    is_target: bool = False
    is_shared: bool = False  # a copy beside other databases: each statement is checked first

    def request(self, target: Target, sandbox: SandboxPaths) -> dict[str, Any]:
        """The part of the guest's request that is about the database."""
        engine = target.url.engine
        url = (
            self.reach.url
            if self.reach
            else DatabaseUrl(engine, "none", f"{sandbox.temp}/none", 5432, "none")
        )
        if engine == "sqlite" and not self.reach:
            url = DatabaseUrl(engine, str(Path(sandbox.temp, "none.sqlite")))
        login = {key: getattr(url, key) for key in ("engine", "database", "host", "port", "user", "password")}
        options = libpq_keywords(url).get("options", "") if engine == "postgresql" else ""
        connection = self.connection if self.reach else None
        return {
            "login": login
            | {"server_name": self.server_name, "tls": _tls_of(url, sandbox), "options": options},
            "probe": _IDENTITY[engine] if connection else "",
            "identity": str(connection.value(_IDENTITY[engine])) if connection and engine != "sqlite" else "",
            "setup": _setup(target, connection) if connection else [],
            "session_id": _SESSION_ID[engine] if self.is_target else "",
            "journaled": self.is_target,
            "ask_first": self.is_shared,
        }


def to_server(connection: Connection) -> Access:
    """The write credential, and a relay to the very host that `connection` has reached."""
    url = connection.url
    if isinstance(connection, PostgresqlConnection):  # it may have picked one of several, or a service
        info = connection.raw.info
        options = {**info.get_parameters(), **url.options}
        options = {key: value for key, value in options.items() if key not in ("service", "hostaddr")}
        url = DatabaseUrl(url.engine, info.dbname, info.host, info.port, info.user, info.password, options)
        outside = f"{url.host}/.s.PGSQL.{url.port}" if url.host.startswith("/") else info.hostaddr or url.host
    else:
        outside = url.host or "localhost"
    with socket.create_server(("127.0.0.1", 0)) as free:  # some sandboxes share the machine's ports
        port = free.getsockname()[1]
    if url.host.startswith("/"):  # a socket has no TLS
        url = replace(url, options={k: v for k, v in url.options.items() if "ssl" not in k and k != "tls"})
    reach = DatabaseEndpoint(
        replace(url, host="127.0.0.1", port=port), relays=[Relay(port, outside, url.port)]
    )
    return Access(reach, connection, url.host if _is_name(url.host) else "", is_target=True)


def end_sessions(target: Target, connection: Connection, sessions: list[int]) -> None:
    """A server goes on with a statement, and keeps its locks, after the client has been killed."""
    end, alive = _ENDING[target.url.engine]
    deadline = time.monotonic() + target.settings.lock_timeout_seconds
    while sessions:
        number = sessions.pop()
        with contextlib.suppress(SqlError):
            while connection.rows(alive.format(number)) and time.monotonic() < deadline:
                connection.execute(end.format(number))
                time.sleep(0.01)


def _is_name(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return not host.startswith("/")
    return False


def _setup(target: Target, connection: Connection) -> list[str]:
    """The timeouts of `Target.limit`, for the sessions that project code opens."""
    lock, statement = target.settings.lock_timeout_seconds, target.settings.timeout_seconds
    if target.url.engine == "sqlite":
        return ["PRAGMA synchronous = OFF"]  # it is always a copy
    if target.url.engine == "postgresql":
        return [
            f"SET lock_timeout = {milliseconds(lock)}",
            f"SET statement_timeout = {milliseconds(statement)}",
        ]
    seconds = max(round(lock), 1)
    settings = f"SET SESSION lock_wait_timeout = {seconds}, innodb_lock_wait_timeout = {seconds}"
    is_mariadb = "mariadb" in str(connection.value("SELECT VERSION()")).lower()
    return [settings + f", max_statement_time = {statement:f}" * is_mariadb]


def _tls_of(url: DatabaseUrl, sandbox: SandboxPaths) -> dict[str, str]:
    """In libpq's words, with each file copied to where the guest can read it."""
    found: dict[str, str] = {}
    if url.engine == "postgresql":
        keywords = libpq_keywords(url)
        found = {key: keywords[key] for key in ("sslmode", "sslcrl", *_TLS_FILES) if key in keywords}
    elif url.engine == "mysql" and (context := tls_options(url).get("ssl")):
        checked = "verify-full" if context.check_hostname else "verify-ca"
        found = {"sslmode": "require" if context.verify_mode == ssl.CERT_NONE else checked}
        for name, keys in _TLS_FILES.items():
            if path := next((url.options[key] for key in keys if key in url.options), ""):
                found[name] = path
    for name in found.keys() - {"sslmode"}:
        if data := read_small(found[name]):
            found[name] = sandbox.put(name, data)
            Path(sandbox.exchange_outside, name).chmod(0o600)  # libpq refuses a key that others can read
    return found
