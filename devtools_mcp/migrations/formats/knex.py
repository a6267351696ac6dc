"""Knex. The guest's side is guest/migrations/node/knex_main.cjs."""

import posixpath
from typing import ClassVar

from devtools_mcp.databases.connection import Connection
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import node_configs
from devtools_mcp.migrations.code.node_format import NodeFormat
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import MigrationStatus
from devtools_mcp.migrations.sql.history import HistoryTable, is_true
from devtools_mcp.migrations.target import Target


class Knex(NodeFormat):
    name = "knex"
    title = "Knex"
    config_words = "a knexfile"
    module = "knex_main.cjs"
    loaders: ClassVar[list[str]] = ["tsx", "ts-node", "@swc-node/register"]
    compares_with_database = False
    has_models = False
    table_key = "tableName"
    schema_key = "schemaName"
    default_table = "knex_migrations"
    columns = ("id", "name", "batch")

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder)
        self._lock_table = f"{self.table_name}_lock"
        self.side_tables = (self._lock_table,)

    @classmethod
    def configs_in(cls, folder: Folder) -> list[str]:
        own = node_configs.files_called(folder, rf"knexfile{node_configs.EXTENSION}")
        return own[:1] or node_configs.named_by_scripts(folder, "knex", "--knexfile")

    def run_from(self, package: Folder) -> str:
        return posixpath.dirname(self.config)

    def read_status(self, connection: Connection) -> MigrationStatus:
        status = super().read_status(connection)
        lock = HistoryTable(connection, self._lock_table, self.table_schema)
        if lock.columns() and any(is_true(locked) for (locked,) in lock.select(["is_locked"])):
            status.blockers.append(
                DevtoolsError(
                    "migration_locked",
                    f"{self._lock_table} says that Knex is migrating this database, or was killed at it.",
                    "If nothing is running, a person can run `knex migrate:unlock`.",
                )
            )
        return status

    def model_changes(self) -> list[str]:
        return []
