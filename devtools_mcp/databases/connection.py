"""A session with a database, and how it fails."""

import contextlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.errors import DevtoolsError

CONNECT_SECONDS = 5

FailureKind = Literal["sql_error", "lock_timeout", "statement_timeout", "cancelled", "connection_lost"]

_CERTIFICATE_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch
    "/etc/pki/tls/certs/ca-bundle.crt",  # Fedora, Red Hat
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # macOS, Alpine
)
_QUOTED_OR_PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\?""")


class SqlError(DevtoolsError):
    """A statement failed. `message` and `detail` are the database's words and may quote rows."""

    def __init__(
        self,
        code: FailureKind,
        message: str,
        *,
        detail: str = "",
        position: int | None = None,
        state: str = "",
    ) -> None:
        next_step = "Check that the database is up, then try again." if code == "connection_lost" else ""
        retryable = code in ("lock_timeout", "connection_lost")
        super().__init__(code, message, next_step, retryable=retryable)
        self.failure: FailureKind = code
        self.detail = detail
        self.position = position  # an index into the statement's text, where the engine gives one
        self.state = state  # SQLSTATE on PostgreSQL, the error number on MySQL, the name on SQLite

    def line_in(self, sql: str) -> int:
        """The line of `sql` that the error points at, from 1."""
        return sql.count("\n", 0, self.position or 0) + 1


@dataclass(frozen=True)
class Reply:
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    changed: int = 0  # rows that the statement wrote, as the engine counts them


class Connection(ABC):
    """Commits each statement by itself unless a transaction was begun. Closing rolls back."""

    url: DatabaseUrl
    _quote = '"'

    @abstractmethod
    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        """Run one statement (PostgreSQL takes several, without `params`), or raise SqlError.

        Each `?` stands for one of `params`; without any, the text is sent as it is.
        Pass `fetch=False` for a project's SQL, whose rows are not wanted.
        """

    @property
    @abstractmethod
    def in_transaction(self) -> bool:
        """Asks the engine, because a migration can COMMIT by itself and MySQL commits implicitly."""

    @abstractmethod
    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        """For every later statement. Set them again after `RESET ALL`."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running statement. For another thread to call."""

    @abstractmethod
    def try_lock(self, key: int | str) -> bool:
        """Take a named lock without waiting. It lasts until `unlock`, `close` or the process's end."""

    @abstractmethod
    def unlock(self, key: int | str) -> None: ...

    @abstractmethod
    def current_schema(self) -> str:
        """Where an unqualified table is made: `main` on SQLite, the database on MySQL."""

    @abstractmethod
    def column_names(self, table: str, schema: str = "") -> list[str]:
        """In the table's order; none if there is no such table."""

    @abstractmethod
    def close(self) -> None: ...

    def warnings(self) -> list[str]:
        """What a reader should know about this database's answers."""
        return []

    def sever(self) -> None:
        """Break the link to a server that has stopped answering. For another thread to call."""
        self.cancel()

    def copy_in(self, sql: str, data: str) -> Reply:
        """Run `COPY ... FROM stdin` with the lines that follow it in a script."""
        raise SqlError("sql_error", "Only PostgreSQL has COPY ... FROM stdin.")

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return self.execute(sql, params).rows

    def value(self, sql: str, params: Sequence[Any] = ()) -> Any:
        """The first value of the first row, or None."""
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None

    def table_exists(self, table: str, schema: str = "") -> bool:
        return bool(self.column_names(table, schema))

    def quote(self, *names: str) -> str:
        """An identifier, as in `quote(schema, table)`. Empty parts are left out."""
        mark = self._quote
        escaped = [name.replace(mark, mark + mark) for name in names if name]
        return ".".join(f"{mark}{name}{mark}" for name in escaped)

    def begin(self) -> None:
        self.execute("BEGIN")

    def commit(self) -> None:
        if self.in_transaction:
            self.execute("COMMIT")

    def rollback(self) -> None:
        if self.in_transaction:
            self.execute("ROLLBACK")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.begin()
        try:
            yield
            self.commit()
        except BaseException:
            with contextlib.suppress(SqlError):
                self.rollback()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def percent_style(sql: str) -> str:
    """One of our own statements with `%s` for each `?`, as psycopg and PyMySQL want it."""

    def convert(found: re.Match[str]) -> str:
        return "%s" if found[0] == "?" else found[0]  # a `?` inside quotes is no placeholder

    return _QUOTED_OR_PLACEHOLDER.sub(convert, sql.replace("%", "%%"))


def cannot_connect(url: DatabaseUrl, reason: str, *, refused_login: bool = False) -> DevtoolsError:
    reason = " ".join(reason.split()).rstrip(".")
    if refused_login:
        return DevtoolsError(
            "database_login_failed",
            f"{url.display} refused the login: {reason}.",
            "A person can check the user, password and database name in the URL.",
        )
    return DevtoolsError(
        "database_unreachable",
        f"Cannot connect to {url.display}: {reason}.",
        "Start the database or check its address, then try again. Other tools work without it.",
        retryable=True,
    )


def tls_failed(url: DatabaseUrl, reason: str) -> DevtoolsError:
    return DevtoolsError(
        "database_unreachable",
        f"TLS with {url.display} failed: {' '.join(reason.split()).rstrip('.')}.",
        "A person can check that the server has TLS, and a certificate for this host name. If the system "
        "does not trust its authority, name that authority's file in the URL with `sslrootcert`.",
    )


def system_certificates() -> str | None:
    """The file of the authorities that this system trusts. A driver's own OpenSSL may not know the place."""
    import ssl

    places = (ssl.get_default_verify_paths().cafile, *_CERTIFICATE_BUNDLES)
    return next((path for path in places if path and os.path.isfile(path)), None)


def refuse_unknown_tls_options(url: DatabaseUrl, known: set[str]) -> None:
    """Unknown options are ignored, except those about TLS: ignoring one could mean no encryption."""
    for key in url.options:
        if re.match("(use|require)?_?(ssl|tls)", key) and key not in known:
            supported = sorted(option for option in known if re.search("ssl|tls", option))
            raise DevtoolsError(
                "invalid_database_url",
                f"The option `{key[:40]}` in the URL of {url.display} is not supported.",
                f"Use one of: {', '.join(supported)}.",
            )
