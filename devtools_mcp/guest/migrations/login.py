"""The one database that a migration run may use, as each driver wants to be told of it."""

from __future__ import annotations

import importlib.util
import os
import socket
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

# What a project's own driver options may not decide.
_ADDRESS = {"host", "hostaddr", "port", "unix_socket", "dsn", "conninfo", "service", "read_default_file"}
_LOGIN = {"user", "username", "password", "passwd", "passfile", "database", "dbname", "db", "uri"}
# mysqlclient's names for libpq's TLS files and modes.
_MYSQL_TLS_FILES = {"sslrootcert": "ca", "sslcert": "cert", "sslkey": "key"}
_MYSQL_TLS_MODES = {"require": "REQUIRED", "verify-ca": "VERIFY_CA", "verify-full": "VERIFY_IDENTITY"}


@dataclass
class Login:
    engine: str
    database: str  # for SQLite, the file
    host: str  # 127.0.0.1, or the path of a socket (PostgreSQL: of its folder)
    port: int
    user: str
    password: str
    server_name: str  # what the server's certificate is for
    tls: dict[str, str]  # under libpq's names
    options: str  # PostgreSQL's own

    def install(self, variables: list[str]) -> None:
        """Prepare this process. Settings that read the URL from one of `variables` find it there."""
        for name in variables:
            os.environ[name] = self.url()
        if self.engine == "postgresql":
            self._set_libpq_variables()
        if self.server_name:
            self._resolve_server_name_to_relay()

    def _set_libpq_variables(self) -> None:
        for name in list(os.environ):
            if name.startswith("PG"):
                del os.environ[name]
        settings = {**self.tls, "options": self.options}
        if self.server_name:
            settings["hostaddr"] = self.host
        for key, value in settings.items():
            if value:
                os.environ[f"PG{key.upper()}"] = value

    def _resolve_server_name_to_relay(self) -> None:
        """A driver must be given the server's real name to check its certificate, yet reach the relay."""
        original = socket.getaddrinfo

        def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
            if host == self.server_name:
                host = self.host
            return original(host, *args, **kwargs)

        socket.getaddrinfo = getaddrinfo

    def url(self, scheme: str = "") -> str:
        scheme = scheme or self.engine
        if self.engine == "sqlite":
            return f"{scheme}:///{self.database}"
        login = quote(self.user, safe="")
        if self.password:
            login += ":" + quote(self.password, safe="")
        database = quote(self.database, safe="")
        if not self.host.startswith("/"):
            return f"{scheme}://{login}@{self.host}:{self.port}/{database}"
        socket_option = "host" if self.engine == "postgresql" else "unix_socket"
        return f"{scheme}://{login}@localhost/{database}?{socket_option}={quote(self.host)}"

    def host_for(self, driver: str) -> str:
        if driver == "mysqldb":  # it looks names up in C, past our getaddrinfo
            return self.host
        return self.server_name or self.host

    def driver_options(self, driver: str, own: dict[str, Any]) -> dict[str, Any]:
        """The project's `own` options for the driver, with ours for the address, the login and TLS."""
        kept = {}
        for key, value in own.items():
            if key not in _ADDRESS and key not in _LOGIN and not key.startswith("ssl"):
                kept[key] = value
        if self.engine == "mysql" and self.tls:
            kept.update(self._mysql_tls(driver))
        if driver == "asyncpg" and self.options:
            kept["server_settings"] = {**kept.get("server_settings", {}), "options": self.options}
        return kept

    def _mysql_tls(self, driver: str) -> dict[str, Any]:
        import ssl

        mode = self.tls["sslmode"]
        files = {key: self.tls[name] for name, key in _MYSQL_TLS_FILES.items() if name in self.tls}
        if driver == "mysqldb":
            options: dict[str, Any] = {"ssl_mode": _MYSQL_TLS_MODES[mode]}
            if files:
                options["ssl"] = files
            return options
        context = ssl.create_default_context(cafile=files.get("ca"))
        context.check_hostname = mode == "verify-full"
        context.verify_mode = ssl.CERT_NONE if mode == "require" else ssl.CERT_REQUIRED
        if "cert" in files:
            context.load_cert_chain(files["cert"], files.get("key"))
        return {"ssl": context}


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ValueError:  # it is imported, under another module's name
        return True
    except ImportError:
        return False
