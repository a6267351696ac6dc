"""An apply to a SQLite file. The sandbox cannot be given one file, so project code migrates a copy.

Other writers wait meanwhile, and the copy then replaces the file's pages in one transaction.
"""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.private_servers.janitor import private_home
from devtools_mcp.databases.sqlite.connection import SqliteConnection, back_up, connect
from devtools_mcp.migrations.rehearsal.copy import DatabaseEndpoint
from devtools_mcp.migrations.target import Target


class Swap:
    def __init__(
        self, target: Target, live: SqliteConnection, observer: Connection, endpoint: DatabaseEndpoint
    ) -> None:
        self.endpoint = endpoint
        self._target = target
        self._live = live
        self._observer = observer  # a second session, which sees whether anything else has written
        # In WAL mode the lock cannot be kept from one transaction to the next, so the gap is watched.
        self._uses_wal = live.value("PRAGMA journal_mode") == "wal"
        live.begin()
        self._version = observer.value("PRAGMA data_version")
        if not self._uses_wal:
            live.execute("PRAGMA locking_mode = EXCLUSIVE")
        back_up(target.url, endpoint.url.path)

    def result(self) -> SqliteConnection:
        """The copy, once no project code is running. Nothing in its folder may lead elsewhere."""
        for path in self.endpoint.url.path.parent.iterdir():
            unfinished = path.name.endswith("-journal") and path.is_file() and any(path.read_bytes()[:8])
            if path.is_symlink() or not path.is_file() or unfinished:
                raise SqlError("sql_error", "The migrations left the database with a write unfinished.")
        return connect(self.endpoint.url, write=False)

    def replace_with(self, result: SqliteConnection) -> None:
        deadline = time.monotonic() + self._target.settings.lock_timeout_seconds
        unchecked = self._uses_wal

        def after_step(status: int, *_: int) -> None:
            nonlocal unchecked
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                if time.monotonic() > deadline:
                    raise SqlError("lock_timeout", "The database is locked.")
            elif unchecked and self._observer.value("PRAGMA data_version") != self._version:
                raise SqlError("lock_timeout", "Something else wrote to the database at the last moment.")
            else:
                unchecked = False

        self._live.rollback()
        try:
            # The first step takes the write lock and commits nothing, as there is more than one page.
            result.session.raw.backup(self._live.session.raw, pages=1, progress=after_step)
        except sqlite3.Error as error:
            raise SqlError("sql_error", f"The migrated copy cannot replace the database: {error}.") from None


@contextlib.contextmanager
def swapping(target: Target, live: SqliteConnection) -> Iterator[Swap]:
    with private_home(target.project) as home, target.reader() as observer:
        url = replace(target.url, database=str(home.data / target.url.path.name))
        yield Swap(target, live, observer, DatabaseEndpoint(url, write=[str(home.data)]))
