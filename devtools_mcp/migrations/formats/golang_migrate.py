"""golang-migrate: `.up.sql` files, and one row that holds the current version."""

import re
import zlib
from typing import Any, ClassVar

from devtools_mcp.databases.connection import Connection
from devtools_mcp.migrations.engines.engine import LockKey
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.sql.executor import Ledger
from devtools_mcp.migrations.sql.format import File, Row, SqlFormat
from devtools_mcp.migrations.sql.history import HistoryTable, is_true
from devtools_mcp.migrations.sql.script import Body, Script
from devtools_mcp.migrations.target import Target
from devtools_mcp.migrations.undo import no_way_down

_FILE = re.compile(r"(([0-9]{1,19})_.*)\.up\.sql")
_DOWN_FILE = re.compile(r"([0-9]{1,19})_.*\.down\.sql")


class GolangMigrate(SqlFormat):
    name = "golang-migrate"
    columns = ("version", "dirty")
    refuses: ClassVar[dict[str, str]] = {
        "failed": "A person must finish or undo it by hand, then run `migrate force VERSION`.",
        "missing": "Restore the file: the database is at a version that the project does not have.",
    }

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder)
        self.table_name = target.url.options.get("x-migrations-table", "schema_migrations")

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        return any(map(_FILE.fullmatch, folder.names))

    def scan(self) -> list[File]:
        found = filter(None, map(_FILE.fullmatch, self.folder.names))
        files = [File(match[1], str(int(match[2])), self.folder.join(match[0])) for match in found]
        return sorted(files, key=lambda file: self.sort_key(file.key))

    def sort_key(self, key: str) -> int:
        return int(key)

    def body(self, file: File, text: str) -> Body:
        url = self.target.url
        opts_out = url.is_file and is_true(url.options.get("x-no-tx-wrap"))  # only its SQLite driver has this
        return Body(text, "never" if opts_out else "if_possible")

    def down_path(self, file: File) -> str:
        for found in filter(None, map(_DOWN_FILE.fullmatch, self.folder.names)):
            if int(found[1]) == int(file.key):
                return self.folder.join(found[0])
        raise no_way_down(f"`{file.name}` has no down file", f"Write {file.name}.down.sql beside it.")

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        if not found:
            return {}
        version, dirty = found[-1]
        rows = {file.key: Row(file.name) for file in self.files.values() if int(file.key) < version}
        return {**rows, str(version): Row(str(version), failed=is_true(dirty))}

    def lock_keys(self, connection: Connection) -> list[LockKey]:
        table = self.table(connection)
        database = connection.url.database
        keys: dict[str, list[LockKey]] = {
            # Its command line leaves the URL's slash on the database's name, and its library does not.
            "postgresql": [lock_id(table.schema, table.name, name) for name in (f"/{database}", database)],
            "mysql": [str(lock_id(f"{table.schema}:{table.name}"))],
        }
        return keys.get(self.engine.name, [])

    def ledger(self, table: HistoryTable) -> Ledger:
        table.create("version bigint NOT NULL PRIMARY KEY, dirty boolean NOT NULL")
        return _Ledger(table)

    def undo_ledger(self, table: HistoryTable) -> Ledger:
        return _UndoLedger(table, [int(file.key) for file in self.files.values()])


def lock_id(*names: str) -> int:
    return zlib.crc32("\0".join(names).encode()) * 1486364155 % 2**32


class _Ledger(Ledger):
    def __init__(self, table: HistoryTable) -> None:
        self.table = table
        self._before: list[tuple[Any, ...]] = []

    def start(self, file: File) -> None:
        self._before = self.table.select(["version"])
        self._set(int(file.key), dirty=True)

    def retract(self, file: File) -> None:
        self.table.delete()
        for (version,) in self._before:
            self._set(version, dirty=False)

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        self._set(int(file.key), dirty=False)

    def _set(self, version: int, *, dirty: bool) -> None:
        self.table.delete()
        self.table.insert(version=version, dirty=dirty)


class _UndoLedger(_Ledger):
    """The one row goes back to the version before."""

    def __init__(self, table: HistoryTable, versions: list[int]) -> None:
        super().__init__(table)
        self._versions = versions

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        self.table.delete()
        if earlier := [version for version in self._versions if version < int(file.key)]:
            self._set(max(earlier), dirty=False)
