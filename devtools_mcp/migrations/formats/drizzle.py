"""Drizzle: files listed in a journal or, since 1.0, a folder for each migration."""

import functools
import json
from collections import Counter
from datetime import UTC, datetime
from typing import Any, ClassVar

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.formats.drizzle_config import config_for, configs_in
from devtools_mcp.migrations.node_configs import folder_at
from devtools_mcp.migrations.sql import checksums
from devtools_mcp.migrations.sql.executor import Ledger
from devtools_mcp.migrations.sql.format import File, Row, SqlFormat, invalid
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.sql.script import Body, Script, role
from devtools_mcp.migrations.target import Target

JOURNAL = "meta/_journal.json"
_BREAKPOINT = "--> statement-breakpoint"
_JOURNAL_COLUMNS = {
    "sqlite": "id SERIAL PRIMARY KEY, hash text NOT NULL, created_at numeric",
    "postgresql": "id SERIAL PRIMARY KEY, hash text NOT NULL, created_at bigint",
    "mysql": "id SERIAL PRIMARY KEY, hash text NOT NULL, created_at bigint",
}
_FOLDER_COLUMNS = {
    "sqlite": "id INTEGER PRIMARY KEY, hash text NOT NULL, created_at numeric, name text, applied_at TEXT",
    "postgresql": f"{_JOURNAL_COLUMNS['postgresql']}, name text, applied_at timestamptz DEFAULT now()",
    "mysql": f"{_JOURNAL_COLUMNS['mysql']}, name text, applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP",
}


class Drizzle(SqlFormat):
    name = "drizzle"
    columns = ("created_at", "hash")
    foreign_keys = True  # better-sqlite3 and libsql enforce them
    refuses: ClassVar[dict[str, str]] = {
        "late": f"Drizzle would pass over it for good. Raise its `when` in {JOURNAL} above the others'. "
        "Or, if the database already has its changes, a person can add its row to the history."
    }

    def __init__(self, target: Target, folder: Folder) -> None:
        if not _holds_migrations(folder):
            outs = [config.out for config in configs_in(folder) if config.out is not None]
            folder = folder_at(folder.files, outs[0]) if outs else folder
        super().__init__(target, folder)
        self.has_journal = _has_journal(folder)
        if not self.has_journal:  # the history then has names, and a late migration runs
            self.waived = ("late",)
        self.config = config_for(folder)
        self.table_name = self._history_setting("table") or "__drizzle_migrations"
        if self.engine.has_schemas:
            self.table_schema = self._history_setting("schema") or "drizzle"

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        if _holds_migrations(folder):
            return True
        outs = [config.out for config in configs_in(folder)]
        if not outs or outs[0] is None:
            return False
        # A search goes on to the migrations themselves, unless the first is yet to be drafted.
        return named or not any(_holds_migrations(folder_at(folder.files, out or "")) for out in outs)

    def scan(self) -> list[File]:
        if self.has_journal:
            keys = _numbered([when for _, when in self._journal])
            tags = [tag for tag, _ in self._journal]
            return [
                File(tag, key, self.folder.join(f"{tag}.sql")) for tag, key in zip(tags, keys, strict=True)
            ]
        files = [File(name, name, self.folder.join(name, "migration.sql")) for name in self.folder.folders]
        return [file for file in files if self.folder.files.exists(file.path)]

    def sort_key(self, key: str) -> Any:
        return [int(part) for part in key.split(".")] if self.has_journal else key

    def body(self, file: File, text: str) -> Body:
        self.created_at(file)
        # The mark ends a statement that has no semicolon, and MySQL does not take it for a comment.
        return Body(text.replace(_BREAKPOINT, ";"), "if_possible")

    def notes(self, file: File, script: Script) -> list[str]:
        if self.engine.commits_implicitly:
            return []
        if any(role(statement, self.engine) != "plain" for statement in script.statements):
            return [
                "Drizzle itself runs every file inside a transaction of its own, and may fail on this one."
            ]
        return []

    def matches(self, file: File, row: Row) -> bool:
        return checksums.matches(self.folder.files, file.path, row.checksum)

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        if self.has_journal:
            keys = _numbered([int(row[0] or 0) for row in found])
        else:
            keys = [name or self._name_of_row(int(when or 0), checksum) for when, checksum, name in found]
        return {key: Row(key, row[1]) for key, row in zip(keys, found, strict=True)}

    def ledger(self, table: HistoryTable) -> Ledger:
        table.create((_JOURNAL_COLUMNS if self.has_journal else _FOLDER_COLUMNS)[self.engine.name])
        return _Ledger(self, table)

    def created_at(self, file: File) -> int:
        """When it was generated, in milliseconds. The history keeps that, and not when it ran."""
        if self.has_journal:
            return int(file.key.partition(".")[0])
        try:
            moment = datetime.strptime(file.name[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        except ValueError:
            problem = "is in a folder whose name does not start with a time"
            raise invalid(file, problem, "Name it like 20260131120000_add_users.") from None
        return int(moment.timestamp()) * 1000

    def _select(self, table: HistoryTable) -> list[tuple[Any, ...]]:
        found = super()._select(table)
        if found and "name" in table.columns():
            found = table.select([*self.columns, "name"])
        else:
            found = [(*row, None) for row in found]
        return sorted(found, key=lambda row: (row[0] or 0, row[1]))

    def _name_of_row(self, when: int, checksum: str) -> str:
        """For a row from before 1.0, as Drizzle finds it: by its second, and then by its checksum."""
        files = list(self.files.values())
        of_that_second = [file for file in files if self.created_at(file) == when - when % 1000]
        if len(of_that_second) == 1:
            return of_that_second[0].name
        for file in of_that_second or files:
            if checksums.matches(self.folder.files, file.path, checksum):
                return file.name
        return str(when)

    def _history_setting(self, key: str) -> str:
        return self.config.history_setting(key) if self.config else ""

    @functools.cached_property
    def _journal(self) -> list[tuple[str, int]]:
        """Each entry's tag and time."""
        path = self.folder.join(JOURNAL)
        try:
            entries = json.loads(self.folder.files.text(path))["entries"]
            return [(str(entry["tag"]), int(entry["when"])) for entry in entries]
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            raise DevtoolsError(
                "invalid_migration",
                f"`{path}` is not a journal: JSON whose `entries` each have a `tag` and a `when`.",
                "Correct it. A merge may have left conflict marks in it.",
            ) from None

    def inputs(self, names: list[str]) -> list[str]:
        journal = [self.folder.join(JOURNAL)] if self.has_journal else []
        return [*super().inputs(names), *journal, *([self.config.path] if self.config else [])]


def _has_journal(folder: Folder) -> bool:
    return "meta" in folder.folders and bool(folder.files.text_or_nothing(folder.join(JOURNAL)))


def _holds_migrations(folder: Folder) -> bool:
    if _has_journal(folder):
        return True
    dated = [name for name in folder.folders if name[:14].isdigit()]
    return any(folder.files.text_or_nothing(folder.join(name, "snapshot.json")) for name in dated[:3])


def _numbered(times: list[int]) -> list[str]:
    """A key for each. In a journal that was edited by hand, two entries can have one time."""
    seen: Counter[int] = Counter()
    keys = []
    for time in times:
        keys.append(f"{time}.{seen[time]}" if seen[time] else str(time))
        seen[time] += 1
    return keys


class _Ledger(Ledger):
    def __init__(self, drizzle: Drizzle, table: HistoryTable) -> None:
        self.drizzle = drizzle
        self.table = table
        self.columns = table.columns()  # Drizzle 1.0 adds its own to an older table when it next runs

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        row: dict[str, object] = {
            "hash": checksums.of_file(self.drizzle.folder.files, file.path),
            "created_at": self.drizzle.created_at(file),
        }
        if "name" in self.columns and not self.drizzle.has_journal:
            row["name"] = file.name
            if self.table.connection.url.is_file:  # only there has it no default
                row["applied_at"] = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.table.insert(**row)
