"""Where the copy lives: on a private server in the sandbox, else on that of `rehearsal_url`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.mysql.connection import MysqlConnection, connect
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.migrations.rehearsal import sandboxed, shared_server
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, DatabaseEndpoint, NoRehearsal
from devtools_mcp.migrations.rehearsal.mysql.fill import fill
from devtools_mcp.migrations.rehearsal.mysql.inspector import MysqlMeter
from devtools_mcp.toolchains.database_servers import mariadb_server, mysql_server
from devtools_mcp.toolchains.versions import parse_version

_OPTIONS = ("--innodb-flush-log-at-trx-commit=0", "--skip-innodb-doublewrite", "--innodb-use-native-aio=0")
_SERVING = ("--skip-networking", "--skip-log-bin", "--max-allowed-packet=1G", "--loose-mysqlx=OFF")
_COPIED_SETTINGS = ("sql_mode", "time_zone", "explicit_defaults_for_timestamp", "default_storage_engine")


@contextlib.contextmanager
def make_copy(order: CopyRequest) -> Iterator[Copy]:
    with contextlib.ExitStack() as stack:
        with connect(order.target, write=False) as source:
            source.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
            settings = {name: source.value(f"SELECT @@{name}") for name in _COPIED_SETTINGS}
            version = _version(source)
            options = [f"COLLATE {source.quote(source.value('SELECT @@collation_database'))}", ""]
            try:
                url = stack.enter_context(_private_database(order, source, options))
                reach, shared = DatabaseEndpoint(url, write=[str(order.sockets)]), False
            except NoRehearsal as why:
                url = stack.enter_context(shared_server.scratch_database(order, why, options))
                reach, shared = shared_server.reach(url), True
            with connect(url, write=True) as loader:
                loader.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
                names = {*shared_server.database_names(loader), order.target.database, "mysql", "sys"}
                neighbours = frozenset(
                    name.casefold() for name in names - {url.database, "information_schema"}
                )
                gaps = fill(order, source, loader, neighbours if shared else None)
        connection, looking = (stack.enter_context(connect(url, write=True)) for _ in range(2))
        for name, value in settings.items():
            for scope in ("SESSION",) if shared else ("SESSION", "GLOBAL"):
                with contextlib.suppress(SqlError):
                    connection.execute(f"SET {scope} {name} = ?", [value])
        if _version(looking) != version:
            gaps.notes.append(f"The copy ran on {_version(looking)}, and the database is on {version}.")
        looking.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
        with contextlib.suppress(SqlError):
            looking.execute("SET time_zone = ?", [settings["time_zone"]])
        yield Copy(connection, MysqlMeter(looking), reach, gaps, shared, neighbours)


@contextlib.contextmanager
def _private_database(
    order: CopyRequest, source: MysqlConnection, options: list[str]
) -> Iterator[DatabaseUrl]:
    server = (mariadb_server if source.is_mariadb else mysql_server)(order.project.root)
    installer = server and (_installer(server) if source.is_mariadb else server)
    if server is None or installer is None or sys.platform == "win32":
        kind = "MariaDB" if source.is_mariadb else "MySQL"
        raise NoRehearsal(
            f"No {kind} server can be started on this machine.",
            f"Install one, or {sandboxed.USE_SCRATCH_SERVER}",
        )
    folder, needs = sandboxed.data_folder(order), sandboxed.installation(server)
    case = int(source.value("SELECT @@lower_case_table_names") > 0)
    # The installer splits its options at spaces, and a state folder's path may have one.
    os.symlink(folder, short := order.sockets / "data")
    common = ["--no-defaults", f"--datadir={short}/cluster", f"--tmpdir={short}", *_OPTIONS]
    common += ["--lower-case-table-names=1"] * case + ["--innodb-log-file-size=32M"] * source.is_mariadb
    first = ["--skip-test-db", "--skip-name-resolve"] if source.is_mariadb else ["--initialize-insecure"]
    sandboxed.run(order, [str(installer), *common, *first], needs)
    # A name that no other server knows, in case the socket is made to lead to one.
    user = f"rehearsal_{os.urandom(6).hex()}"
    (folder / "start.sql").write_text(
        f"CREATE USER {user}@localhost;\nGRANT ALL ON *.* TO {user}@localhost WITH GRANT OPTION;\n"
    )
    url = DatabaseUrl("mysql", order.target.database, str(order.sockets / "mysql"), 3306, user)
    serve = [str(server), *common, *_SERVING, f"--socket={url.host}", f"--init-file={short}/start.sql"]
    with sandboxed.start(order, serve, needs) as running:
        with running.when_ready(lambda: connect(replace(url, database=""), write=True)) as admin:
            shared_server.create_database(admin, url.database, options)
        yield url


def _installer(server: Path) -> Path | None:
    places = (server.parent.parent / folder / "mariadb-install-db" for folder in ("bin", "scripts"))
    return next((each for each in places if each.is_file()), None)


def _version(connection: MysqlConnection) -> str:
    version = parse_version(str(connection.value("SELECT VERSION()")))
    number = ".".join(str(part) for part in version[:2])
    return f"{'MariaDB' if connection.is_mariadb else 'MySQL'} v{number}"
