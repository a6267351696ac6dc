"""The flow that every format of SQL files shares. A subclass knows its names, directives and history."""

import functools
import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.engines.engine import LockKey
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import (
    Entry,
    Failure,
    MigrationStatus,
    Run,
    Step,
    StepFailed,
    check_each,
    listed,
)
from devtools_mcp.migrations.sql import encoding, undo
from devtools_mcp.migrations.sql.executor import Executor, Ledger
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.sql.passed_over import all_that_fit, sql_files_besides
from devtools_mcp.migrations.sql.script import Body, Script, build, role
from devtools_mcp.migrations.target import Target, digest
from devtools_mcp.migrations.undo import is_latest, no_way_down
from devtools_mcp.settings.project import OWN_COMMAND

CODE = re.compile(r"\.(go|py|rb|js|mjs|cjs|ts|java|kt|scala|groovy|php|cs|exs|rs|sh|bash|ps1|bat|cmd)$", re.I)


@dataclass(frozen=True)
class File:
    name: str
    key: str  # what the history knows it by
    path: str
    repeatable: bool = False  # runs again whenever it has changed
    is_down: bool = False  # it stands for the step that takes the migration back


@dataclass(frozen=True)
class Row:
    name: str  # for when its file is gone
    checksum: object = None
    failed: bool = False
    detail: str = ""


class SqlFormat(ABC):
    name: ClassVar[str]
    engines: ClassVar[tuple[str, ...]] = ("sqlite", "postgresql", "mysql")
    code = None
    undoing = False

    table_name: str
    table_schema = ""
    side_tables: tuple[str, ...] = ()
    columns: tuple[str, ...]  # of the history table: those that `rows` is given
    history_is_in_order = False  # whether `rows` come in the order in which they were applied
    foreign_keys = False  # whether the format's own tool has SQLite enforce them
    # The problems that stop every migration, each with its way out. Any other is only a warning.
    # The keys are `late`, `edited`, `missing`, `failed` and `unmanaged` (tables, but no history).
    refuses: ClassVar[dict[str, str]] = {}
    waived: tuple[str, ...] = ()  # those that the tool's own settings allow

    def __init__(self, target: Target, folder: Folder) -> None:
        self.target = target
        self.folder = folder
        self.engine = target.engine
        self.have_run: list[Entry] = []  # as of the last `read_status`
        self._scripts: dict[File, Script] = {}

    @abstractmethod
    def scan(self) -> list[File]:
        """The migrations in the folder, in the order in which they run."""

    @abstractmethod
    def body(self, file: File, text: str) -> Body: ...

    @abstractmethod
    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        """What the history says, by `File.key`."""

    @abstractmethod
    def ledger(self, table: HistoryTable) -> Ledger:
        """Makes the history table if it is not there."""

    def down_path(self, file: File) -> str:
        """The file that holds a migration's down step. Refuses if there is none."""
        raise no_way_down(f"{self.name} migrations have no down steps")

    def undo_ledger(self, table: HistoryTable) -> Ledger:
        """For a format that has `down_path`: it takes a migration out of the history."""
        raise NotImplementedError

    def sort_key(self, key: str) -> Any:
        return key

    def matches(self, file: File, row: Row) -> bool:
        """Whether the file is still as it was applied."""
        return True

    def add_findings(self, status: MigrationStatus, table: HistoryTable, rows: dict[str, Row]) -> None:
        """Add what only this format can see."""
        return None

    def is_rollback(self, path: str) -> bool:
        """For a file that is no migration, given its path from the folder."""
        return bool(re.search(r"(?:^|[./_])down\.sql$", path, re.I))

    def is_accounted_for(self, path: str) -> bool:
        """For a file that is no migration: whether the format says itself what it is, or needs no word."""
        return False

    def notes(self, file: File, script: Script) -> list[str]:
        return []

    def lock_keys(self, connection: Connection) -> list[LockKey]:
        return []

    @functools.cached_property
    def files(self) -> dict[str, File]:
        found = self.scan()
        for field in ("key", "name"):
            counts = Counter(getattr(file, field) for file in found)
            duplicates = [f"`{file.path}`" for file in found if counts[getattr(file, field)] > 1]
            if duplicates:
                raise DevtoolsError(
                    "duplicate_version",
                    f"These migrations share a version: {', '.join(duplicates[:20])}.",
                    "Give the one that is not applied yet a new version.",
                )
        return {file.name: file for file in found}

    def table(self, connection: Connection) -> HistoryTable:
        return HistoryTable(connection, self.table_name, self.table_schema)

    def history(self, connection: Connection) -> str:
        return digest(self._select(self.table(connection)))

    def read_status(self, connection: Connection) -> MigrationStatus:
        table = self.table(connection)
        found = self._select(table)
        rows = self.rows(found)
        files = {file.key: file for file in self.files.values()}
        entries = [self._entry(file, rows.get(key)) for key, file in files.items()]
        status = MigrationStatus(entries, digest(found), has_history_table=bool(table.columns()))
        self._mark_late(status, [key for key in rows if key not in files or not files[key].repeatable])
        _insert_missing(status, [row for key, row in rows.items() if key not in files])
        self._report(status, "failed", "Failed or did not finish", status.names_in("failed"))
        self._report(status, "edited", "Edited after being applied", status.names_in("edited"))
        self._report(status, "missing", "Applied, but no longer in the project", status.names_in("missing"))
        if "unmanaged" in self.refuses and not status.has_history_table and table.other_tables():
            message = f"The database has tables but no {self.table_name}."
            status.blockers.append(DevtoolsError("no_history", message, self.refuses["unmanaged"]))
        self._warn_of_files_passed_over(status)
        # If the history can mark a failure, a pending migration is not half done: a repair removes the mark.
        begun = ("failed",) if "failed" in self.refuses else ("pending", "failed")
        status.maybe_begun = [each for each in status.entries if each.state in begun][:1]
        self.have_run = undo.oldest_first(self, status, rows)
        status.newest = self.have_run[-1:]
        self.add_findings(status, table, rows)
        return status

    def pick(self, status: MigrationStatus, name: str) -> list[str]:
        entries = status.entries
        if not is_latest(name):
            entries = entries[: entries.index(status.find(name)) + 1]
        to_run = [entry for entry in entries if not entry.is_in_history and entry.name in self.files]

        def check(entry: Entry) -> None:
            self._body(self.files[entry.name])

        return check_each(to_run, check, "Those before it can run now")

    def pick_to_undo(self, status: MigrationStatus, name: str) -> list[str]:
        return undo.pick(self, status, name)

    def review(self, names: list[str]) -> list[Step]:
        steps = []
        for file in map(self.step_of, names):
            script = self.script(file)
            notes = self._transaction_notes(script) + self.notes(file, script)
            notes += encoding.notes(self.folder.files.read(file.path), script.statements)
            steps.append(Step(file.name, file.path, script.statements, script.atomic, notes))
        return steps

    def inputs(self, names: list[str]) -> list[str]:
        return [self.step_of(name).path for name in names]

    def run(self, names: list[str], run: Run) -> None:
        table = self.table(run.connection)
        executor = Executor(run.connection, run.watcher, self.target, self.foreign_keys)
        try:
            with run.connection.transaction():
                ledger = self.undo_ledger(table) if self.undoing else self.ledger(table)
        except SqlError as error:
            message = f"Cannot prepare {self.table_name}: {error.message}"
            raise StepFailed(Failure(names[0], error.code, message, left="No migration ran.")) from None
        for file in map(self.step_of, names):
            executor.run(file, self.script(file), ledger)

    def step_of(self, name: str) -> File:
        file = self.files[name]
        return replace(file, path=self.down_path(file), is_down=True) if self.undoing else file

    def script(self, file: File) -> Script:
        if file not in self._scripts:
            self._scripts[file] = build(self._body(file), self.engine, file.path)
        return self._scripts[file]

    def _warn_of_files_passed_over(self, status: MigrationStatus) -> None:
        known = {file.path for file in self.files.values()}
        paths = [path for path in sql_files_besides(self.folder, known) if not self.is_accounted_for(path)]
        rollbacks = [path for path in paths if self.is_rollback(path)]
        others = [path for path in paths if not self.is_rollback(path)]
        if others:
            status.warnings.append(
                f"Not named as {self.name} migrations, so never run: {all_that_fit(others)}."
            )
        if rollbacks:
            status.warnings.append(
                f"Taken for rollbacks by their names, so not listed as migrations: {all_that_fit(rollbacks)}."
            )

    def _body(self, file: File) -> Body:
        if CODE.search(file.path):
            raise DevtoolsError(
                "code_migration",
                f"`{file.path}` is a program, not SQL, and only the project's own tool can run it.",
                f"{OWN_COMMAND} A person can apply it to any other database.",
            )
        text = self.folder.files.text(file.path)
        if "\0" in text:
            raise invalid(file, "is not text: it holds a NUL character", "Save it as UTF-8.")
        if line := encoding.line_with_stray_byte(self.folder.files.read(file.path)):
            problem = (
                f"has a byte at line {line} that is not in the encoding of the rest, so text would be garbled"
            )
            raise invalid(file, problem, "Retype that line's special characters, and save the file as UTF-8.")
        return self.body(file, text)

    def _select(self, table: HistoryTable) -> list[tuple[Any, ...]]:
        present = table.columns()
        if not present:
            return []
        lacking = [column for column in self.columns if column not in present]
        # dbmate and golang-migrate give their tables the same name, and only this column tells them apart.
        is_golang_migrates = "dirty" in present and "dirty" not in self.columns
        if lacking or is_golang_migrates:
            raise table.not_made_by(self.name, self.target.section)
        return table.select(self.columns)

    def _entry(self, file: File, row: Row | None) -> Entry:
        entry = Entry(file.name, "pending", aliases=(file.key, file.path, file.path.rpartition("/")[2]))
        if number := re.match(r"[0-9]+", file.name):
            entry.aliases += (number[0],)
        try:
            if row is None:
                self._body(file)
            elif row.failed or self.matches(file, row):
                entry.state = "failed" if row.failed else "applied"
                entry.detail = row.detail
            elif file.repeatable:
                entry.detail = "It changed since it last ran."
            else:
                entry.state = "edited"
        except DevtoolsError as error:
            entry.state = "applied" if row and not file.repeatable else "pending"
            entry.detail = error.message
        return entry

    def _mark_late(self, status: MigrationStatus, applied: list[str]) -> None:
        try:
            newest = max(self.sort_key(key) for key in applied)
        except ValueError:  # nothing is applied yet
            return
        late = []
        for file, entry in zip(self.files.values(), status.entries, strict=True):
            if entry.state == "pending" and not file.repeatable and self.sort_key(file.key) < newest:
                entry.detail = f"Out of order: a later migration is applied. {entry.detail}".strip()
                late.append(entry.name)
        self._report(status, "late", "Out of order, as a later migration is already applied", late)

    def _report(self, status: MigrationStatus, problem: str, words: str, names: list[str]) -> None:
        if not names:
            return
        message = f"{words}: {listed(names)}."
        if problem in self.refuses and problem not in self.waived:
            code = "out_of_order" if problem == "late" else f"migration_{problem}"
            status.blockers.append(DevtoolsError(code, message, self.refuses[problem]))
        else:
            status.warnings.append(message)

    def _transaction_notes(self, script: Script) -> list[str]:
        if script.atomic:
            return []
        alone = [each for each in script.statements if role(each, self.engine) == "alone"]
        why = self.engine.why_alone(alone[0]) if alone else "the file asks for that"
        how = "statement by statement"
        if all(block.begin for block in script.blocks):
            how = "in several transactions"
        return [f"It runs {how}, because {why}. If it fails, what ran before stays."]


def _insert_missing(status: MigrationStatus, rows: list[Row]) -> None:
    """List the history's rows that have no file, after the last migration that has run."""
    position = 0
    for index, entry in enumerate(status.entries):
        if entry.state != "pending":
            position = index + 1
    missing = [Entry(row.name, "failed" if row.failed else "missing", row.detail) for row in rows]
    status.entries[position:position] = missing


def invalid(file: File, problem: str, fix: str) -> DevtoolsError:
    return DevtoolsError("invalid_migration", f"`{file.path}` {problem}.", fix)


def stem(name: str) -> str:
    return name.rpartition(".")[0]


def has_directive(folder: Folder, directive: re.Pattern[str]) -> bool:
    """Whether one of the first numbered files holds it."""
    numbered = [name for name in folder.names if re.fullmatch(r"[0-9].*\.sql", name)]
    return any(directive.search(folder.files.text_or_nothing(folder.join(name))) for name in numbered[:5])
