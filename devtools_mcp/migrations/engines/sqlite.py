"""Migrations on SQLite."""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.splitter import Statement
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.migrations.engines.engine import Engine, ForeignKeyGuard, LockKey, TryLock
from devtools_mcp.migrations.sql.shape import head
from devtools_mcp.settings.schema import Database
from devtools_mcp.text import plural

_FOREIGN_KEYS_PRAGMA = re.compile(r"PRAGMA (?:\S+\.)?FOREIGN_KEYS [=(] (\S+)", re.I)
_MAY_ORPHAN = re.compile(r"INSERT|UPDATE|DELETE|REPLACE|WITH|DROP|ALTER", re.I)


class Sqlite(Engine):
    name = "sqlite"
    runs_alone = re.compile(r"VACUUM\b|PRAGMA (\S+\.)?(JOURNAL_MODE|SYNCHRONOUS|WAL_CHECKPOINT)\b", re.I)
    statements_are_atomic = True
    identity_query = "PRAGMA database_list"

    def begin(self, connection: Connection, as_written: str) -> None:
        # Take the write lock at once: waiting for it later can fail without a timeout.
        connection.execute("BEGIN IMMEDIATE")

    def reset_session(self, connection: Connection, schema: str) -> None:
        """Only `foreign_keys` matters, and the guard sets that for each file."""

    def foreign_key_guard(self, connection: Connection, enforced_by_default: bool) -> ForeignKeyGuard:
        return _OrphanCounter(connection, enforced_by_default)

    def table_names(self, connection: Connection, schema: str) -> list[str]:
        rows = connection.rows(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_'"
        )
        return [name for (name,) in rows]

    def identify(self, connection: Connection) -> object:
        return connection.url.identity

    @contextlib.contextmanager
    def locks(self, connection: Connection, tool_keys: list[LockKey]) -> Iterator[list[TryLock]]:
        with super().locks(connection, tool_keys) as attempts, contextlib.ExitStack() as stack:
            if sys.platform != "win32":
                # A named lock holds among one user's processes. One on the folder holds among all users.
                folder = os.open(connection.url.path.parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                attempts.append(functools.partial(_try_flock, folder))
            yield attempts

    def expected_identity(self, connection: Connection) -> str:
        return ""  # the guest compares the files

    def session_setup(self, connection: Connection, settings: Database) -> list[str]:
        return ["PRAGMA synchronous = OFF"]  # project code only ever gets a copy

    def nowhere(self, folder: str) -> DatabaseUrl:
        return DatabaseUrl(self.name, str(Path(folder, "none.sqlite")))


class _OrphanCounter(ForeignKeyGuard):
    """Where a file runs without enforcement, rows that have no parent are counted before and after."""

    def __init__(self, connection: Connection, enforced_by_default: bool) -> None:
        self._connection = connection
        self._enforced_by_default = enforced_by_default
        self._must_check = False
        self._orphans: int | None = None  # when last counted

    def prepare(self, statements: list[Statement]) -> None:
        enforced = _enforcement_asked_for(statements)
        if enforced is None:
            enforced = self._enforced_by_default
        self._connection.execute(f"PRAGMA foreign_keys = {'ON' if enforced else 'OFF'}")
        self._must_check = not enforced and any(_MAY_ORPHAN.match(each.sql) for each in statements)
        if self._must_check and self._orphans is None:
            self._orphans = sum(self._count_by_table().values())

    def check(self) -> None:
        if not self._must_check:
            return
        counts = self._count_by_table()
        before = self._orphans or 0
        self._orphans = sum(counts.values())
        if self._orphans > before:
            tables = ", ".join(table for table, count in counts.items() if count)
            raise SqlError(
                "sql_error",
                f"It leaves {plural(self._orphans - before, 'row')} without a parent row, in {tables}. "
                "Foreign keys are not enforced while it runs: delete or update those rows too, "
                "or start the file with PRAGMA foreign_keys=ON.",
            )

    def _count_by_table(self) -> dict[str, int]:
        counts = {}
        children = self._connection.rows("SELECT name FROM sqlite_master WHERE sql LIKE '%REFERENCES%'")
        for (table,) in children:
            try:
                counts[table] = self._connection.value(
                    "SELECT count(*) FROM pragma_foreign_key_check(?)", [table]
                )
            except SqlError as error:
                if error.failure != "sql_error":  # an ordinary error means a key that SQLite cannot check
                    raise
        return counts


def _enforcement_asked_for(statements: list[Statement]) -> bool | None:
    """The pragma does nothing inside a transaction, so it has to be set before the file runs.

    An OFF anywhere counts. An ON counts only at the top, since one at the end just follows a rebuild.
    """
    wanted = None
    at_top = True
    for statement in statements:
        start = statement.sql[:6].upper()
        at_top = at_top and start.startswith(("PRAGMA", "BEGIN"))
        pragma = _FOREIGN_KEYS_PRAGMA.match(head(statement, "sqlite")) if start == "PRAGMA" else None
        if pragma is None:
            continue
        if pragma[1].strip("'\"").upper() not in ("ON", "1", "TRUE", "YES"):
            return False
        if at_top:
            wanted = True
    return wanted


def _try_flock(descriptor: int) -> bool:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # a network file system may have no such lock
    return True
