"""Numbered SQL files that no other tool manages, with a history table of our own."""

import codecs
import functools
import hashlib
import re
from typing import Any, ClassVar

from devtools_mcp.databases.splitter import split
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.formats.plain_names import Directions, directions_of, version_of
from devtools_mcp.migrations.model import MigrationStatus, listed
from devtools_mcp.migrations.sql.executor import Ledger, SimpleLedger
from devtools_mcp.migrations.sql.format import CODE, File, Row, SqlFormat, invalid, stem
from devtools_mcp.migrations.sql.history import HistoryTable, Sql
from devtools_mcp.migrations.sql.script import Body, Script
from devtools_mcp.migrations.undo import no_way_down
from devtools_mcp.storage import check_version

ROW_VERSION = 1
_FILE = re.compile(r"[0-9].*\.sql", re.I)
_USUAL_FOLDER = re.compile(r"migrat|(^|/)(db|database|sql|schemas?)$", re.I)
# How the various tools, and people without one, mark the part of a file that undoes the rest.
_DOWN_SECTION = re.compile(
    r"""^[ \t]*(?:--|\#|/\*)[-=*\#\ \t]*
    (?: migrate:down | \+(?:goose|migrate)[ \t]+down | !downs | //[ \t]*@undo | create\ above\ /\ drop\ below
      | [+@]?(?:migrat(?:e|ion):?[ \t]+)?(?:down|downgrade|rollback|undo)
        (?:[ \t]+(?:migration|script|section))?
        [-=*\#:/\ \t]*$ )""",
    re.I | re.M | re.X,
)
_NAME_TYPES = {
    "sqlite": "TEXT",
    "postgresql": "TEXT",
    "mysql": "VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
}
_TIME_TYPES = {"sqlite": "DATETIME", "postgresql": "TIMESTAMPTZ", "mysql": "DATETIME"}


class Plain(SqlFormat):
    name = "plain"
    table_name = "devtools_migrations"
    columns = ("name", "checksum", "state", "row_version")
    refuses: ClassVar[dict[str, str]] = {
        "late": "Rename it with a number after the last applied one.",
        "edited": "Put the file back as it was, and make the change in a new migration.",
    }

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        usual = named or bool(_USUAL_FOLDER.search(folder.path))
        return usual and any(map(_FILE.fullmatch, folder.names))

    @functools.cached_property
    def _directions(self) -> Directions:
        return directions_of([stem(name) for name in self.folder.names if _FILE.fullmatch(name)])

    def scan(self) -> list[File]:
        names = [name for name in self.folder.names if _FILE.fullmatch(name) or _is_numbered_code(name)]
        files = [
            File(stem(name), stem(name), self.folder.join(name))
            for name in names
            if not self.is_rollback(name)
        ]
        return sorted(files, key=lambda file: (self.sort_key(file.key), file.key))

    def is_rollback(self, path: str) -> bool:
        return stem(path) in self._directions.rollbacks

    def down_path(self, file: File) -> str:
        undoing = [name for name in self.folder.names if self._directions.undoes(stem(name), file.name)]
        undoing = [name for name in undoing if _FILE.fullmatch(name)]
        if len(undoing) > 1:
            raise no_way_down(f"`{file.name}` has several rollback files: {listed(undoing)}", "Keep one.")
        if not undoing:
            wanted = self.folder.join(f"{file.name}.down.sql")
            raise no_way_down(f"`{file.name}` has no rollback file", f"Write its down step in {wanted}.")
        return self.folder.join(undoing[0])

    def sort_key(self, key: str) -> list[int]:
        return version_of(key)

    def body(self, file: File, text: str) -> Body:
        if file.is_down:
            return Body(text, "if_possible")
        if file.name in self._directions.unclear:
            raise invalid(
                file,
                "is named like a rollback and shares its number with another file, "
                "so it is not clear whether to run it",
                "If it is a rollback, end its name in `.down.sql`. If not, give it a number of its own.",
            )
        if line := self._down_section_line(text):
            raise invalid(
                file,
                f"has a down section at line {line}, and a plain file runs whole",
                "Remove that section, or set `format` to the tool that the file is for.",
            )
        return Body(text, "if_possible")

    def _down_section_line(self, text: str) -> int | None:
        """Many files only describe their rollback, in a comment at the top or at the end."""
        marks = [text.count("\n", 0, mark.start()) + 1 for mark in _DOWN_SECTION.finditer(text)]
        lines = [statement.line for statement in split(text, self.engine.name)] if marks else []
        for mark in marks:
            if lines and mark < lines[-1] and (lines[0] < mark or not _describes_only(text, mark)):
                return mark
        return None

    def notes(self, file: File, script: Script) -> list[str]:
        if file.name in self._directions.lookalikes and not file.is_down:
            return [
                "Its name could mean a rollback, but it has a number of its own, so it runs like any other."
            ]
        return []

    def checksum(self, file: File) -> str:
        return _checksum(self.folder.files.text(file.path))

    def matches(self, file: File, row: Row) -> bool:
        if row.checksum == self.checksum(file):
            return True
        # 0.1.0 read any file with a UTF-8 BOM as UTF-8, and stored the checksum of that text.
        data = self.folder.files.read(file.path)
        as_utf_8 = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return data.startswith(codecs.BOM_UTF8) and row.checksum == _checksum(as_utf_8)

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        for *_, version in found:
            check_version(version, ROW_VERSION, f"The table {self.table_name}")
        return {name: Row(name, checksum, state == "started") for name, checksum, state, _ in found}

    def add_findings(self, status: MigrationStatus, table: HistoryTable, rows: dict[str, Row]) -> None:
        gone = {row.checksum: name for name, row in rows.items() if name not in self.files and not row.failed}
        for file in self.files.values():
            if not gone or file.key in rows:
                continue
            if old := gone.get(self.checksum(file)):
                message = f"`{file.name}` was applied under the name `{old}`, and would run twice."
                status.blockers.append(
                    DevtoolsError("migration_renamed", message, "Give it that name again.")
                )

    def baseline_advice(self) -> str:
        command = self.target.project.command_line("migrate", "--baseline", "--database", self.target.name)
        return (
            "The database has tables but no history. If it already has these migrations, a person can "
            f"record them without running them: `{command}`."
        )

    def ledger(self, table: HistoryTable) -> "PlainLedger":
        name = _NAME_TYPES[self.engine.name]
        moment = _TIME_TYPES[self.engine.name]
        table.create(
            f"name {name} PRIMARY KEY, checksum CHAR(64) NOT NULL, state VARCHAR(16) NOT NULL, "
            f"applied_at {moment} NOT NULL, milliseconds BIGINT NOT NULL, row_version INTEGER NOT NULL"
        )
        return PlainLedger(self, table)

    def undo_ledger(self, table: HistoryTable) -> Ledger:
        return SimpleLedger(lambda file: table.delete(name=file.key))


class PlainLedger(Ledger):
    def __init__(self, plain: Plain, table: HistoryTable) -> None:
        self.plain = plain
        self.table = table
        self._retrying = False

    def start(self, file: File) -> None:
        self._retrying = (file.key,) in self.table.select(["name"])
        self.write(file, "started")

    def retract(self, file: File) -> None:
        if not self._retrying:  # an earlier attempt's work is still there
            self.table.delete(name=file.key)

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        self.write(file, "applied", milliseconds)

    def write(self, file: File, state: str, milliseconds: int = 0) -> None:
        self.table.delete(name=file.key, state="started")
        self.table.insert(
            name=file.key,
            checksum=self.plain.checksum(file),
            state=state,
            applied_at=Sql("CURRENT_TIMESTAMP"),
            milliseconds=milliseconds,
            row_version=ROW_VERSION,
        )


def _describes_only(text: str, line: int) -> bool:
    """Whether the comment that starts on this line goes on in the next."""
    return text.split("\n")[line].lstrip().startswith(("--", "#", "*"))


def _is_numbered_code(name: str) -> bool:
    return bool(re.match("[0-9]", name) and CODE.search(name))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()
