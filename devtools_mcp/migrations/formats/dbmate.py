"""dbmate: `-- migrate:up` sections, and a table of versions."""

import re
from typing import Any

from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.sql.executor import Ledger, SimpleLedger
from devtools_mcp.migrations.sql.format import File, Row, SqlFormat, has_directive, invalid, stem
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.sql.script import Body, Script, Wrap, role

_FILE = re.compile(r"([0-9]+).*\.sql")
_UP = re.compile(r"^--[ \t]*migrate:up(?:[ \t]+(.*))?$", re.M)
_DOWN = re.compile(r"^--[ \t]*migrate:down(?:[ \t]+(.*))?$", re.M)
_VERSION_TYPES = {"sqlite": "varchar(128)", "postgresql": "varchar", "mysql": "varchar(128)"}
_SENDS_A_FILE_AS_ONE_TRANSACTION = ("postgresql",)  # even with `transaction:false`


class Dbmate(SqlFormat):
    name = "dbmate"
    table_name = "schema_migrations"
    columns = ("version",)

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        return has_directive(folder, _UP)

    def scan(self) -> list[File]:
        found = filter(None, map(_FILE.fullmatch, self.folder.names))
        return [File(stem(match[0]), match[1], self.folder.join(match[0])) for match in found]

    def body(self, file: File, text: str) -> Body:
        ups = list(_UP.finditer(text))
        down = _DOWN.search(text)
        if len(ups) > 1:
            raise invalid(file, "has several `-- migrate:up` sections", "Give each a file of its own.")
        if not ups or not down or down.start() < ups[0].start():
            raise invalid(file, "needs a `-- migrate:up` line and then a `-- migrate:down` line", "Add them.")
        before = text[: ups[0].start()]
        if any(line.strip() and not line.lstrip().startswith("--") for line in before.split("\n")):
            raise invalid(file, "has statements before `-- migrate:up`", "Move them below that line.")
        if file.is_down:
            blank_lines = "\n" * text.count("\n", 0, down.start())
            return Body(blank_lines + text[down.start() :], _wrap_of(down))
        return Body(text[: down.start()], _wrap_of(ups[0]))

    def down_path(self, file: File) -> str:
        return file.path

    def notes(self, file: File, script: Script) -> list[str]:
        if self.engine.name not in _SENDS_A_FILE_AS_ONE_TRANSACTION:
            return []
        has_several = len(script.statements) > 1 and not script.atomic
        if has_several and any(role(statement, self.engine) == "alone" for statement in script.statements):
            return [
                "dbmate itself fails on this file, as it sends the statements together, which makes them one "
                "transaction. Give each a file of its own."
            ]
        return []

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        return {str(version): Row(str(version)) for (version,) in found}

    def ledger(self, table: HistoryTable) -> Ledger:
        table.create(f"version {_VERSION_TYPES[self.engine.name]} PRIMARY KEY")
        return SimpleLedger(lambda file: table.insert(version=file.key))

    def undo_ledger(self, table: HistoryTable) -> Ledger:
        return SimpleLedger(lambda file: table.delete(version=file.key))


def _wrap_of(directive: re.Match[str]) -> Wrap:
    options = (directive[1] or "").split()
    return "never" if "transaction:false" in options else "always"
