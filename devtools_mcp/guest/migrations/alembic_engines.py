"""Makes every SQLAlchemy engine lead to the configured database, whatever URL the project gives it."""

from __future__ import annotations

from typing import Any

from .login import Login, is_installed
from .session import MigrationSession, Refusal

# (engine, async) -> SQLAlchemy's name for a driver -> its module; the most common first.
_DRIVERS = {
    ("sqlite", False): {"pysqlite": "sqlite3"},
    ("sqlite", True): {"aiosqlite": "aiosqlite"},
    ("postgresql", False): {"psycopg2": "psycopg2", "psycopg": "psycopg"},
    ("postgresql", True): {"asyncpg": "asyncpg", "psycopg": "psycopg"},
    ("mysql", False): {"mysqldb": "MySQLdb", "pymysql": "pymysql"},
    ("mysql", True): {"aiomysql": "aiomysql", "asyncmy": "asyncmy"},
}
# These know nothing of our TLS settings.
_WITHOUT_TLS = {"postgresql": {"pg8000": "pg8000"}, "mysql": {"mysqlconnector": "mysql.connector"}}
# When no driver is installed, these are suggested in place of those that need a compiler.
_EASIER_TO_INSTALL = {"psycopg2": "psycopg", "mysqldb": "pymysql"}
# Options of create_engine: those that suit any engine, and those that could lead elsewhere or print values.
_FOR_ANY_ENGINE = {"future", "_is_async", "json_serializer", "json_deserializer"}
_NEVER_PASSED_ON = {"creator", "pool", "module", "connect_args", "echo"}


def redirect(session: MigrationSession) -> None:
    """Call it before any project code, which binds `create_engine` as it is imported."""
    _replace_create_engine(session)
    _report_statements(session)


def _replace_create_engine(session: MigrationSession) -> None:
    import sqlalchemy
    from sqlalchemy import event
    from sqlalchemy.engine import create

    original = create.create_engine
    login = session.login

    def create_engine(url: Any = None, **options: Any) -> Any:
        backend, wanted_driver = _backend_and_driver(url)
        if backend.replace("mariadb", "mysql") == login.engine:
            connect_args = options.get("connect_args", {})
            options = {key: value for key, value in options.items() if key not in _NEVER_PASSED_ON}
        else:  # the project's URL is a placeholder or for another engine, so most of its options do not fit
            backend = login.engine
            wanted_driver = ""
            connect_args = {}
            options = {key: value for key, value in options.items() if key in _FOR_ANY_ENGINE}

        driver = _choose_driver(login, wanted_driver, is_async=bool(options.get("_is_async")))
        options["connect_args"] = login.driver_options(driver, connect_args)
        options["hide_parameters"] = True
        engine = original(_url(login, backend, driver), **options)
        event.listen(engine, "connect", lambda connection, _: session.connected(connection), insert=True)
        return engine

    for module in (sqlalchemy, sqlalchemy.engine, create):
        module.create_engine = create_engine


def _report_statements(session: MigrationSession) -> None:
    from sqlalchemy import event
    from sqlalchemy.engine import Engine

    def before_execute(connection: Any, cursor: Any, sql: str, values: Any, context: Any, many: bool) -> None:
        if connection.get_execution_options().get("isolation_level") == "AUTOCOMMIT":
            session.mark_not_atomic()
        session.executing(sql, times=len(values) if many else 1)

    def on_error(context: Any) -> None:
        session.statement_failed(context.statement or "", context.original_exception)

    event.listen(Engine, "handle_error", on_error)
    event.listen(Engine, "before_cursor_execute", before_execute)
    event.listen(Engine, "commit", lambda _: session.mark_not_atomic())


def _backend_and_driver(url: Any) -> tuple[str, str]:
    """The project's URL may be a placeholder, or None, so it is not parsed."""
    scheme = str(url).partition("://")[0]
    backend, _, driver = scheme.partition("+")
    if backend == "postgres":
        backend = "postgresql"
    return backend, driver


def _choose_driver(login: Login, wanted: str, is_async: bool) -> str:
    """The one that the project names if it is installed, or else the first that is."""
    drivers = dict(_DRIVERS[login.engine, is_async])
    tls_is_optional = login.tls.get("sslmode", "prefer") in ("disable", "allow", "prefer")
    if tls_is_optional and not is_async:
        drivers.update(_WITHOUT_TLS.get(login.engine, {}))
    for name in (wanted, *drivers):
        if name in drivers and is_installed(drivers[name]):
            return name
    most_common = next(iter(drivers))
    raise Refusal("missing", _EASIER_TO_INSTALL.get(most_common, most_common))


def _url(login: Login, backend: str, driver: str) -> Any:
    from sqlalchemy.engine import URL

    scheme = f"{backend}+{driver}"
    if login.engine == "sqlite":
        return URL.create(scheme, database=login.database)
    host = login.host_for(driver)
    is_socket = host.startswith("/")
    query = {}
    if login.engine == "mysql":
        query["charset"] = "utf8mb4"
        if is_socket:
            query["unix_socket"] = host
            host = "localhost"
    elif is_socket and driver == "pg8000":
        query["unix_sock"] = f"{host}/.s.PGSQL.{login.port}"
        host = ""
    return URL.create(scheme, login.user, login.password or None, host, login.port, login.database, query)
