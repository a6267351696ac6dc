"""A session with a MySQL or MariaDB server."""

import contextlib
import math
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
from devtools_mcp.databases.mysql.tls import tls_options
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.errors import DevtoolsError

if TYPE_CHECKING:
    import pymysql

_FAILURES: dict[int, FailureKind] = {
    1205: "lock_timeout",
    1317: "cancelled",
    1969: "statement_timeout",  # MariaDB
    3024: "statement_timeout",  # MySQL
    0: "connection_lost",  # the driver has closed it already
    1927: "connection_lost",  # killed
    2006: "connection_lost",  # the server has gone away
    2013: "connection_lost",  # lost during a query
}
_REFUSED_LOGIN = (1044, 1045, 1049, 1130, 1698)  # access denied, unknown database, host not allowed
_SYNTAX_ERROR_PLACE = re.compile(r"near '(.{1,80}?)(?:\.\.\.)?' at line (\d+)$", re.DOTALL)
_STATUS_IN_TRANSACTION = 1
# The server accepts no longer timeouts.
_LONGEST_LOCK_SECONDS = 31_536_000
_LONGEST_STATEMENT_SECONDS = 4_000_000
_MAX_PACKET_BYTES = 1 << 30

_TLS_ERROR = re.compile(r"\bSSL|\bTLS|certificate", re.I)
_VECTOR_TYPE = 242  # in the protocol, since MySQL 9


class MysqlConnection(Connection):
    _quote = "`"

    def __init__(self, url: DatabaseUrl, raw: "pymysql.Connection[Any]") -> None:
        self.url = url
        self.raw = raw
        self.is_mariadb = "mariadb" in str(self.value("SELECT VERSION()")).lower()
        self._id = int(self.value("SELECT CONNECTION_ID()"))

    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        from pymysql.cursors import SSCursor

        with self.translated(sql), self.raw.cursor(SSCursor) as cursor:
            cursor.execute(percent_style(sql) if params else sql, tuple(params) or None)
            if cursor.description:  # the rows have to be read, even when they are not wanted
                return Reply([tuple(row) for row in cursor.fetchall_unbuffered() if fetch])
            return Reply([], max(cursor.rowcount, 0))

    @contextlib.contextmanager
    def stream(self, sql: str) -> Iterator[Iterator[tuple[Any, ...]]]:
        """A query's rows, one in memory at a time."""
        from pymysql.cursors import SSCursor

        with self.translated(sql), self.raw.cursor(SSCursor) as cursor:
            cursor.execute(sql)
            yield cursor.fetchall_unbuffered()

    @contextlib.contextmanager
    def translated(self, sql: str = "") -> Iterator[None]:
        """Turn the driver's errors into SqlError."""
        import pymysql

        try:
            yield
        except pymysql.Error as error:
            number, message = _number_and_message(error)
            position = _error_position(sql, message)
            failure = _FAILURES.get(number, "sql_error")
            raise SqlError(failure, message, position=position, state=str(number)) from None

    @property
    def in_transaction(self) -> bool:
        # Ask for a fresh status. An error carries none, and a DDL statement commits even when it fails.
        try:
            self.execute("DO 0")
        except SqlError:
            return False
        return bool(getattr(self.raw, "server_status", 0) & _STATUS_IN_TRANSACTION)

    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        lock = min(max(math.ceil(lock_seconds), 1), _LONGEST_LOCK_SECONDS)
        seconds = min(max(statement_seconds, 0.001), _LONGEST_STATEMENT_SECONDS)
        if self.is_mariadb:
            statement = f"max_statement_time = {seconds:f}"
        else:
            statement = f"max_execution_time = {int(seconds * 1000)}"  # SELECT only: callers cancel the rest
        self.execute(
            f"SET SESSION lock_wait_timeout = {lock}, innodb_lock_wait_timeout = {lock}, {statement}"
        )

    def cancel(self) -> None:
        with contextlib.suppress(DevtoolsError), connect(self.url, write=True) as other:
            other.execute(f"KILL QUERY {self._id}")

    def sever(self) -> None:
        with contextlib.suppress(OSError):
            if link := vars(self.raw)["_sock"]:
                link.shutdown(socket.SHUT_RDWR)

    def try_lock(self, key: int | str) -> bool:
        return bool(self.value("SELECT GET_LOCK(?, 0)", [str(key)]))

    def unlock(self, key: int | str) -> None:
        self.execute("SELECT RELEASE_LOCK(?)", [str(key)])

    def current_schema(self) -> str:
        return self.url.database

    def column_names(self, table: str, schema: str = "") -> list[str]:
        rows = self.rows(
            "SELECT column_name FROM information_schema.columns"
            " WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position",
            [schema or self.url.database, table],
        )
        return [name for (name,) in rows]

    def set_read_timeout(self, seconds: float | None) -> None:
        """How long to wait for the server's next packet."""
        vars(self.raw)["_read_timeout"] = seconds

    def close(self) -> None:
        if self.raw.open:
            self.raw.close()


def connect(url: DatabaseUrl, *, write: bool) -> MysqlConnection:
    import pymysql

    # PyMySQL reads a type that it does not know as ASCII. Those in this set it leaves as bytes, if binary.
    vars(pymysql.connections)["TEXT_TYPES"].add(_VECTOR_TYPE)
    socket_path = url.host if url.host.startswith("/") else None
    try:
        raw = pymysql.connect(
            host="localhost" if socket_path or not url.host else url.host,
            port=url.port,
            unix_socket=socket_path,
            user=url.user or None,
            password=url.password.encode(),
            database=url.database or None,
            charset="utf8mb4",
            autocommit=True,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=CONNECT_SECONDS,  # for a port that accepts and never greets
            max_allowed_packet=_MAX_PACKET_BYTES,
            **tls_options(url),
        )
    except (pymysql.Error, OSError, UnicodeError) as error:
        number, message = _number_and_message(error)
        if number not in _REFUSED_LOGIN and _TLS_ERROR.search(message.replace(url.host, "")):
            raise tls_failed(url, message) from None
        raise cannot_connect(url, message, refused_login=number in _REFUSED_LOGIN) from None
    connection = MysqlConnection(url, raw)
    if not write:
        connection.execute("SET SESSION TRANSACTION READ ONLY")
    connection.set_read_timeout(None)
    return connection


def _error_position(sql: str, message: str) -> int | None:
    """MySQL gives no offset, but a syntax error names its line and quotes the text from there on."""
    place = _SYNTAX_ERROR_PLACE.search(message)
    if place is None:
        return None
    quoted, line_number = place.groups()
    lines_before = sql.split("\n")[: int(line_number) - 1]
    line_start = sum(len(line) + 1 for line in lines_before)
    position = sql.find(quoted, line_start)
    return position if position >= 0 else line_start


def _number_and_message(error: Exception) -> tuple[int, str]:
    if len(error.args) == 2 and isinstance(error.args[0], int):
        return error.args[0], str(error.args[1]) or "the connection is closed"
    return -1, str(error)
