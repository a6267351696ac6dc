"""A copy of a SQLite database: a file that only a sandboxed process opens."""

import contextlib
import shutil
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from devtools_mcp.databases.connection import Connection, Reply, SqlError
from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.databases.sqlite import connect, read_schema
from devtools_mcp.databases.sqlite.connection import SqliteDialect, back_up, sql_error
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.guest.sqlite import server as sqlite_server
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, DatabaseEndpoint, NoRehearsal, Omissions
from devtools_mcp.migrations.rehearsal.counters import IdCounter
from devtools_mcp.migrations.rehearsal.lineage.follow import ObjectIds
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming
from devtools_mcp.sandbox.programs import own_python

_BOOT = (
    "import sys; sys.path.append(sys.argv[1]);"
    " from devtools_mcp.guest.sqlite.server import main; main(*sys.argv[2:])"
)

# One form for a value, whichever type holds it: a column's affinity turns 7, 7.0 and '7' into one another.
# NULL becomes 0. An empty text or blob becomes 1, since it would hash to 0 too.
# No function is called for a common value, as that is slow.
_CANONICAL = """CASE WHEN +{0} COLLATE BINARY >= '' THEN
        CASE WHEN +{0} COLLATE BINARY IN ('', x'') THEN 1 ELSE {0} END
    WHEN {0} = CAST({0} AS INTEGER) THEN CAST(CAST({0} AS INTEGER) AS TEXT)
    WHEN {0} IS NULL THEN 0
    WHEN {0} = CAST('' || {0} AS REAL) THEN '' || {0} ELSE quote({0}) END"""


@dataclass(frozen=True)
class _Channel:
    ask: Callable[[dict[str, Any]], dict[str, Any]]
    cancel: Callable[[], None]


@contextlib.contextmanager
def make_copy(request: CopyRequest) -> Iterator[Copy]:
    url = replace(request.target, database=str(request.home.data / request.target.path.name))
    with connect(request.target, write=False) as source:
        pages = source.value("PRAGMA page_count") - source.value("PRAGMA freelist_count")
        with_rows = pages * source.value("PRAGMA page_size") <= request.limit_mb << 20
    original_file = request.home.folder / "original.sqlite"  # not where project code may write
    if with_rows:
        back_up(request.target, url.path)
        shutil.copy(url.path, original_file)
    with _serve(request, url.database, original_file) as channel:
        connection = _GuestConnection(url, channel, "migration")
        inspecting = _GuestConnection(url, channel, "inspector")
        inspecting.set_timeouts(lock_seconds=5, statement_seconds=request.seconds)
        connection.execute("PRAGMA synchronous = OFF")
        if with_rows:
            comparing = _GuestConnection(url, channel, "original")
            comparing.set_timeouts(lock_seconds=5, statement_seconds=request.seconds)
            original, omissions = _Original(comparing), Omissions()
        else:
            original, omissions = None, _copy_schema(request, inspecting)
        endpoint = DatabaseEndpoint(url, write=[str(url.path.parent)])
        yield Copy(connection, _Inspector(inspecting), endpoint, omissions, original=original)


@contextlib.contextmanager
def _serve(request: CopyRequest, path: str, original: Path) -> Iterator[_Channel]:
    if request.home.site.backend == "off":
        with contextlib.closing(sqlite_server.Server(path, str(original))) as server:
            yield _Channel(server.answer, server.cancel)
        return
    if (family := getattr(socket, "AF_UNIX", None)) is None:
        raise NoRehearsal(
            "Migration SQL is not run without a sandbox, and this system has none.",
            "A person can set DEVTOOLS_SANDBOX=off to rehearse without one.",
        )
    python, needs = own_python()
    address = str(request.home.sockets / "sqlite")
    package_parent = Path(sqlite_server.__file__).resolve().parents[3]
    argv = [python, "-I", "-S", "-c", _BOOT, str(package_parent), address, path, str(original)]
    with contextlib.ExitStack() as stack:
        with socket.socket(family) as listener:
            listener.bind(address)
            listener.listen(1)
            listener.settimeout(0.1)
            try:
                running = stack.enter_context(
                    program.start(request.home, argv, [*map(Path, needs), original])
                )
                link = stack.enter_context(running.when_ready(listener.accept)[0])
            except program.CannotStart as error:
                raise NoRehearsal(error.message, error.next) from None
        link.settimeout(request.seconds + 5)
        answers = stack.enter_context(link.makefile("rb"))

        def ask(message: dict[str, Any]) -> Any:
            sqlite_server.send(link, message)
            return sqlite_server.receive(answers)

        yield _Channel(ask, lambda: running.process.signal(signal.SIGINT))


class _GuestConnection(SqliteDialect):
    def __init__(self, url: DatabaseUrl, channel: _Channel, session: str) -> None:
        self.url = url
        self._channel, self._session = channel, session
        self._seconds = float("inf")
        self._in_transaction = False

    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        return self._ask(sql, params, fetch)

    def hashes(self, schema: str, table: Table) -> list[bytes]:
        values = [_CANONICAL.format(self.quote(column.name)) for column in table.columns]
        return list(self._ask(f"{self.quote(schema, table.name)} NOT INDEXED", values, "hashes").rows[0])

    def _ask(self, sql: str, params: Sequence[Any], want: bool | str) -> Reply:
        request = {"session": self._session, "seconds": self._seconds, "want": want}
        try:
            reply = self._channel.ask({**request, "sql": sql, "params": list(params)})
        except (OSError, ValueError):
            self._in_transaction = False
            message = "The copy's process has ended; it may have gone past the limit on memory, disk or time."
            raise SqlError("connection_lost", message) from None
        self._in_transaction = bool(reply["in_transaction"])
        if "error" in reply:
            raise sql_error(sql, *reply["error"])
        return Reply([tuple(row) for row in reply["rows"]], reply["changed"])

    @property
    def in_transaction(self) -> bool:
        return self._in_transaction

    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        self.execute(f"PRAGMA busy_timeout = {int(lock_seconds * 1000)}")
        self._seconds = statement_seconds

    def cancel(self) -> None:
        self._channel.cancel()

    def try_lock(self, key: int | str) -> bool:
        return True

    def unlock(self, key: int | str) -> None:
        pass

    def close(self) -> None:
        pass


class _Inspector:
    def __init__(self, connection: _GuestConnection) -> None:
        self._connection = connection
        self._version = connection.value("PRAGMA data_version")

    def schema(self) -> Schema:
        return read_schema(self._connection)

    def naming(self) -> Naming:
        return Naming(search_path=["main"])

    def object_ids(self) -> ObjectIds:
        return {}

    def counters(self, schema: Schema) -> list[IdCounter]:
        """An INTEGER PRIMARY KEY goes on from its largest value; with AUTOINCREMENT, the largest ever."""
        largest_ever = dict(_autoincrements(self._connection))
        counters = []
        for table in schema.tables.values():
            types = [column.type for column in table.columns if column.name in table.key]
            if table.kind != "table" or types != ["integer"]:
                continue
            [column] = table.key
            quote = self._connection.quote
            largest = self._connection.value(f"SELECT max({quote(column)}) FROM {quote(table.name)}")
            used = [each for each in (largest, largest_ever.get(table.name)) if isinstance(each, int)]
            counters.append(IdCounter("", table.label, column, next_id=max(used, default=0) + 1))
        return counters

    def hashes(self, table: Table) -> list[bytes]:
        return self._connection.hashes("main", table)

    def storage(self) -> dict[str, object]:
        return dict(self._connection.rows("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"))

    def after_statement(self, sql: str, changed: int) -> None:
        pass

    def locks(self) -> dict[str, str]:
        if self._connection.value("PRAGMA data_version") == self._version:
            return {}
        if self._connection.value("PRAGMA journal_mode") == "wal":
            return {"": "blocks other writers"}
        return {"": "blocks other writers, and readers while it commits"}


class _Original:
    def __init__(self, connection: _GuestConnection) -> None:
        self._connection = connection

    def is_intact(self, old: Table, new: Table) -> bool:
        old_names = [column.name for column in old.columns]
        new_names = [column.name for column in new.columns]
        if old.kind != "table" or new.kind != "table" or not set(old_names) <= set(new_names):
            return False
        if any(name.lower() == "_rowid_" for name in new_names):  # rows are paired by the real one
            return False
        name = self._connection.quote(old.name)
        was, has = self._exact_values("a", old_names), self._exact_values("b", old_names)
        try:
            return bool(
                self._connection.value(f"""
                SELECT (SELECT count(*) FROM original.{name}) = (SELECT count(*) FROM main.{name})
                AND NOT EXISTS (
                    SELECT 1 FROM original.{name} a LEFT JOIN main.{name} b ON b._rowid_ = a._rowid_
                    WHERE b._rowid_ IS NULL OR ({was}) IS NOT ({has}))""")
            )
        except SqlError as error:
            if error.failure != "sql_error":  # an ordinary error means a table WITHOUT ROWID, say
                raise
            return False

    def hashes(self, table: Table) -> list[bytes]:
        return self._connection.hashes("original", table)

    def _exact_values(self, alias: str, columns: list[str]) -> str:
        """Without affinity or collation, so that only the same value is equal."""
        return ", ".join(f"+{self._connection.quote(alias, name)} COLLATE BINARY" for name in columns)


def _autoincrements(connection: Connection) -> list[tuple[Any, ...]]:
    if not connection.table_exists("sqlite_sequence"):
        return []
    return connection.rows("SELECT name, seq FROM sqlite_sequence")


def _copy_schema(request: CopyRequest, copy: Connection) -> Omissions:
    omissions = Omissions()
    with connect(request.target, write=False) as source, copy.transaction():
        source.execute("BEGIN")
        tables = read_schema(source).tables
        entries = "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL AND substr(name, 1, 7) <> 'sqlite_'"
        for name, sql in source.rows(f"{entries} ORDER BY type <> 'table', type = 'trigger', rowid"):
            try:
                is_shadow_table = name in tables and tables[name].parent  # its virtual table makes it
                if not is_shadow_table:
                    copy.execute(sql)
            except SqlError as error:
                omissions.notes.append(f"The copy lacks '{name}': {error.message}.")
                omissions.missing_objects.add(name.casefold())
        copy.execute(f"PRAGMA user_version = {int(source.value('PRAGMA user_version'))}")
        for table in tables.values():
            if not table.holds_rows or not table.columns:
                continue
            name = source.quote(table.name)
            if table.name in request.history:
                for row in source.rows(f"SELECT * FROM {name}"):
                    copy.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)
            elif source.rows(f"SELECT 1 FROM {name} LIMIT 1"):
                omissions.tables[table.label] = request.too_large
        if copy.table_exists("sqlite_sequence"):
            copy.execute("DELETE FROM sqlite_sequence")
            for row in _autoincrements(source):
                copy.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", row)
    return omissions
