"""Migrations on PostgreSQL."""

import re

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.postgresql.connection import PostgresqlConnection, milliseconds
from devtools_mcp.databases.postgresql.options import libpq_keywords, session_settings
from devtools_mcp.databases.url import SCHEMA_OPTIONS, DatabaseUrl
from devtools_mcp.migrations.engines.engine import ServerEngine
from devtools_mcp.settings.schema import Database

_TABLES = """
SELECT c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = ? AND c.relkind IN ('r', 'p')
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d WHERE d.objid = c.oid AND d.deptype = 'e')"""
_SCHEMA_ON_SEARCH_PATH = """
SELECT n.nspname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relname = ? AND n.nspname = ANY (pg_catalog.current_schemas(false))
ORDER BY pg_catalog.array_position(pg_catalog.current_schemas(false), n.nspname) LIMIT 1"""
_TLS_KEYWORDS = ("sslmode", "sslcrl", "sslrootcert", "sslcert", "sslkey")


class Postgresql(ServerEngine):
    name = "postgresql"
    runs_alone = re.compile(
        r"(CREATE (UNIQUE )?|DROP )INDEX CONCURRENTLY\b|VACUUM\b|CLUSTER$|DISCARD ALL|ALTER SYSTEM\b"
        r"|REINDEX (\( .*? \) )?((SYSTEM|DATABASE|SCHEMA)\b|\S+ CONCURRENTLY\b)"
        r"|(CREATE|DROP) (DATABASE|TABLESPACE|SUBSCRIPTION)\b|ALTER DATABASE \S+ SET TABLESPACE\b"
        r"|ALTER TABLE .* DETACH PARTITION \S+ CONCURRENTLY\b",
        re.I,
    )
    lock_hazards = frozenset(
        {
            "plain_index",
            "plain_drop_index",
            "unique_under_lock",
            "validated_under_lock",
            "backfill_under_lock",
            "table_rewrite",
            "column_rewrite",
        }
    )
    volatile_default_rewrites = True
    has_schemas = True
    identity_query = (
        "SELECT pg_catalog.current_database() || ' ' || "
        "extract(epoch FROM pg_catalog.pg_postmaster_start_time())"
    )
    session_id_query = "SELECT pg_catalog.pg_backend_pid()"
    end_session_query = "SELECT pg_terminate_backend({})"
    find_session_query = "SELECT 1 FROM pg_stat_activity WHERE pid = {}"

    def reset_session(self, connection: Connection, schema: str) -> None:
        connection.execute("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL")
        for statement in _url_settings(connection.url):
            connection.execute(statement)

    def table_names(self, connection: Connection, schema: str) -> list[str]:
        return [name for (name,) in connection.rows(_TABLES, [schema])]

    def history_schema(self, connection: Connection, table: str) -> str:
        from_url = connection.url.schema.partition(",")[0].strip().strip('"')
        return from_url or connection.value(_SCHEMA_ON_SEARCH_PATH, [table]) or connection.current_schema()

    def ensure_schema(self, connection: Connection, schema: str) -> None:
        # Ask first: even IF NOT EXISTS needs the right to create.
        if not connection.value("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = ?", [schema]):
            connection.execute(f"CREATE SCHEMA {connection.quote(schema)}")

    def identify(self, connection: Connection) -> object:
        return connection.rows(
            "SELECT oid, datname FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()"
        )

    def session_setup(self, connection: Connection, settings: Database) -> list[str]:
        return [
            *_url_settings(connection.url),
            f"SET lock_timeout = {milliseconds(settings.lock_timeout_seconds)}",
            f"SET statement_timeout = {milliseconds(settings.timeout_seconds)}",
        ]

    def tls_settings(self, url: DatabaseUrl) -> dict[str, str]:
        keywords = libpq_keywords(url)
        return {key: keywords[key] for key in _TLS_KEYWORDS if key in keywords}

    def startup_options(self, url: DatabaseUrl) -> str:
        return libpq_keywords(url).get("options", "")

    def relay_target(self, url: DatabaseUrl) -> str:
        if url.host.startswith("/"):
            return f"{url.host}/.s.PGSQL.{url.port}"
        return super().relay_target(url)

    def reached(self, connection: Connection) -> tuple[DatabaseUrl, str]:
        """libpq may have picked one of several hosts, or taken the address from a service file."""
        assert isinstance(connection, PostgresqlConnection)
        info = connection.raw.info
        options = {**info.get_parameters(), **connection.url.options}
        options.pop("service", None)
        options.pop("hostaddr", None)
        if connection.is_pooled():  # it would refuse them as start-up options; `session_setup` has them too
            options = {
                key: value for key, value in options.items() if key not in ("options", *SCHEMA_OPTIONS)
            }
        url = DatabaseUrl(self.name, info.dbname, info.host, info.port, info.user, info.password, options)
        if url.host.startswith("/") or not info.hostaddr:
            return url, self.relay_target(url)
        return url, info.hostaddr

    def database_names(self, connection: Connection) -> list[str]:
        return [name for (name,) in connection.rows("SELECT datname FROM pg_database")]

    def drop_database(self, connection: Connection, name: str) -> None:
        connection.execute(f"DROP DATABASE IF EXISTS {connection.quote(name)} WITH (FORCE)")


def _url_settings(url: DatabaseUrl) -> list[str]:
    """Behind a pooler, the session did not start with them."""
    settings, _ = session_settings(libpq_keywords(url).get("options", ""))
    return [f"SET {setting}" for setting in settings]
