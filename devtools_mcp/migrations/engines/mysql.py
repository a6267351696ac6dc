"""Migrations on MySQL and MariaDB."""

import contextlib
import hashlib
import json
import re

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.mysql.tls import tls_of
from devtools_mcp.databases.splitter import Statement
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.migrations.engines.engine import ServerEngine
from devtools_mcp.settings.schema import Database


class Mysql(ServerEngine):
    name = "mysql"
    # Anything but these may commit the open transaction.
    runs_alone = re.compile(
        r"(?!(INSERT|UPDATE|DELETE|REPLACE|SELECT|WITH|DO|SAVEPOINT|RELEASE|ROLLBACK)\b"
        r"|SET (?!.*\b(AUTOCOMMIT|PASSWORD|STATEMENT|TRANSACTION|SQL_LOG_BIN)\b))",
        re.I,
    )
    commits_implicitly = True
    lock_hazards = frozenset({"copy_algorithm", "column_rewrite"})
    identity_query = "SELECT SHA2(CONCAT_WS(' ', DATABASE(), @@hostname, @@port, @@datadir), 256)"
    session_id_query = "SELECT CONNECTION_ID()"
    end_session_query = "KILL {}"
    find_session_query = "SELECT 1 FROM information_schema.processlist WHERE id = {}"

    def why_alone(self, statement: Statement) -> str:
        return "MySQL commits each schema change by itself"

    def reset_session(self, connection: Connection, schema: str) -> None:
        connection.execute(f"USE {connection.quote(schema)}")
        connection.execute("SET SESSION autocommit = 1, foreign_key_checks = DEFAULT")

    def table_names(self, connection: Connection, schema: str) -> list[str]:
        sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = ?"
        return [name for (name,) in connection.rows(sql, [schema])]

    def identify(self, connection: Connection) -> object:
        return connection.value("SELECT DATABASE()")

    def own_lock_key(self, url: DatabaseUrl) -> str:
        """A lock's name holds for the whole server, and may have 64 characters."""
        database = hashlib.sha256(json.dumps(url.database).encode()).hexdigest()
        return f"devtools-mcp:{database[:32]}"

    def session_setup(self, connection: Connection, settings: Database) -> list[str]:
        seconds = max(round(settings.lock_timeout_seconds), 1)
        sql = f"SET SESSION lock_wait_timeout = {seconds}, innodb_lock_wait_timeout = {seconds}"
        if is_mariadb(connection):
            sql += f", max_statement_time = {settings.timeout_seconds:f}"
        return [sql]

    def tls_settings(self, url: DatabaseUrl) -> dict[str, str]:
        tls = tls_of(url)
        if tls.mode in ("disable", "prefer"):
            return {}
        settings = {
            "sslmode": tls.mode,
            "sslrootcert": tls.authority,
            "sslcert": tls.certificate,
            "sslkey": tls.key,
        }
        return {key: value for key, value in settings.items() if value}

    def database_names(self, connection: Connection) -> list[str]:
        return [name for (name,) in connection.rows("SHOW DATABASES")]

    def drop_database(self, connection: Connection, name: str) -> None:
        sessions = connection.rows("SELECT id FROM information_schema.processlist WHERE db = ?", [name])
        for (session,) in sessions:
            with contextlib.suppress(SqlError):
                connection.execute(self.end_session_query.format(int(session)))
        connection.execute(f"DROP DATABASE IF EXISTS {connection.quote(name)}")


def is_mariadb(connection: Connection) -> bool:
    return "mariadb" in str(connection.value("SELECT VERSION()")).lower()
