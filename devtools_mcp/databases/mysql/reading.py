"""An agent's query on MySQL or MariaDB: one prepared statement in a read-only session."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.mysql.connection import MysqlConnection
from devtools_mcp.databases.values import QueryRows, Value, exact

# The protocol's numbers for column types.
_INTEGER_TYPES = (1, 2, 3, 8, 9, 13)
_FLOAT_TYPES = (4, 5)
_BIT_TYPE = 16

_WRITING_RIGHTS = {"ALL PRIVILEGES", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "CREATE"}
_READING_RIGHTS = {
    "USAGE",
    "SELECT",
    "SHOW VIEW",
    "SHOW DATABASES",
    "SHOW_ROUTINE",
    "SHOW CREATE ROUTINE",
    "TRIGGER",
}
_GRANT = re.compile(r"GRANT (.*?) ON (?:TABLE )?(\*|`(?:[^`]|``)*`)\.")
_LIKE_WILDCARDS = {"%": ".*", "_": "."}


@contextlib.contextmanager
def select(
    connection: Connection, sql: str, params: Sequence[Value], limit: int, hiding: Hiding
) -> Iterator[QueryRows]:
    from pymysql.cursors import SSCursor

    assert isinstance(connection, MysqlConnection)
    # The checks before this read a backslash as an escape, so the server must too.
    connection.execute("SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')")
    variables = [f"@p{index}" for index in range(len(params))]
    for variable, value in zip(variables, params, strict=True):
        connection.execute(f"SET {variable} = ?", [value])
    using = f" USING {', '.join(variables)}" if variables else ""
    connection.execute(f"SET sql_select_limit = {limit}")
    connection.execute("START TRANSACTION READ ONLY")
    vars(connection.raw)["decoders"] = {}  # keep the server's own text, so that nothing is rounded
    cursor = connection.raw.cursor(SSCursor)
    try:
        with connection.translated(sql):
            cursor.execute("PREPARE query FROM %s", [sql])
            cursor.execute(f"EXECUTE query{using}")
            columns = cursor.description or ()
            names = [column[0] for column in columns]
            types = [column[1] for column in columns]
            rows = (list(map(_convert, row, types)) for row in cursor.fetchall_unbuffered())
            yield QueryRows(names, rows)
    finally:
        # Closing the cursor would first read every remaining row, and a LIMIT may ask for millions.
        if result := vars(connection.raw).get("_result"):
            result.unbuffered_active = False
        connection.close()


def excess_rights(connection: Connection) -> list[str]:
    excess = set()
    for scope, rights in _grants(connection):
        if scope == "*" and rights & {"ALL PRIVILEGES", "SUPER"}:
            return ["is a superuser"]
        excess |= rights - _READING_RIGHTS
    if excess & _WRITING_RIGHTS:
        return ["can write"]
    if excess:
        return [f"has {', '.join(sorted(excess))}"]
    return []


def reads_every_table(connection: Connection) -> bool:
    """The catalog does not even name a table on which the role has no right."""
    for line in connection.rows("SHOW GRANTS"):
        if line[0].startswith("REVOKE"):  # MySQL's exceptions to a right on every database
            return False
    return any(rights & {"SELECT", "ALL PRIVILEGES"} for _, rights in _grants(connection, whole_only=True))


def _grants(connection: Connection, *, whole_only: bool = False) -> Iterator[tuple[str, set[str]]]:
    """The scope and the rights of each grant in this database, or only of those on all of it."""
    for (line,) in connection.rows("SHOW GRANTS"):
        grant = _GRANT.match(line)
        if grant is None or (whole_only and not line.startswith("*", grant.end())):
            continue
        listed, scope = grant.groups()
        if _covers(scope, connection.url.database):
            without_columns = re.sub(r"\(.*?\)", "", listed)  # as in UPDATE (name, email)
            yield scope, {right.strip() for right in without_columns.split(",")}


def _covers(scope: str, database: str) -> bool:
    """A grant's scope is `*`, or a LIKE pattern in backticks."""
    if scope == "*":
        return True
    pattern = ""
    for character in re.findall(r"\\.|.", scope[1:-1]):  # each with its backslash, if it has one
        pattern += _LIKE_WILDCARDS.get(character) or re.escape(character[-1])
    return bool(re.fullmatch(pattern, database))


def _convert(value: Any, column_type: int) -> Value:
    if value is None:
        return None
    if column_type == _BIT_TYPE and isinstance(value, bytes):
        return exact(int.from_bytes(value))
    if column_type in _INTEGER_TYPES:
        return exact(int(value))
    if column_type in _FLOAT_TYPES:
        return exact(float(value))
    return exact(value)
