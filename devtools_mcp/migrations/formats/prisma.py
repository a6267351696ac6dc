"""Prisma Migrate: a folder for each migration, and a history with checksums."""

import re
import time
import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from devtools_mcp.databases.connection import Connection
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.engines.engine import LockKey
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import MigrationStatus
from devtools_mcp.migrations.node_configs import folder_at
from devtools_mcp.migrations.sql import checksums
from devtools_mcp.migrations.sql.executor import Ledger
from devtools_mcp.migrations.sql.format import File, Row, SqlFormat
from devtools_mcp.migrations.sql.history import HistoryTable, Sql
from devtools_mcp.migrations.sql.script import Body, Script
from devtools_mcp.migrations.target import Target

LOCK_FILE = "migration_lock.toml"
_MOMENTS = {
    "sqlite": ("DATETIME", "current_timestamp"),
    "postgresql": ("TIMESTAMPTZ", "now()"),
    "mysql": ("DATETIME(3)", "CURRENT_TIMESTAMP(3)"),
}
_SERVER_CLOCKS = {"postgresql": "pg_catalog.clock_timestamp()", "mysql": "UTC_TIMESTAMP(3)"}
_LOCKS: dict[str, list[LockKey]] = {"postgresql": [72707369], "mysql": ["prisma_migrate"]}


class Prisma(SqlFormat):
    name = "prisma"
    table_name = "_prisma_migrations"
    columns = ("id", "migration_name", "checksum", "finished_at", "rolled_back_at")
    foreign_keys = True
    refuses: ClassVar[dict[str, str]] = {
        "failed": "A person must finish or undo it by hand, then run `prisma migrate resolve`.",
        "unmanaged": "A person can record what it already has with `prisma migrate resolve --applied NAME`.",
    }

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        if LOCK_FILE in folder.names:
            return True
        if not folder.folders or not (named or folder.path.endswith("prisma/migrations")):
            return False
        return folder.files.exists(folder.join(folder.folders[0], "migration.sql"))

    def scan(self) -> list[File]:
        return [File(name, name, self.folder.join(name, "migration.sql")) for name in self.folder.folders]

    def body(self, file: File, text: str) -> Body:
        return Body(text, "if_possible")

    def matches(self, file: File, row: Row) -> bool:
        return checksums.matches(self.folder.files, file.path, row.checksum)

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        rows = []
        for _, name, checksum, finished, rolled_back in found:
            if rolled_back is None:
                rows.append(Row(name, checksum, failed=finished is None))
        rows.sort(key=lambda row: (row.name, row.failed))  # of two rows for one name, a failed one counts
        return {row.name: row for row in rows}

    def _select(self, table: HistoryTable) -> list[tuple[Any, ...]]:
        # Keep only whether each time is set: two credentials may show it in different time zones.
        return [(*row[:3], row[3] and True, row[4] and True) for row in super()._select(table)]

    def add_findings(self, status: MigrationStatus, table: HistoryTable, rows: dict[str, Row]) -> None:
        if LOCK_FILE not in self.folder.names:
            return
        path = self.folder.join(LOCK_FILE)
        found = re.search(r'^\s*provider\s*=\s*"(\w+)"', self.folder.files.text(path), re.M)
        if found and not self.engine.name.startswith(found[1]):
            status.blockers.append(
                DevtoolsError(
                    "unsupported",
                    f"`{path}` says that these are for {found[1]}, and the database is {self.engine.name}.",
                    "Use a database of that kind.",
                )
            )

    def lock_keys(self, connection: Connection) -> list[LockKey]:
        return _LOCKS.get(self.engine.name, [])

    def ledger(self, table: HistoryTable) -> Ledger:
        moment, now = _MOMENTS[self.engine.name]
        table.create(
            f"id VARCHAR(36) PRIMARY KEY NOT NULL, checksum VARCHAR(64) NOT NULL, finished_at {moment}, "
            f"migration_name VARCHAR(255) NOT NULL, logs TEXT, rolled_back_at {moment}, "
            f"started_at {moment} NOT NULL DEFAULT {now}, applied_steps_count INTEGER NOT NULL DEFAULT 0"
        )
        return _Ledger(self, table)


class PrismaSchema(Prisma):
    """A schema whose first migration is yet to be drafted."""

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder_at(folder.files, folder.join("migrations")))

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        is_usual = named or folder.path.rpartition("/")[2] == "prisma"
        return is_usual and "schema.prisma" in folder.names


class _Ledger(Ledger):
    def __init__(self, prisma: Prisma, table: HistoryTable) -> None:
        self.prisma = prisma
        self.table = table
        self._id = ""
        self._last = 0

    def start(self, file: File) -> None:
        self._id = str(uuid.uuid4())
        checksum = checksums.of_file(self.prisma.folder.files, file.path)
        self.table.insert(id=self._id, checksum=checksum, migration_name=file.name, started_at=self._now())

    def retract(self, file: File) -> None:
        self.table.delete(id=self._id)

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        if not started:
            self.start(file)
        self.table.update({"id": self._id}, finished_at=self._now(), applied_steps_count=1)

    def _now(self) -> object:
        if clock := _SERVER_CLOCKS.get(self.table.engine.name):
            return Sql(clock)
        # Prisma orders its history by these times, so they must rise. SQLite sorts numbers before text,
        # so the form that the table already has is kept.
        self._last = max(self._last + 1, time.time_ns() // 1_000_000)
        if any(isinstance(moment, str) for (moment,) in self.table.select(["max(started_at)"])):
            return datetime.fromtimestamp(self._last / 1000, UTC).isoformat(timespec="milliseconds")
        return self._last
