"""Where the copy lives: on a private server in the sandbox, else on that of `rehearsal_url`."""

import contextlib
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.postgresql import connect
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.migrations.rehearsal import sandboxed, shared_server
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, DatabaseEndpoint, NoRehearsal
from devtools_mcp.migrations.rehearsal.postgresql.dump import dump_schema, version_of
from devtools_mcp.migrations.rehearsal.postgresql.fill import fill, literal
from devtools_mcp.migrations.rehearsal.postgresql.inspector import PostgresqlMeter
from devtools_mcp.toolchains.database_servers import postgresql_folders

_SETTINGS = (
    *("listen_addresses=", "port=5432", "fsync=off", "full_page_writes=off", "synchronous_commit=off"),
    *(
        "wal_level=minimal",
        "max_wal_senders=0",
        "autovacuum=off",
        "jit=off",
        "max_locks_per_transaction=1024",
    ),
    "log_min_messages=fatal",
)
_COPIED_SETTINGS = ("TimeZone", "DateStyle", "search_path", "default_text_search_config")


@contextlib.contextmanager
def make_copy(order: CopyRequest) -> Iterator[Copy]:
    with contextlib.ExitStack() as stack:
        with connect(order.target, write=False) as source, ThreadPoolExecutor(1) as pool:
            source.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
            major = source.raw.info.server_version // 10000
            locale = _locale(source)
            dumping = pool.submit(dump_schema, order, major, source.is_pooled())
            try:
                url = stack.enter_context(_private_database(order, source, major, locale))
                reach, shared = DatabaseEndpoint(url, write=[str(order.sockets)]), False
            except NoRehearsal as why:
                url = stack.enter_context(shared_server.scratch_database(order, why, locale))
                reach, shared = shared_server.reach(url), True
            with connect(url, write=True) as loader:
                loader.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
                _copy_settings(source, loader)
                gaps = fill(order, source, loader, dumping.result(), shared)
        connection, looking = (stack.enter_context(connect(url, write=True)) for _ in range(2))
        if (found := looking.raw.info.server_version // 10000) != major:
            gaps.notes.append(f"The copy ran on PostgreSQL v{found}, and the database is on v{major}.")
        looking.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
        yield Copy(connection, PostgresqlMeter(looking, connection), reach, gaps, shared)


@contextlib.contextmanager
def _private_database(
    order: CopyRequest, source: Connection, major: int, locale: list[str]
) -> Iterator[DatabaseUrl]:
    folder = _programs(order, major)
    needs, data = sandboxed.installation(folder / "postgres"), str(sandboxed.data_folder(order) / "cluster")
    initdb = [str(folder / "initdb"), "-D", data, "-U", "postgres", "-A", "trust", "-N", "-E", "UTF8"]
    sandboxed.run(order, [*initdb, "--locale=C"], needs)
    serve = [
        str(folder / "postgres"),
        "-D",
        data,
        "-k",
        str(order.sockets),
        *(f"--{each}" for each in _SETTINGS),
    ]
    path = {key: value for key, value in order.target.options.items() if value == order.target.schema}
    name = source.value("SELECT current_database()")
    url = DatabaseUrl("postgresql", name, str(order.sockets), 5432, "postgres", options=path)
    with sandboxed.start(order, serve, needs) as server:
        with server.when_ready(lambda: connect(replace(url, database="template1"), write=True)) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {admin.quote(name)}")
            shared_server.create_database(admin, name, locale)
            # Grants and policies name the target's roles.
            for (role,) in source.rows("SELECT rolname FROM pg_roles WHERE rolname !~ '^(pg_|postgres$)'"):
                admin.execute(f"CREATE ROLE {admin.quote(role)} SUPERUSER")
        yield url


def _programs(order: CopyRequest, major: int) -> Path:
    """The same major version, else the nearest newer one: an older server may not take the schema."""
    versions = {version_of(folder): folder for folder in reversed(postgresql_folders(order.project.root))}
    usable = [version for version in versions if version >= major]
    if not usable or sys.platform == "win32":
        raise NoRehearsal(
            f"No PostgreSQL server of version {major} or newer can be started on this machine.",
            f"Install one (`apt install postgresql`, `brew install postgresql@{major}`),"
            f" or {sandboxed.USE_SCRATCH_SERVER}",
        )
    return versions[min(usable)]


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
    own = source.rows(
        "SELECT split_part(s, '=', 1) FROM pg_db_role_setting, unnest(setconfig) s WHERE setrole = 0"
        " AND setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
    for name in (*_COPIED_SETTINGS, *(name for (name,) in own if re.fullmatch(r"\w+(\.\w+)+", name))):
        value = source.value("SELECT current_setting(?, true)", [name])
        with contextlib.suppress(SqlError):
            loader.execute("SELECT set_config(?, ?, false)", [name, value])
            loader.execute(f"ALTER DATABASE {loader.quote(loader.url.database)} SET {name} FROM CURRENT")
