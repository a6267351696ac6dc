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
        """Settings that read the URL from one of `variables` find it there."""
        os.environ.update(dict.fromkeys(variables, self.url()))
        if self.engine == "postgresql":
            for name in [name for name in os.environ if name.startswith("PG")]:
                del os.environ[name]
            found = {**self.tls, "options": self.options, "hostaddr": self.host if self.server_name else ""}
            os.environ.update({f"PG{key.upper()}": value for key, value in found.items() if value})
        if self.server_name:
            resolve = socket.getaddrinfo
            socket.getaddrinfo = lambda host, *args, **kwargs: resolve(
                self.host if host == self.server_name else host, *args, **kwargs
            )

    def url(self, scheme: str = "") -> str:
        scheme = scheme or self.engine
        if self.engine == "sqlite":
            return f"{scheme}:///{self.database}"
        login = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        start = f"{scheme}://{login}@"
        if not self.host.startswith("/"):
            return f"{start}{self.host}:{self.port}/{quote(self.database, safe='')}"
        key = "host" if self.engine == "postgresql" else "unix_socket"
        return f"{start}localhost/{quote(self.database, safe='')}?{key}={quote(self.host)}"

    def host_for(self, driver: str) -> str:
        """mysqlclient looks names up in C, where the relay cannot stand in."""
        return self.host if driver == "mysqldb" else self.server_name or self.host

    def driver_options(self, driver: str, own: dict[str, Any]) -> dict[str, Any]:
        kept = {
            key: value
            for key, value in own.items()
            if key not in _ADDRESS | _LOGIN and not key.startswith("ssl")
        }
        if self.engine == "mysql" and self.tls:
            kept.update(self._mysql_tls(driver))
        if driver == "asyncpg" and self.options:
            kept["server_settings"] = {**kept.get("server_settings", {}), "options": self.options}
        return kept

    def _mysql_tls(self, driver: str) -> dict[str, Any]:
        import ssl

        mode = self.tls["sslmode"]
        files = {"ca": "sslrootcert", "cert": "sslcert", "key": "sslkey"}
        files = {key: self.tls[name] for key, name in files.items() if name in self.tls}
        if driver == "mysqldb":
            modes = {"require": "REQUIRED", "verify-ca": "VERIFY_CA", "verify-full": "VERIFY_IDENTITY"}
            return {"ssl_mode": modes[mode], **({"ssl": files} if files else {})}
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
