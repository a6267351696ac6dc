"""An agent's query on SQLite. The file is open read-only, and an authorizer sees every column it reads."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.hiding import Hiding, refusal
from devtools_mcp.databases.sqlite.connection import DRIVER_ERRORS, SqliteConnection, sql_error
from devtools_mcp.databases.values import QueryRows, Value, exact

HEAP_MB = 48  # SQLite runs inside the server, and this limit is for the whole process

# The argument of these pragmas says what to look at. Any other pragma with an argument sets something.
_LISTING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"}
_READING_PRAGMAS = _LISTING_PRAGMAS | {
    "foreign_key_list",
    "foreign_key_check",
    "integrity_check",
    "quick_check",
}
# These show the pages, samples or counters of other tables.
_RAW_TABLES = ("dbstat", "sqlite_dbpage", "sqlite_stat1", "sqlite_stat3", "sqlite_stat4", "sqlite_sequence")


@contextlib.contextmanager
def select(
    connection: Connection, sql: str, params: Sequence[Value], limit: int, hiding: Hiding
) -> Iterator[QueryRows]:
    assert isinstance(connection, SqliteConnection)
    session = connection.session
    read_hidden = False

    def authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
        nonlocal read_hidden
        if action == sqlite3.SQLITE_READ and _is_hidden(hiding, first or "", second or ""):
            read_hidden = True
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_PRAGMA and _sets_pragma(first or "", second):
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_ATTACH:
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    session.raw.set_authorizer(None)  # the session's own authorizer refuses the next pragma
    session.raw.execute(f"PRAGMA hard_heap_limit = {HEAP_MB << 20}")
    session.raw.set_authorizer(authorize)
    try:
        cursor = session.start(sql, params)
        columns = [column[0] for column in cursor.description or ()]
        rows = (list(map(exact, row)) for row in cursor)
        yield QueryRows(columns, rows)
    except MemoryError:
        message = (
            f"The query needs more than {HEAP_MB} MB of memory. Read a huge value in parts, with substr()."
        )
        raise SqlError("sql_error", message) from None
    except DRIVER_ERRORS as error:
        if read_hidden:
            raise refusal("it reads a table or column that is hidden") from None
        if getattr(error, "sqlite_errorname", "") == "SQLITE_AUTH":
            raise SqlError("sql_error", "A read-only query may not set a pragma or attach a file.") from None
        raise sql_error(sql, *session.describe(error)) from None


def excess_rights(connection: Connection) -> list[str]:
    return []  # SQLite has no users


def _is_hidden(hiding: Hiding, table_name: str, column: str) -> bool:
    if not hiding.patterns:
        return False
    if table_name in _RAW_TABLES:
        return True
    table = hiding.schema.tables.get(table_name)
    return table is not None and hiding.hides(table, column)


def _sets_pragma(name: str, argument: str | None) -> bool:
    return bool(argument) and name.lower() not in _READING_PRAGMAS
