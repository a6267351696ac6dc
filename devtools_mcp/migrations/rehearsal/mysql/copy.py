"""Where the copy lives: on a private server in the sandbox, else on that of `rehearsal_url`."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.mysql.connection import MysqlConnection, connect
from devtools_mcp.databases.private_servers import mysql as private_server
from devtools_mcp.databases.private_servers.program import CannotStart
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.migrations.rehearsal import shared_server
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, DatabaseEndpoint
from devtools_mcp.migrations.rehearsal.mysql.fill import fill
from devtools_mcp.migrations.rehearsal.mysql.inspector import MysqlInspector
from devtools_mcp.toolchains.versions import parse_version

_COPIED_SETTINGS = ("sql_mode", "time_zone", "explicit_defaults_for_timestamp", "default_storage_engine")


@contextlib.contextmanager
def make_copy(request: CopyRequest) -> Iterator[Copy]:
    with contextlib.ExitStack() as stack:
        with connect(request.target, write=False) as source:
            source.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
            settings = {name: source.value(f"SELECT @@{name}") for name in _COPIED_SETTINGS}
            version = _version(source)
            collation = source.value("SELECT @@collation_database")
            options = [f"COLLATE {source.quote(collation)}", ""]
            try:
                url = stack.enter_context(_private_database(request, source, options))
                endpoint = DatabaseEndpoint(url, write=[str(request.home.sockets)])
                shared = False
            except CannotStart as why:
                url = stack.enter_context(shared_server.scratch_database(request, why, options))
                endpoint = shared_server.endpoint(url)
                shared = True
            with connect(url, write=True) as loader:
                loader.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
                neighbours = _other_databases(request, loader)
                omissions = fill(request, source, loader, neighbours if shared else None)

        connection = stack.enter_context(connect(url, write=True))
        _apply_settings(connection, settings, "SESSION")
        if not shared:  # for the sessions that project code opens
            _apply_settings(connection, settings, "GLOBAL")
        inspecting = stack.enter_context(connect(url, write=True))
        inspecting.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
        _apply_settings(inspecting, {"time_zone": settings["time_zone"]}, "SESSION")
        if _version(inspecting) != version:
            omissions.notes.append(
                f"The copy ran on {_version(inspecting)}, and the database is on {version}."
            )
        yield Copy(connection, MysqlInspector(inspecting), endpoint, omissions, shared, neighbours)


@contextlib.contextmanager
def _private_database(
    request: CopyRequest, source: MysqlConnection, options: list[str]
) -> Iterator[DatabaseUrl]:
    version = parse_version(str(source.value("SELECT VERSION()")))
    programs = private_server.find(request.home.site.root, mariadb=source.is_mariadb, version=version)
    ignores_case = source.value("SELECT @@lower_case_table_names") > 0
    server_options = ["--lower-case-table-names=1"] if ignores_case else []
    with private_server.serve(request.home, programs, server_options) as server:
        with connect(server, write=True) as admin:
            shared_server.create_database(admin, request.target.database, options)
        yield replace(server, database=request.target.database)


def _other_databases(request: CopyRequest, copy: MysqlConnection) -> frozenset[str]:
    names = {*shared_server.database_names(copy), request.target.database, "mysql", "sys"}
    names -= {copy.url.database, "information_schema"}
    return frozenset(name.casefold() for name in names)


def _apply_settings(connection: MysqlConnection, settings: dict[str, object], scope: str) -> None:
    for name, value in settings.items():
        with contextlib.suppress(SqlError):
            connection.execute(f"SET {scope} {name} = ?", [value])


def _version(connection: MysqlConnection) -> str:
    version = parse_version(str(connection.value("SELECT VERSION()")))
    number = ".".join(str(part) for part in version[:2])
    return f"{'MariaDB' if connection.is_mariadb else 'MySQL'} v{number}"
