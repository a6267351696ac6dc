"""A session with a PostgreSQL server."""

import contextlib
import hashlib
import re
import socket
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from devtools_mcp.databases.connection import (
    CONNECT_SECONDS,
    Connection,
    FailureKind,
    Reply,
    SqlError,
    cannot_connect,
    percent_style,
    tls_failed,
)
from devtools_mcp.databases.postgresql.options import libpq_keywords, session_settings
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.text import decode

if TYPE_CHECKING:
    import psycopg

_LONGEST_MS = 2**31 - 1
_LOCK_NOT_AVAILABLE = "55P03"
_QUERY_CANCELED = "57014"  # by a cancel request, or by statement_timeout
_TLS_ERROR = re.compile(
    r"SSL error|SSL SYSCALL|support SSL|certificate(?! authentication)|sslmode|private key"
)
_REFUSED_LOGIN = re.compile("authentication failed|no password|does not exist|pg_hba|permission denied")


class PostgresqlConnection(Connection):
    def __init__(self, url: DatabaseUrl, raw: "psycopg.Connection[tuple[Any, ...]]") -> None:
        self.url = url
        self.raw = raw
        self._cancelled = False
        # The URL's settings as `name = value`, for a session that did not get them as start-up options.
        self.own_settings: list[str] = []
        # Such a database stores any bytes. Latin-1 is the one client encoding in which all of them pass.
        self._is_untyped = raw.info.parameter_status("server_encoding") == "SQL_ASCII"

    def to_wire(self, value: Any) -> Any:
        """Text as the driver must be given it."""
        if isinstance(value, list | tuple):
            return [self.to_wire(each) for each in value] if self._is_untyped else value
        return value.encode().decode("latin-1") if self._is_untyped and isinstance(value, str) else value

    def from_wire(self, value: Any) -> Any:
        if not self._is_untyped or not isinstance(value, str) or value.isascii():
            return value
        return decode(value.encode("latin-1", "replace"))

    def warnings(self) -> list[str]:
        if not self._is_untyped:
            return []
        return ["The database's encoding is SQL_ASCII, so text that is not UTF-8 is shown as Windows-1252."]

    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        if "\0" in sql:  # libpq would silently send the text before it
            raise SqlError("sql_error", "The statement holds a NUL character.", position=sql.index("\0"))
        with self.translated(), self.raw.cursor() as cursor:
            cursor.execute(self.to_wire(percent_style(sql) if params else sql), self.to_wire(params) or None)
            rows = cursor.fetchall() if fetch and cursor.description else []
            if self._is_untyped:
                rows = [tuple(map(self.from_wire, row)) for row in rows]
            # CREATE TABLE AS also has the status SELECT, but it returns no columns.
            status = cursor.statusmessage or ""
            if cursor.description and status.startswith("SELECT"):
                return Reply(rows)
            return Reply(rows, changed=max(cursor.rowcount, 0))

    def copy_in(self, sql: str, data: str) -> Reply:
        with self.translated(), self.raw.cursor() as cursor:
            with cursor.copy(self.to_wire(sql)) as copy:
                copy.write(self.to_wire(data))
            return Reply([], max(cursor.rowcount, 0))

    @contextlib.contextmanager
    def translated(self) -> Iterator[None]:
        """Turn the driver's errors into SqlError."""
        import psycopg

        try:
            yield
        except psycopg.Error as error:
            raise self._error(error) from None

    @property
    def in_transaction(self) -> bool:
        return self.raw.info.transaction_status.name in ("INTRANS", "INERROR")

    @property
    def major_version(self) -> int:
        return self.raw.info.server_version // 10000

    def is_pooled(self) -> bool:
        """A pooler such as PgBouncer reports a made-up process id, which differs from the server's."""
        return bool(self.value("SELECT pg_catalog.pg_backend_pid()") != self.raw.info.backend_pid)

    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        self.execute(_timeouts(lock_seconds, statement_seconds))

    def cancel(self) -> None:
        import psycopg

        self._cancelled = True
        with contextlib.suppress(psycopg.Error):
            self.raw.cancel_safe(timeout=CONNECT_SECONDS)

    def sever(self) -> None:
        import psycopg

        with (
            contextlib.suppress(OSError, psycopg.Error),
            socket.socket(fileno=socket.dup(self.raw.fileno())) as link,
        ):
            link.shutdown(socket.SHUT_RDWR)

    def try_lock(self, key: int | str) -> bool:
        return bool(self.value(f"SELECT pg_catalog.pg_try_advisory_lock({_lock_number(key)})"))

    def unlock(self, key: int | str) -> None:
        self.execute(f"SELECT pg_catalog.pg_advisory_unlock({_lock_number(key)})")

    def current_schema(self) -> str:
        # The server answers NULL while the schema that the URL names does not exist.
        from_server = self.value("SELECT pg_catalog.current_schema()")
        from_url = self.url.schema.partition(",")[0].strip(' "')
        return str(from_server or from_url or "public")

    def column_names(self, table: str, schema: str = "") -> list[str]:
        rows = self.rows(
            "SELECT a.attname FROM pg_catalog.pg_attribute a"
            " JOIN pg_catalog.pg_class c ON c.oid = a.attrelid"
            " JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
            " WHERE c.relname = ? AND n.nspname = ? AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
            " AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum",
            [table, schema or self.current_schema()],
        )
        return [name for (name,) in rows]

    def close(self) -> None:
        self.raw.close()

    def _error(self, error: "psycopg.Error") -> SqlError:
        state = error.sqlstate or ""
        failure: FailureKind = "sql_error"
        if self.raw.closed:
            failure = "connection_lost"
        elif state == _LOCK_NOT_AVAILABLE:
            failure = "lock_timeout"
        elif state == _QUERY_CANCELED:
            failure = "cancelled" if self._cancelled else "statement_timeout"
        self._cancelled = False

        report = error.diag
        message = report.message_primary or " ".join(str(error).split())
        detail = " ".join(part for part in (report.message_detail, report.message_hint) if part)
        position = None
        if report.statement_position:
            position = int(report.statement_position) - 1  # the server counts from 1
        return SqlError(
            failure, self.from_wire(message), detail=self.from_wire(detail), position=position, state=state
        )


class ReadingConnection(PostgresqlConnection):
    """Runs everything in a read-only transaction, and commits none.

    That way no setting outlives the transaction. A pooler may hand the session to the application next.
    """

    _timeouts = ""

    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        if self.in_transaction:
            return super().execute(sql, params, fetch=fetch)
        self.begin()
        try:
            return super().execute(sql, params, fetch=fetch)
        finally:
            self.rollback()

    def begin(self) -> None:
        settings = "".join(f"SET LOCAL {setting}; " for setting in self.own_settings)
        super().execute(f"BEGIN READ ONLY; {settings}{self._timeouts}")

    def commit(self) -> None:
        self.rollback()

    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        """From the next transaction on."""
        self._timeouts = _timeouts(lock_seconds, statement_seconds)


def connect(url: DatabaseUrl, *, write: bool) -> PostgresqlConnection:
    try:
        import psycopg  # noqa: F401
    except ImportError:  # where psycopg has no wheel with a libpq of its own, such as Windows on Arm
        raise DevtoolsError(
            "driver_missing",
            "PostgreSQL's client library, libpq, was not found.",
            "A person can install PostgreSQL's client for this Python's architecture (libpq5 on Debian), "
            "put its bin folder on PATH, and restart the server.",
        ) from None
    keywords = libpq_keywords(url)
    # A pooler refuses start-up options, or drops them without a word, so each session sets them itself too.
    # A writer still offers them, since only they outlast a RESET ALL in a migration.
    settings, other_options = session_settings(keywords.get("options", ""))
    without_settings = keywords | {"options": other_options}
    try:
        raw = _open(url, keywords if write else without_settings)
    except DevtoolsError as error:
        if "unsupported startup parameter" not in error.message:
            raise
        raw = _open(url, without_settings)
    connection = PostgresqlConnection(url, raw) if write else ReadingConnection(url, raw)
    connection.own_settings = settings
    if write:
        for setting in settings:
            connection.execute(f"SET {setting}")
    return connection


def _open(url: DatabaseUrl, keywords: dict[str, str]) -> "psycopg.Connection[tuple[Any, ...]]":
    import psycopg
    from psycopg.conninfo import make_conninfo

    given = {key: value for key, value in keywords.items() if value}
    try:
        # Prepared statements do not survive a pooler, or a migration that changes their tables.
        raw = psycopg.connect(make_conninfo(**given), autocommit=True, prepare_threshold=None)
    except (psycopg.Error, UnicodeError) as error:
        reason = str(error).partition("\n")[0].rpartition("failed: ")[2]
        if _TLS_ERROR.search(reason) and "pg_hba" not in reason:
            raise tls_failed(url, reason) from None
        raise cannot_connect(url, reason, refused_login=bool(_REFUSED_LOGIN.search(reason))) from None
    is_untyped = raw.info.parameter_status("server_encoding") == "SQL_ASCII"
    if is_untyped and keywords["client_encoding"] != "LATIN1":
        raw.close()
        return _open(url, keywords | {"client_encoding": "LATIN1"})
    return raw


def milliseconds(seconds: float) -> int:
    """At least 1, since 0 would switch a timeout off."""
    return min(max(int(seconds * 1000), 1), _LONGEST_MS)


def _timeouts(lock_seconds: float, statement_seconds: float) -> str:
    lock = milliseconds(lock_seconds)
    statement = milliseconds(statement_seconds)
    return f"SET lock_timeout = {lock}; SET statement_timeout = {statement}"


def _lock_number(key: int | str) -> int:
    if isinstance(key, int):
        return key
    digest = hashlib.sha256(key.encode()).digest()
    return int.from_bytes(digest[:7])  # 7 bytes always fit a signed bigint
