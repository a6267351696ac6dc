"""Where the copy lives: on a private server in the sandbox, else on that of `rehearsal_url`."""

import contextlib
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.postgresql.connection import PostgresqlConnection, connect
from devtools_mcp.databases.postgresql.options import literal
from devtools_mcp.databases.private_servers import postgresql as private_server
from devtools_mcp.databases.private_servers.program import CannotStart
from devtools_mcp.databases.url import SCHEMA_OPTIONS, DatabaseUrl
from devtools_mcp.migrations.rehearsal import shared_server
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, DatabaseEndpoint
from devtools_mcp.migrations.rehearsal.postgresql import extensions
from devtools_mcp.migrations.rehearsal.postgresql.dump import dump_schema
from devtools_mcp.migrations.rehearsal.postgresql.fill import fill
from devtools_mcp.migrations.rehearsal.postgresql.inspector import PostgresqlInspector

_COPIED_SETTINGS = ("TimeZone", "DateStyle", "search_path", "default_text_search_config")


@contextlib.contextmanager
def make_copy(request: CopyRequest) -> Iterator[Copy]:
    with contextlib.ExitStack() as stack:
        with connect(request.target, write=False) as source, ThreadPoolExecutor(1) as pool:
            source.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
            major = source.major_version
            locale = _locale(source)
            dumping = pool.submit(dump_schema, request, major, source.is_pooled())
            url, shared = _empty_database(request, source, locale, stack)
            with connect(url, write=True) as loader:
                loader.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
                _copy_settings(source, loader)
                omissions = fill(request, source, loader, dumping.result(), shared)
                extensions.note_missing(source, loader, omissions)

        connection = stack.enter_context(connect(url, write=True))
        inspecting = stack.enter_context(connect(url, write=True))
        inspecting.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
        if connection.major_version != major:
            omissions.notes.append(
                f"The copy ran on PostgreSQL v{connection.major_version}, and the database is on v{major}."
            )
        own_socket = DatabaseEndpoint(url, write=[str(request.home.sockets)])
        endpoint = shared_server.endpoint(url) if shared else own_socket
        yield Copy(connection, PostgresqlInspector(inspecting, connection), endpoint, omissions, shared)


def _empty_database(
    request: CopyRequest, source: PostgresqlConnection, locale: list[str], stack: contextlib.ExitStack
) -> tuple[DatabaseUrl, bool]:
    """Its URL, and whether it is on the shared server."""
    try:
        programs = _find_programs(request, source)
        return stack.enter_context(_private_database(request, source, locale, programs)), False
    except CannotStart as why:
        if request.extensions and not extensions.scratch_server_has(request, request.extensions):
            request = replace(request, scratch_server=None)
        return stack.enter_context(shared_server.scratch_database(request, why, locale)), True


def _find_programs(request: CopyRequest, source: PostgresqlConnection) -> Path:
    """A server with all the target's extensions is best, even if it is the shared one."""
    root = request.home.site.root
    wanted = extensions.installed(source) | request.extensions
    try:
        return private_server.find(root, source.major_version, wanted)
    except CannotStart as why:
        if extensions.scratch_server_has(request, wanted):
            raise
        try:  # few migrations touch an extension's objects, so a server without it mostly does
            return private_server.find(root, source.major_version, request.extensions)
        except CannotStart:
            raise why from None


@contextlib.contextmanager
def _private_database(
    request: CopyRequest, source: PostgresqlConnection, locale: list[str], programs: Path
) -> Iterator[DatabaseUrl]:
    name = source.value("SELECT current_database()")
    with private_server.serve(request.home, programs) as server:
        with connect(server, write=True) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {admin.quote(name)}")
            shared_server.create_database(admin, name, locale)
            # Grants and policies name the target's roles.
            for (role,) in source.rows("SELECT rolname FROM pg_roles WHERE rolname !~ '^(pg_|postgres$)'"):
                admin.execute(f"CREATE ROLE {admin.quote(role)} SUPERUSER")
        options = {key: value for key, value in request.target.options.items() if key in SCHEMA_OPTIONS}
        yield replace(server, database=name, options=options)


def _locale(source: Connection) -> list[str]:
    """Options for CREATE DATABASE, the most faithful first."""
    encoding, collate, ctype = source.rows(
        "SELECT pg_encoding_to_char(encoding), datcollate, datctype FROM pg_database"
        " WHERE datname = current_database()"
    )[0]
    base = f"TEMPLATE template0 ENCODING {literal(encoding)}"
    locales = ((collate, ctype), ("C.UTF-8", "C.UTF-8"), ("C", "C"))
    return [f"{base} LC_COLLATE {literal(one)} LC_CTYPE {literal(other)}" for one, other in locales]


def _copy_settings(source: Connection, loader: Connection) -> None:
    """Those that change what SQL means, and the project's own, such as `app.tenant`."""
    set_for_database = source.rows(
        "SELECT split_part(s, '=', 1) FROM pg_db_role_setting, unnest(setconfig) s WHERE setrole = 0"
        " AND setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
    own = [name for (name,) in set_for_database if re.fullmatch(r"\w+(\.\w+)+", name)]
    for name in (*_COPIED_SETTINGS, *own):
        value = source.value("SELECT current_setting(?, true)", [name])
        if name == "search_path":  # another role runs the migration on the copy
            value = value.replace('"$user"', source.quote(source.value("SELECT current_user")))
        with contextlib.suppress(SqlError):
            loader.execute("SELECT set_config(?, ?, false)", [name, value])
            loader.execute(f"ALTER DATABASE {loader.quote(loader.url.database)} SET {name} FROM CURRENT")
