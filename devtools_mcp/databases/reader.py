"""Reads a project's database through its read credential, within a deadline."""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.engine import ENGINES, connect, read_schema
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.masking import secret_outputs
from devtools_mcp.databases.statement import prepare
from devtools_mcp.databases.url import resolve_url
from devtools_mcp.databases.values import QueryRows, Value
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Database, ServiceDatabase

LONGEST_SECONDS = 30  # with connecting and reading the schema, a call still answers within 45 s
MAX_COLUMNS = 250
_SCHEMA_SECONDS = 8
_LONGEST_LOCK_SECONDS = 5
_CANCEL_AFTER_SECONDS = 0.5  # past the deadline, so that the server's own timeout comes first
_SEVER_AFTER_SECONDS = 2  # past the cancel
_NO_SUCH_TABLE = ("42P01", "1146")  # on PostgreSQL and on MySQL
_COLUMN_MASK = "[REDACTED:column]"


@dataclass(frozen=True)
class Reader:
    connection: Connection
    hiding: Hiding
    warnings: list[str]

    @contextlib.contextmanager
    def select(self, sql: str, params: Sequence[Value], limit: int) -> Iterator[QueryRows]:
        """At most `limit` rows, with secret columns masked. The session cannot be used again."""
        engine = self.connection.url.engine
        query, values = prepare(sql, params, engine)
        self.hiding.check(query.sql)
        try:
            with ENGINES[engine].select(self.connection, query.sql, values, limit, self.hiding) as found:
                if len(found.columns) > MAX_COLUMNS:
                    raise DevtoolsError(
                        "query_refused", f"The result has over {MAX_COLUMNS} columns.", "Select fewer."
                    )
                masked = secret_outputs(query, self.hiding.schema, found.columns)
                rows = itertools.islice(found.rows, limit)
                yield QueryRows(found.columns, (_mask(row, masked) for row in rows))
        except SqlError as error:
            if error.failure != "sql_error":
                raise
            concealed = self.hiding.conceal_error(error, query.sql)
            raise self._explain(concealed, query.sql) from None

    def _explain(self, error: SqlError, sql: str) -> DevtoolsError:
        place = ""
        if error.position is not None and "\n" in sql:
            place = f" (line {error.line_in(sql)})"
        message = f"{error.message.rstrip('.')}{place}. {error.detail}".strip()
        if error.state in _NO_SUCH_TABLE or message.startswith("no such table"):
            message += did_you_mean(_missing_table(error.message), self.hiding.visible().tables)
        return DevtoolsError(
            "sql_error", message, "Correct the query; describe_schema shows tables and columns."
        )


@contextlib.contextmanager
def open_reader(project: Project, database: Database) -> Iterator[Reader]:
    url = resolve_url(project, database.url)
    seconds = min(database.query_timeout_seconds, LONGEST_SECONDS)
    lock_seconds = min(database.lock_timeout_seconds, seconds, _LONGEST_LOCK_SECONDS)
    is_real = not isinstance(database, ServiceDatabase)
    with connect(url) as connection:
        with _deadline(connection, _SCHEMA_SECONDS, is_real):
            connection.set_timeouts(lock_seconds=lock_seconds, statement_seconds=_SCHEMA_SECONDS)
            schema = read_schema(connection)
            hiding = Hiding(database.hide, schema, url.engine)
            warnings = (_connection_warnings(connection) if is_real else []) + hiding.unmatched()
            connection.set_timeouts(lock_seconds=lock_seconds, statement_seconds=seconds)
        with _deadline(connection, seconds, is_real):
            yield Reader(connection, hiding, warnings)


@contextlib.contextmanager
def _deadline(connection: Connection, seconds: float, can_be_raised: bool) -> Iterator[None]:
    """Backs up the server's own timeout: a query can lift that, and a server can stop answering."""
    done = threading.Event()
    late = threading.Event()

    def watch() -> None:
        if done.wait(seconds + _CANCEL_AFTER_SECONDS):
            return
        late.set()
        # Cancelling needs the server too, and may hang.
        threading.Thread(target=connection.cancel, daemon=True).start()
        if not done.wait(_SEVER_AFTER_SECONDS):
            connection.sever()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except SqlError as error:
        if not late.is_set() and error.failure != "statement_timeout":
            raise
        late.set()
    finally:
        done.set()
    if late.is_set():  # MySQL's SLEEP() and BENCHMARK() return a value when they are cut short
        other_way = ", or raise the database's `query_timeout_seconds` in devtools.toml"
        raise DevtoolsError(
            "timeout",
            f"The database did not finish within {seconds:g} s, and the query was stopped.",
            f"Narrow the query{other_way}." if can_be_raised else "Narrow the query.",
        )


def _mask(row: list[Value], masked: set[int]) -> list[Value]:
    """Only text is masked. NULL, an empty string and a number stay as they are."""
    cells = list(row)
    for index, value in enumerate(row):
        if index in masked and isinstance(value, str) and value:
            cells[index] = _COLUMN_MASK
    return cells


def _missing_table(message: str) -> str:
    """The table that an error names, without its schema. The servers quote it; SQLite puts it last."""
    pieces = message.replace("'", '"').split('"')
    name = pieces[1] if len(pieces) > 2 else message.rpartition(" ")[2]
    return name.rpartition(".")[2]


def _connection_warnings(connection: Connection) -> list[str]:
    url = connection.url
    warnings = connection.warnings()
    if url.is_file and not os.path.exists(url.path):
        warnings.append(f"{url.name} does not exist yet, so it reads as an empty database.")
    rights = ENGINES[url.engine].excess_rights(connection)
    if rights:
        warnings.append(
            f"The read credential {' and '.join(rights)}. Queries still run read-only, "
            "but a role with SELECT alone is safer: docs/databases.md has the SQL."
        )
    return warnings
