"""Makes every alias in Django's DATABASES lead to the configured database."""

from __future__ import annotations

import importlib
import re
import sys
from typing import Any

from .django_operations import bookkeeping_in
from .login import Login, is_installed
from .session import MigrationSession, Refusal

# An engine -> Django's stock backend, and a pattern for the backends of the same family. The project
# keeps one of those, since PostGIS, for one, has field types of its own.
_FAMILIES = {
    "sqlite": ("django.db.backends.sqlite3", "sqlite|spatialite"),
    "postgresql": ("django.db.backends.postgresql", "postg|psql|psycopg|timescale"),
    "mysql": ("django.db.backends.mysql", "mysql|mariadb"),
}


def redirect(session: MigrationSession) -> None:
    from django.conf import settings
    from django.db.backends.signals import connection_created
    from django.db.utils import ConnectionHandler

    original = ConnectionHandler.configure_settings

    def configure_settings(handler: Any, databases: Any) -> Any:
        if databases is None:
            databases = settings.DATABASES
        for alias in {"default", *databases}:
            databases[alias] = _entry(session.login, databases.get(alias) or {})
        return original(handler, databases)

    def report(execute: Any, sql: Any, values: Any, many: bool, context: Any) -> Any:
        is_countable = many and hasattr(values, "__len__")  # it may be a generator
        session.executing(str(sql), times=len(values) if is_countable else 1)
        session.bookkeeping += bookkeeping_in(str(sql))
        try:
            return execute(sql, values, many, context)
        except Exception as error:
            session.statement_failed(str(sql), error)
            raise

    def connected(connection: Any, **_: Any) -> None:
        session.connected(connection.connection)
        if report not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, report)

    ConnectionHandler.configure_settings = configure_settings
    connection_created.connect(connected, weak=False)


def _entry(login: Login, own: dict[str, Any]) -> dict[str, Any]:
    """The project's `own` entry of DATABASES, changed to lead to our database."""
    stock_backend, family = _FAMILIES[login.engine]
    if not re.search(family, own.get("ENGINE", "")):
        own = {"ENGINE": stock_backend}
    driver = _driver(login.engine)
    options = login.driver_options(driver, own.get("OPTIONS", {}))
    options.pop("pool", None)
    if not login.password:  # a copy has the target's roles, but none of their rights
        options.pop("assume_role", None)
    return {
        **own,
        "NAME": login.database,
        "USER": login.user,
        "PASSWORD": login.password,
        "HOST": login.host_for(driver),
        "PORT": login.port or "",
        "OPTIONS": options,
    }


def _driver(engine: str) -> str:
    """Check that a driver is installed. Returns its name for MySQL, whose two drivers differ in options."""
    if engine == "postgresql" and not (is_installed("psycopg") or is_installed("psycopg2")):
        raise Refusal("missing", "psycopg")
    if engine != "mysql":
        return ""
    if not is_installed("MySQLdb"):
        if not is_installed("pymysql"):
            raise Refusal("missing", "mysqlclient")
        importlib.import_module("pymysql").install_as_MySQLdb()
    # The project may have installed PyMySQL under that name itself.
    real_name = getattr(sys.modules.get("MySQLdb"), "__name__", "")
    return "pymysql" if real_name == "pymysql" else "mysqldb"
