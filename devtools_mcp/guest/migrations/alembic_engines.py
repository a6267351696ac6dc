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
    ("postgresql", True): {"asyncpg": "asyncpg", "psycopg_async": "psycopg"},
    ("mysql", False): {"mysqldb": "MySQLdb", "pymysql": "pymysql"},
    ("mysql", True): {"aiomysql": "aiomysql", "asyncmy": "asyncmy"},
}
_ONLY_ASYNC = {"aiosqlite", "asyncpg", "psycopg_async", "aiomysql", "asyncmy"}
_SYNC_USE = "async_fallback"  # in a URL, it lets sync code use an async driver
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


def url_like(login: Login, written: str) -> str:
    """The configured database's URL, with the driver that the project's own URL names for that engine."""
    backend, driver = _backend_and_driver(written)
    if driver and _is_for(login, backend) and _SYNC_USE not in written:
        return login.url(f"{backend}+{driver}")
    return login.url()


class _Engines:
    def __init__(self, session: MigrationSession, create_engine: Any) -> None:
        self._session = session
        self._create_engine = create_engine
        self._made_from: dict[Any, tuple[Any, dict[str, Any]]] = {}  # for each that was taken to be sync

    def create(self, url: Any = None, **options: Any) -> Any:
        """In place of `create_engine`."""
        names_async_driver = _backend_and_driver(url)[1] in _ONLY_ASYNC and _SYNC_USE not in str(url)
        if options.get("_is_async") or names_async_driver:
            return self._create(url, options, is_async=True)
        try:
            engine = self._create(url, options, is_async=False)
        except Refusal as no_sync_driver:
            engine = self._stand_in(url, options, no_sync_driver)
        self._made_from[engine] = (url, options)
        return engine

    def as_async(self, engine: Any) -> Any:
        """Where the URL names no driver, only `AsyncEngine(engine)` shows that an async one was meant."""
        if engine not in self._made_from:
            return engine
        url, options = self._made_from[engine]
        return self._create(url, options, is_async=True)

    def _stand_in(self, url: Any, options: dict[str, Any], no_sync_driver: Refusal) -> Any:
        """An engine that is only good for `as_async`."""
        from sqlalchemy import event

        def refuse(*_: Any) -> None:
            raise no_sync_driver

        try:
            engine = self._create(url, options, is_async=True)
        except (Refusal, Exception):
            raise no_sync_driver from None
        event.listen(engine, "do_connect", refuse)
        return engine

    def _create(self, url: Any, options: dict[str, Any], is_async: bool) -> Any:
        from sqlalchemy import event

        session = self._session
        login = session.login
        backend, wanted_driver = _backend_and_driver(url)
        if _is_for(login, backend):
            connect_args = options.get("connect_args", {})
            options = {key: value for key, value in options.items() if key not in _NEVER_PASSED_ON}
        else:  # the project's URL is a placeholder or for another engine, so most of its options do not fit
            backend = login.engine
            wanted_driver = ""
            connect_args = {}
            options = {key: value for key, value in options.items() if key in _FOR_ANY_ENGINE}

        driver = _choose_driver(login, wanted_driver, is_async)
        options["connect_args"] = login.driver_options(driver, connect_args)
        options["hide_parameters"] = True
        engine = self._create_engine(_url(login, backend, driver), **options)
        event.listen(engine, "connect", lambda connection, _: session.connected(connection), insert=True)
        return engine


def _replace_create_engine(session: MigrationSession) -> None:
    import sqlalchemy
    from sqlalchemy.engine import create

    engines = _Engines(session, create.create_engine)
    for module in (sqlalchemy, sqlalchemy.engine, create):
        module.create_engine = engines.create
    try:
        from sqlalchemy.ext.asyncio import AsyncEngine  # only now: it binds `create_engine` too
    except ImportError:  # no greenlet, so the project cannot use it either
        return
    original = AsyncEngine.__init__
    AsyncEngine.__init__ = lambda self, sync_engine: original(self, engines.as_async(sync_engine))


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


def _is_for(login: Login, backend: str) -> bool:
    return backend.replace("mariadb", "mysql") == login.engine


def _choose_driver(login: Login, wanted: str, is_async: bool) -> str:
    """The one that the project names if it is installed, or else the first that is."""
    drivers = dict(_DRIVERS[login.engine, is_async])
    if is_async and wanted == "psycopg":
        wanted = "psycopg_async"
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
