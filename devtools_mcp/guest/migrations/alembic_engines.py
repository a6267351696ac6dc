"""Makes every SQLAlchemy engine lead to the configured database, whatever URL the project gives it."""

from __future__ import annotations

from typing import Any

from .login import Login, is_installed
from .session import Refusal, Session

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
_FOR_ANY_ENGINE = {"future", "_is_async", "json_serializer", "json_deserializer"}
_PICKS_A_DATABASE = {"creator", "pool", "module", "connect_args", "echo"}


def redirect(session: Session) -> None:
    """Call it before any project code, which binds `create_engine` as it is imported."""
    import sqlalchemy
    from sqlalchemy import event
    from sqlalchemy.engine import Engine, create

    original, login = create.create_engine, session.login

    def create_engine(url: Any = None, **options: Any) -> Any:
        backend, driver = _named(url)
        is_alike = backend.replace("mariadb", "mysql") == login.engine
        driver = _driver(login, driver if is_alike else "", bool(options.get("_is_async")))
        own = options.get("connect_args", {}) if is_alike else {}
        kept = options.keys() - _PICKS_A_DATABASE if is_alike else options.keys() & _FOR_ANY_ENGINE
        options = {key: options[key] for key in kept}
        options.update(connect_args=login.driver_options(driver, own), hide_parameters=True)
        engine = original(_url(login, backend if is_alike else login.engine, driver), **options)
        event.listen(engine, "connect", lambda connection, _: session.connected(connection), insert=True)
        return engine

    for module in (sqlalchemy, sqlalchemy.engine, create):
        module.create_engine = create_engine

    def before(connection: Any, cursor: Any, sql: str, values: Any, context: Any, many: bool) -> None:
        if connection.get_execution_options().get("isolation_level") == "AUTOCOMMIT":
            session.loosen()
        session.executing(sql, len(values) if many else 1)

    def failed(context: Any) -> None:
        session.failed = context.statement or "", context.original_exception

    event.listen(Engine, "handle_error", failed)
    event.listen(Engine, "before_cursor_execute", before)
    event.listen(Engine, "commit", lambda _: session.loosen())


def _named(url: Any) -> tuple[str, str]:
    """The backend and the driver in a URL, which may be a placeholder, or None."""
    backend, _, driver = str(url).partition("://")[0].partition("+")
    return "postgresql" if backend == "postgres" else backend, driver


def _driver(login: Login, wanted: str, is_async: bool) -> str:
    drivers = dict(_DRIVERS[login.engine, is_async])
    if not is_async and login.tls.get("sslmode", "prefer") in ("disable", "allow", "prefer"):
        drivers.update(_WITHOUT_TLS.get(login.engine, {}))
    for name in sorted(drivers, key=lambda name: name != wanted):
        if is_installed(drivers[name]):
            return name
    raise Refusal(
        "missing", {"psycopg2": "psycopg", "mysqldb": "pymysql"}.get(first := next(iter(drivers)), first)
    )


def _url(login: Login, backend: str, driver: str) -> Any:
    from sqlalchemy.engine import URL

    scheme = f"{backend}+{driver}"
    if login.engine == "sqlite":
        return URL.create(scheme, database=login.database)
    host, query = login.host_for(driver), {"charset": "utf8mb4"} if login.engine == "mysql" else {}
    if host.startswith("/") and driver == "pg8000":
        host, query = "", {"unix_sock": f"{host}/.s.PGSQL.{login.port}"}
    elif host.startswith("/") and login.engine == "mysql":
        host, query = "localhost", {**query, "unix_socket": host}
    return URL.create(scheme, login.user, login.password or None, host, login.port, login.database, query)
