"""The flow that every format of SQL files shares. A subclass knows its names, directives and history."""

import contextlib
import functools
import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import (
    LATEST,
    Entry,
    Failure,
    MigrationStatus,
    Run,
    Step,
    StepFailed,
    listed,
)
from devtools_mcp.migrations.sql.executor import Executor, Ledger
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.sql.script import Body, Script, build, role
from devtools_mcp.migrations.target import Target, digest
from devtools_mcp.text import guess_encoding

CODE = re.compile(r"\.(go|py|rb|js|mjs|cjs|ts|java|kt|scala|groovy|php|cs|exs|rs|sh|bash|ps1|bat|cmd)$", re.I)
_HISTORY_TABLES = {
    *("devtools_migrations", "schema_migrations", "goose_db_version", "flyway_schema_history"),
    *("_prisma_migrations", "_sqlx_migrations", "__drizzle_migrations", "_yoyo_migration", "pgmigrations"),
    *("atlas_schema_revisions", "databasechangelog", "gorp_migrations", "refinery_schema_history"),
}


@dataclass(frozen=True)
class File:
    name: str
    key: str  # what the history knows it by
    path: str
    repeatable: bool = False  # runs again whenever it has changed


@dataclass(frozen=True)
class Row:
    name: str  # for when its file is gone
    checksum: object = None
    failed: bool = False
    detail: str = ""


class SqlFormat(ABC):
    name: ClassVar[str]
    engines: ClassVar[tuple[str, ...]] = ("sqlite", "postgresql", "mysql")
    runs_project_code: ClassVar[bool] = False

    table_name: str
    table_schema = ""
    columns: tuple[str, ...]  # of the history table: those that `rows` is given
    foreign_keys = False  # whether the format's own tool has SQLite enforce them
    # What stops every migration, and the way out: of `late`, `edited`, `missing`, `failed` and `unmanaged`.
    refuses: ClassVar[dict[str, str]] = {}
    waived: tuple[str, ...] = ()  # those that the tool's own settings allow

    def __init__(self, target: Target, folder: Folder) -> None:
        self.target = target
        self.folder = folder
        self.engine = target.url.engine
        self._scripts: dict[str, Script] = {}

    @abstractmethod
    def scan(self) -> list[File]:
        """The migrations in the folder, in the order in which they run."""

    @abstractmethod
    def body(self, file: File, text: str) -> Body: ...

    @abstractmethod
    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        """What the history says, by `File.key`."""

    @abstractmethod
    def ledger(self, table: HistoryTable) -> Ledger[File]:
        """Makes the history table if it is not there."""

    def order(self, key: str) -> Any:
        return key

    def matches(self, file: File, row: Row) -> bool:
        return True

    def inspect(self, survey: MigrationStatus, table: HistoryTable, rows: dict[str, Row]) -> None:
        """Add what only this format can see."""
        self.warn_of_strays(survey)

    def notes(self, script: Script) -> list[str]:
        return []

    def lock_keys(self, connection: Connection) -> list[int | str]:
        return []

    @functools.cached_property
    def files(self) -> dict[str, File]:
        found = self.scan()
        for field in ("key", "name"):
            counts = Counter(getattr(file, field) for file in found)
            if twins := [f"`{file.path}`" for file in found if counts[getattr(file, field)] > 1]:
                raise DevtoolsError(
                    "duplicate_version",
                    f"These migrations share a version: {', '.join(twins[:20])}.",
                    "Give the one that is not applied yet a new version.",
                )
        return {file.name: file for file in found}

    def table(self, connection: Connection) -> HistoryTable:
        return HistoryTable(connection, self.table_name, self.table_schema)

    def history(self, connection: Connection) -> str:
        return digest(self._select(self.table(connection)))

    def survey(self, connection: Connection) -> MigrationStatus:
        table = self.table(connection)
        found = self._select(table)
        rows = self.rows(found)
        keys = {file.key: file for file in self.files.values()}
        entries = [self._entry(file, rows.get(key)) for key, file in keys.items()]
        survey = MigrationStatus(entries, digest(found), bool(table.columns()))
        self._mark_late(survey, [key for key in rows if key not in keys or not keys[key].repeatable])
        gone = [row for key, row in rows.items() if key not in keys]
        ran = max((at + 1 for at, entry in enumerate(survey.entries) if entry.state != "pending"), default=0)
        survey.entries[ran:ran] = [
            Entry(row.name, "failed" if row.failed else "missing", row.detail) for row in gone
        ]
        for state, words in (
            ("failed", "Failed or did not finish"),
            ("edited", "Edited after being applied"),
            ("missing", "Applied, but no longer in the project"),
        ):
            self._report(survey, state, words, [each.name for each in survey.entries if each.state == state])
        if not survey.managed:
            self._check_unmanaged(survey, table.neighbours())
        # Where the history marks a failure, a person who has repaired it has taken that mark away.
        begun = ("failed",) if "failed" in self.refuses else ("pending", "failed")
        survey.maybe_begun = [each for each in survey.entries if each.state in begun][:1]
        self.inspect(survey, table, rows)
        return survey

    def pick(self, survey: MigrationStatus, name: str) -> list[str]:
        entries = survey.entries
        if name.strip().lower() != LATEST:
            entries = entries[: entries.index(survey.find(name)) + 1]
        due = [
            each.name for each in entries if each.state in ("pending", "failed") and each.name in self.files
        ]
        for step in due:
            try:
                self._body(self.files[step])
            except DevtoolsError as error:
                before = due[: due.index(step)]
                rest = f" Those before it can run now: pass `{before[-1]}` as the name." if before else ""
                raise DevtoolsError(error.code, error.message, error.next + rest) from None
        return due

    def review(self, names: list[str]) -> list[Step]:
        steps = []
        for file in (self.files[name] for name in names):
            script = self.script(file)
            notes = self._transaction_notes(script) + self.notes(script)
            if guess_encoding(self.folder.files.read(file.path)).name == "cp1252":
                notes.append("It is not UTF-8, and was read as Windows-1252.")
            steps.append(Step(file.name, file.path, script.statements, script.atomic, notes))
        return steps

    def inputs(self, names: list[str]) -> list[str]:
        return [self.files[name].path for name in names]

    def run(self, names: list[str], run: Run) -> None:
        table = self.table(run.connection)
        executor = Executor(run.connection, run.watcher, self.target, self.foreign_keys)
        try:
            with run.connection.transaction():
                ledger = self.ledger(table)
        except SqlError as error:
            message = f"Cannot prepare {self.table_name}: {error.message}"
            raise StepFailed(Failure(names[0], error.code, message, left="No migration ran.")) from None
        for file in (self.files[name] for name in names):
            executor.run(file, self.script(file), ledger)

    def script(self, file: File) -> Script:
        if file.name not in self._scripts:
            self._scripts[file.name] = build(self._body(file), self.engine, file.path)
        return self._scripts[file.name]

    def warn_of_strays(self, survey: MigrationStatus, expected: str = r"[._]down\.sql$") -> None:
        known = {file.path for file in self.files.values()}
        strays = [
            name
            for name in self.folder.names
            if ".sql" in name.lower() and self.folder.join(name) not in known
            if not re.search(expected, name, re.I)
        ]
        if strays:
            survey.warnings.append(f"Not named as {self.name} migrations, so never run: {listed(strays)}.")

    def _body(self, file: File) -> Body:
        if CODE.search(file.path):
            raise DevtoolsError(
                "code_migration",
                f"`{file.path}` is a program, not SQL, and only the project's own tool can run it.",
                "A person can apply it with that tool.",
            )
        text = self.folder.files.text(file.path)
        if "\0" in text:
            raise invalid(file, "is not text: it holds a NUL character", "Save it as UTF-8.")
        return self.body(file, text)

    def _select(self, table: HistoryTable) -> list[tuple[Any, ...]]:
        if not (present := table.columns()):
            return []
        lacking = [column for column in self.columns if column not in present]
        if lacking or ("dirty" in present and "dirty" not in self.columns):
            raise DevtoolsError(
                "foreign_history",
                f"The table {table.quoted} was not made by {self.name}: its columns are {listed(present)}.",
                f"Set `format` in [databases.{self.target.name}] to the tool that migrates this database.",
            )
        return table.select(self.columns)

    def _entry(self, file: File, row: Row | None) -> Entry:
        entry = Entry(file.name, "pending", aliases=(file.key, file.path, file.path.rpartition("/")[2]))
        if number := re.match(r"[0-9]+", file.name):
            entry.aliases += (number[0],)
        try:
            if row is None:
                self._body(file)
            elif row.failed or self.matches(file, row):
                entry.state, entry.detail = "failed" if row.failed else "applied", row.detail
            elif file.repeatable:
                entry.detail = "It changed since it last ran."
            else:
                entry.state = "edited"
        except DevtoolsError as error:
            entry.state, entry.detail = "applied" if row and not file.repeatable else "pending", error.message
        return entry

    def _mark_late(self, survey: MigrationStatus, applied: list[str]) -> None:
        late = []
        with contextlib.suppress(ValueError):  # nothing is applied yet
            newest = max(map(self.order, applied))
            for file, entry in zip(self.files.values(), survey.entries, strict=True):
                if entry.state == "pending" and not file.repeatable and self.order(file.key) < newest:
                    entry.detail = f"Out of order: a later migration is applied. {entry.detail}".strip()
                    late.append(entry.name)
        self._report(survey, "late", "Out of order, as a later migration is already applied", late)

    def _report(self, survey: MigrationStatus, kind: str, words: str, names: list[str]) -> None:
        if names and kind in self.refuses and kind not in self.waived:
            code = "out_of_order" if kind == "late" else f"migration_{kind}"
            survey.blockers.append(DevtoolsError(code, f"{words}: {listed(names)}.", self.refuses[kind]))
        elif names:
            survey.warnings.append(f"{words}: {listed(names)}.")

    def _check_unmanaged(self, survey: MigrationStatus, tables: list[str]) -> None:
        others = [name for name in tables if name.lower() in _HISTORY_TABLES]
        if others and not self.target.settings.format:
            survey.blockers.append(
                DevtoolsError(
                    "foreign_history",
                    f"The files look like {self.name} migrations, but the database has another tool's "
                    f"history: {listed(others)}.",
                    f"Set `format` in [databases.{self.target.name}] to say which one is meant.",
                )
            )
        elif tables and "unmanaged" in self.refuses:
            message = f"The database has tables but no {self.table_name}."
            survey.blockers.append(DevtoolsError("no_history", message, self.refuses["unmanaged"]))

    def _transaction_notes(self, script: Script) -> list[str]:
        if script.atomic:
            return []
        alone = next((each for each in script.statements if role(each, self.engine) == "alone"), None)
        if alone and self.engine == "mysql":
            why = "MySQL commits each schema change by itself"
        elif alone:
            why = f"line {alone.line} cannot run in a transaction"
        else:
            why = "the file asks for that"
        how = (
            "in several transactions"
            if all(each.begin for each in script.blocks)
            else "statement by statement"
        )
        return [f"It runs {how}, because {why}. If it fails, what ran before stays."]


def invalid(file: File, problem: str, fix: str) -> DevtoolsError:
    return DevtoolsError("invalid_migration", f"`{file.path}` {problem}.", fix)


def stem(name: str) -> str:
    return name.rpartition(".")[0]


def has_directive(folder: Folder, directive: re.Pattern[str]) -> bool:
    """Whether one of the first numbered files holds it."""
    for name in [name for name in folder.names if re.fullmatch(r"[0-9].*\.sql", name)][:5]:
        with contextlib.suppress(DevtoolsError):
            if directive.search(folder.files.text(folder.join(name))):
                return True
    return False
