"""The flow of migrations that are code. A subclass knows its files, its history and its way out."""

import contextlib
import posixpath
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.splitter import split
from devtools_mcp.databases.sqlite.connection import SqliteConnection
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code import guest, runtimes, undo
from devtools_mcp.migrations.code.access import Access, end_sessions, to_server
from devtools_mcp.migrations.code.messages import Event, Node
from devtools_mcp.migrations.code.sqlite_swap import Swap, swapping
from devtools_mcp.migrations.code.trace import Trace
from devtools_mcp.migrations.engines.engine import LockKey
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import (
    LATEST,
    Entry,
    MigrationStatus,
    Run,
    State,
    Step,
    StepFailed,
    Watcher,
    listed,
)
from devtools_mcp.migrations.plans import Plan, Stale
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.rehearsal.rehearse import ProjectRun, Rehearsal
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.target import Target, digest
from devtools_mcp.migrations.undo import is_latest, latest_applied, refuse_if_unknown
from devtools_mcp.text import shorten


class CodeFormat(ABC):
    """Everything but `history` needs the project loaded, by `loaded` or `applying`."""

    name: ClassVar[str]
    engines: ClassVar[tuple[str, ...]] = ("sqlite", "postgresql", "mysql")
    module: ClassVar[str]  # in guest/
    compares_with_database: ClassVar[bool]
    has_models: ClassVar[bool] = True
    undoing = False

    table_name: str
    table_schema = ""
    side_tables: tuple[str, ...] = ()
    columns: tuple[str, ...]  # of the history table: joined with dots, they are a migration's name
    directory: str  # where the project's own tool is run

    def __init__(self, target: Target, folder: Folder) -> None:
        self.target = target
        self.folder = folder
        self.nodes: dict[str, Node] = {}
        self.applied: set[str] = set()
        self.last_run = ProjectRun()
        self._steps: dict[str, Step] | None = None
        self._swap: Swap | None = None
        self._sessions: list[int] = []
        self._history_sent: list[str] = []  # the history, as the guest was told it

    @property
    def code(self) -> Self:
        return self

    @classmethod
    @abstractmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool: ...

    def runtime(self) -> runtimes.Runtime:
        return runtimes.python(self.target.project, self.directory, self.module)

    def request(self) -> dict[str, Any]:
        """What only this format's guest needs to be told."""
        return {}

    @abstractmethod
    def applied_by(self, history: list[str]) -> set[str]:
        """The migrations that a database with this history has."""

    @abstractmethod
    def add_findings(self, status: MigrationStatus, history: list[str], notes: list[str]) -> None:
        """Add what only this format can see."""

    @abstractmethod
    def check_latest(self) -> None:
        """Refuse if `latest` has no one meaning."""

    @contextlib.contextmanager
    def loaded(
        self, job: RunningJob, rehearsal: Rehearsal | None = None, access: Access | None = None, **plan: Any
    ) -> Iterator[None]:
        """One process for all that a job asks: loading a project can take longer than migrating it."""
        if rehearsal:
            access = Access(rehearsal.endpoint, rehearsal.connection, is_shared=rehearsal.shared)
        request = {"table": self.table_name, "previewed": {}, "complete": False, **plan, **self.request()}
        request["undo"] = self.undoing
        with contextlib.ExitStack() as stack:

            def start(access: Access) -> None:
                starting = guest.start(job, self.target, access, self.runtime(), request)
                self._guest = stack.enter_context(starting)
                self._guest.on_event = self._on_event

            self._start = start
            self._rehearsal = rehearsal
            start(access or Access())
            yield

    @contextlib.contextmanager
    def applying(self, job: RunningJob, connection: Connection, plan: Plan) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if isinstance(connection, SqliteConnection):
                self._swap = stack.enter_context(swapping(self.target, connection))
                access = Access(self._swap.endpoint, connection)
            else:
                access = to_server(connection)
                stack.callback(end_sessions, self.target, connection, self._sessions)
            stack.enter_context(
                self.loaded(job, None, access, previewed=plan.files, complete=plan.findings["rehearsed"])
            )
            yield

    def history(self, connection: Connection) -> str:
        return digest(self._history(connection))

    def read_status(self, connection: Connection) -> MigrationStatus:
        history = self._history_sent = self._history(connection)
        answer = self._guest.ask("graph", history=history)
        self.nodes = {node.name: node for node in answer.nodes}
        self.applied = self.applied_by(history)
        status = MigrationStatus([], digest(history), bool(self.table(connection).columns()))
        for name, node in self.nodes.items():
            state: State = "applied" if name in self.applied else "pending"
            entry = Entry(name, state, shorten(node.title, 100), _aliases(node))
            status.entries.append(entry)
            if state == "pending" and self.applied.issuperset(node.parents):
                status.maybe_begun.append(entry)
        status.newest = undo.newest(status.entries, self._applied_nodes())
        self.add_findings(status, history, answer.notes)
        return status

    def pick(self, status: MigrationStatus, name: str) -> list[str]:
        if name.strip().lower() in (LATEST, "head"):
            self.check_latest()
            return [each for each in self.nodes if each not in self.applied]
        last = self._find(status, name.strip())
        later = [each for each, node in self.nodes.items() if each in self.applied and last in node.parents]
        if later:
            raise DevtoolsError(
                "backwards",
                f"`{last}` is behind the database, which also has {listed(later)}.",
                f'To go back to it, undo what came after: run_migration(name="{later[0]}", undo=true).',
            )
        needed = self.with_ancestors([last])
        return [each for each in self.nodes if each in needed and each not in self.applied]

    def pick_to_undo(self, status: MigrationStatus, name: str) -> list[str]:
        first = latest_applied(status) if is_latest(name) else status.find(self._find(status, name.strip()))
        if first is None or first.state == "pending":
            return []
        refuse_if_unknown(first)
        picked = undo.pick(first.name, self._applied_nodes())
        undo.refuse_under_unfinished(picked, status, self.nodes)
        return picked

    def review(self, names: list[str]) -> list[Step]:
        if self._steps is not None:
            return list(self._steps.values())
        texts = self._guest.ask("offline", names=names).texts
        steps = []
        for name in names:
            statements = split(texts.get(name, ""), self.target.engine.name)
            notes = ["Its SQL is incomplete: it was made offline, without what Python does with the rows."]
            steps.append(Step(name, self.nodes[name].path, statements, False, notes))
        return steps

    def inputs(self, names: list[str]) -> list[str]:
        """Every project file that was loaded. Secret files and those made by the run itself are not bound."""
        bound = []
        for path, seen in self._guest.files.items():
            try:
                now = self.folder.files.digest(path)
            except DevtoolsError:
                continue
            if now not in ("", seen):
                message = f"`{path}` changed during the preview, so there is no plan."
                raise DevtoolsError("plan_stale", message, "Preview it again.", retryable=True)
            if now:
                bound.append(path)
        return bound

    def lock_keys(self, connection: Connection) -> list[LockKey]:
        return []

    def leaves_pending(self, names: list[str]) -> bool:
        return bool(self.nodes.keys() - self.applied - set(names))

    def model_changes(self) -> list[str]:
        try:
            changes = self._guest.ask("changes", hidden=self._hidden()).changes
        except guest.CodeFailed as failed:
            return [f"The models could not be compared with the migrations: {failed.message}"]
        if not changes:
            return []
        found = shorten(listed(changes), 1000)
        return [f"The models have changes with no migration yet ({found}): see draft_migration."]

    def draft(self, message: str, empty: bool) -> Event:
        return self._guest.ask("draft", message=message, empty=empty, hidden=self._hidden())

    def run(self, names: list[str], run: Run) -> None:
        ran: list[str] = []

        def note_committed() -> None:
            """What has committed is read from the database, since project code could claim anything."""
            done = self._done(names, run.connection)
            for name in trace.steps:
                if name in done and name not in ran:
                    ran.append(name)
                    run.watcher.finished(name)

        on_target = not (run.rehearsal or self._swap)
        watcher = _Progress(run.watcher) if self._swap else run.watcher
        paths = {name: self.nodes[name].path for name in names}
        trace = Trace(self.target, paths, watcher, note_committed if on_target else lambda: None)

        def on_event(event: Event) -> None:
            self._on_event(event)
            trace.on_event(event)

        self._guest.on_event = on_event
        started = time.monotonic()
        try:
            answer = self._guest.ask("run", names=names)
            self.last_run = ProjectRun(trace.executed, time.monotonic() - started, answer.counts)
            self._commit(names, run.connection)
            note_committed()
        except NoRehearsal:  # that ended the process, and offline SQL needs one
            self._start(Access())
            self._guest.ask("graph", history=self._history_sent)
            raise
        except (guest.CodeFailed, SqlError, Stale) as error:
            if isinstance(error, Stale) and not (on_target and trace.steps):
                raise
            self._guest.stop()
            known = self._note_after_failure(run.connection, note_committed) if on_target else True
            self._keep_trace(trace)
            raise StepFailed(trace.failure(error, ran, known=known)) from None
        finally:
            self._guest.on_event = self._on_event
        self._keep_trace(trace)

    def with_ancestors(self, names: list[str]) -> set[str]:
        found: set[str] = set()
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if name in self.nodes and name not in found:
                found.add(name)
                waiting += self.nodes[name].parents
        return found

    def _applied_nodes(self) -> list[Node]:
        return [node for name, node in self.nodes.items() if name in self.applied]

    def _done(self, names: list[str], connection: Connection) -> set[str]:
        """Those steps that have taken effect, as the history says."""
        have = self.applied_by(self._history(connection))
        return set(names) - have if self.undoing else set(names) & have

    def _hidden(self) -> dict[str, list[str]]:
        """What a comparison of the models with the copy must leave out."""
        return self._rehearsal.hidden_names() if self._rehearsal else {}

    def _on_event(self, event: Event) -> None:
        if event.event == "check" and self._rehearsal:
            self._rehearsal.check(event.sql)
        elif event.event == "connected":
            self._sessions.append(event.number)

    def _keep_trace(self, trace: Trace) -> None:
        self._steps = trace.steps
        for step in trace.steps.values():
            if self.target.url.is_file:  # the migrated copy replaces the file in one transaction
                step.atomic = True
            if not step.atomic:
                step.notes.append("It does not run in one transaction. If it fails, what ran before stays.")
            if self.undoing and not step.statements:
                step.notes.append(undo.NOTHING_RAN)

    def _commit(self, names: list[str], connection: Connection) -> None:
        if self._swap:
            self._guest.stop()
        with self._swap.result() if self._swap else contextlib.nullcontext(connection) as migrated:
            done = self._done(names, migrated)
            if left := [name for name in names if name not in done]:
                fault = "still has" if self.undoing else "lacks"
                raise SqlError(
                    "sql_error",
                    f"The run ended, and the history {fault} {listed(left)}. Code that begins a transaction "
                    "of its own, as env.py does by executing anything before it migrates, must commit it.",
                )
            if self._swap and isinstance(migrated, SqliteConnection):
                self._swap.replace_with(migrated)

    def _note_after_failure(self, connection: Connection, note_committed: Callable[[], None]) -> bool:
        """Whether the history could still be read."""
        end_sessions(self.target, connection, self._sessions)
        try:
            note_committed()
        except SqlError:
            return False
        return True

    def _find(self, status: MigrationStatus, name: str) -> str:
        """Both tools take the start of a name, if only one has it."""
        starting = [each for each in self.nodes if len(name) > 3 and each.startswith(name)]
        return starting[0] if len(starting) == 1 else status.find(name).name

    def table(self, connection: Connection) -> HistoryTable:
        return HistoryTable(connection, self.table_name, self.table_schema)

    def _history(self, connection: Connection) -> list[str]:
        table = self.table(connection)
        rows = table.select(self.columns) if table.columns() else []
        return sorted({".".join(map(str, row)) for row in rows})


class _Progress(Watcher):
    """On SQLite nothing reaches the database until the end, so nothing is ever at risk."""

    def __init__(self, inner: Watcher) -> None:
        self._inner = inner

    def starting(self, migration: str) -> None:
        self._inner.starting(migration)


def _aliases(node: Node) -> tuple[str, ...]:
    file = node.path.rpartition("/")[2]
    return node.path, file, posixpath.splitext(file)[0]
