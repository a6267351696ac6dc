"""A session with a SQLite file."""

import contextlib
import hashlib
import os
import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from devtools_mcp import storage
from devtools_mcp.databases.connection import Connection, FailureKind, Reply, SqlError
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.guest.sqlite.session import Session
from devtools_mcp.settings.folders import state_folder

DRIVER_ERRORS = (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError, MemoryError)
_READ_THE_FILE = "SELECT count(*) FROM sqlite_master"  # SQLite opens and locks a file only when it must
_NAMED_IN_ERROR = re.compile(r'near "(.+)": syntax error|no such \w+: (.+)')


class SqliteDialect(Connection):
    """What is the same for a file opened here and one opened in the sandbox."""

    def begin(self) -> None:
        self.execute("BEGIN IMMEDIATE")

    def current_schema(self) -> str:
        return "main"

    def column_names(self, table: str, schema: str = "") -> list[str]:
        return [row[1] for row in self.rows(f"PRAGMA main.table_xinfo({self.quote(table)})")]


class SqliteConnection(SqliteDialect):
    def __init__(self, url: DatabaseUrl, session: Session) -> None:
        self.url = url
        self.session = session
        self._locks: dict[int | str, int] = {}

    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        try:
            return Reply(*self.session.run(sql, params, fetch))
        except DRIVER_ERRORS as error:
            raise sql_error(sql, *self.session.describe(error)) from None

    @property
    def in_transaction(self) -> bool:
        return self.session.raw.in_transaction

    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        self.execute(f"PRAGMA busy_timeout = {int(lock_seconds * 1000)}")
        self.session.statement_seconds = statement_seconds

    def cancel(self) -> None:
        with contextlib.suppress(sqlite3.ProgrammingError):  # closed meanwhile
            self.session.raw.interrupt()

    def try_lock(self, key: int | str) -> bool:
        # SQLite has no named locks, so this one holds among this user's processes alone.
        if key in self._locks:
            return True
        digest = hashlib.sha256(os.fsencode(f"{self.url.database}\n{key}")).hexdigest()
        folder = storage.private_folder(state_folder() / "locks")
        descriptor = storage.try_lock(folder / digest[:32])
        if descriptor is None:
            return False
        self._locks[key] = descriptor
        return True

    def unlock(self, key: int | str) -> None:
        if key in self._locks:
            os.close(self._locks.pop(key))

    def close(self) -> None:
        self.session.raw.close()
        for key in list(self._locks):
            self.unlock(key)


def connect(url: DatabaseUrl, *, write: bool) -> SqliteConnection:
    exists = os.path.lexists(url.path)
    if exists and (not url.path.is_file() or os.path.realpath(url.path) != url.database):
        raise _unusable(url, "it is not a regular file")
    try:
        if write:
            url.path.parent.mkdir(parents=True, exist_ok=True)
            mode = "rwc"
        else:
            mode = "ro" if exists else "memory"
        session = Session(url.database, mode)
    except (OSError, sqlite3.Error) as error:
        raise _unusable(url, str(error)) from None
    connection = SqliteConnection(url, session)
    try:
        connection.execute(_READ_THE_FILE)
        connection.execute(f"PRAGMA query_only = {int(not write)}")
    except SqlError as error:
        connection.close()
        if error.state == "SQLITE_READONLY_ROLLBACK":
            _roll_back_journal(url)
            return connect(url, write=write)
        if error.failure == "lock_timeout":
            raise
        raise _unusable(url, error.message) from None
    return connection


def back_up(url: DatabaseUrl, destination: Path) -> None:
    """A consistent copy, with what is still in the write-ahead log, that only this user can read."""
    os.close(os.open(destination, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    with connect(url, write=False) as source:
        # Take the read lock first, which has a timeout. backup() would wait for a writer forever.
        source.execute("BEGIN")
        source.execute(_READ_THE_FILE)
        copy = sqlite3.connect(destination)
        try:
            source.session.raw.backup(copy)
        except sqlite3.Error as error:
            raise DevtoolsError(
                "copy_failed", f"Cannot copy {url.name}: {error}.", "Free some disk space, then try again."
            ) from None
        finally:
            copy.close()


def sql_error(sql: str, failure: str, message: str, name: str) -> SqlError:
    # Python does not pass on SQLite's error offset. If the word that it names occurs once, that is the place.
    position = None
    if named := _NAMED_IN_ERROR.match(message):
        word = named[1] or named[2]
        if sql.count(word) == 1:
            position = sql.find(word)
    return SqlError(cast(FailureKind, failure), message, position=position, state=name)


def _roll_back_journal(url: DatabaseUrl) -> None:
    """A writer was killed. Nobody can read the file until a session that may write has looked at it."""
    session = Session(url.database, "rw")
    try:
        session.run(_READ_THE_FILE, (), fetch=False)
    except sqlite3.Error as error:
        raise _unusable(url, f"an interrupted write cannot be rolled back ({error})") from None
    finally:
        session.raw.close()


def _unusable(url: DatabaseUrl, reason: str) -> DevtoolsError:
    return DevtoolsError(
        "database_unreachable",
        f"Cannot open {url.display}: {reason}.",
        "Check that the URL names a SQLite file that this user may open.",
    )
