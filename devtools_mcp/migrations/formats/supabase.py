"""The Supabase CLI: timestamped files, and a history that keeps their statements."""

import re
from typing import Any, ClassVar

from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.sql.executor import Ledger
from devtools_mcp.migrations.sql.format import File, Row, SqlFormat, stem
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.sql.script import Body, Script

_FILE = re.compile(r"([0-9]+)_.*\.sql")


class Supabase(SqlFormat):
    name = "supabase"
    engines: ClassVar[tuple[str, ...]] = ("postgresql",)
    table_name = "schema_migrations"
    table_schema = "supabase_migrations"
    columns = ("version",)
    refuses: ClassVar[dict[str, str]] = {
        "late": "Rename it with a timestamp after the last applied one.",
        "missing": "Restore the file. Or a person can run `supabase migration repair`.",
    }

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        return folder.path.split("/")[-2:] == ["supabase", "migrations"]

    def scan(self) -> list[File]:
        found = filter(None, map(_FILE.fullmatch, self.folder.names))
        return [File(stem(match[0]), match[1], self.folder.join(match[0])) for match in found]

    def body(self, file: File, text: str) -> Body:
        opts_out = text.partition("\n")[0].strip() == "-- pg-delta: transaction=false"
        return Body(text, "never" if opts_out else "around")

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        return {str(version): Row(str(version)) for (version,) in found}

    def ledger(self, table: HistoryTable) -> Ledger:
        table.create("version text NOT NULL PRIMARY KEY, statements text[], name text")
        return _Ledger(table)


class _Ledger(Ledger):
    def __init__(self, table: HistoryTable) -> None:
        self.table = table
        self.columns = table.columns()  # older versions of the CLI made fewer

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        row = {
            "version": file.key,
            "name": file.name.partition("_")[2],
            "statements": [statement.comments + statement.sql for statement in script.statements],
        }
        self.table.insert(**{column: value for column, value in row.items() if column in self.columns})
