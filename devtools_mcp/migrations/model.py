"""What the flow asks of a migration format, and what the two pass between them."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.splitter import Statement
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.migrations.engines.engine import LockKey
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.target import Target
from devtools_mcp.text import few

if TYPE_CHECKING:
    from devtools_mcp.jobs.running import RunningJob
    from devtools_mcp.migrations.plans import Plan
    from devtools_mcp.migrations.rehearsal.rehearse import ProjectRun, Rehearsal

State = Literal["applied", "pending", "edited", "missing", "failed"]
LATEST = "latest"


@dataclass
class Entry:
    name: str
    state: State
    detail: str = ""
    aliases: tuple[str, ...] = ()  # other ways to name it: its version, its path
    is_half_undone: bool = False  # it shows as failed, though the history still has it

    @property
    def is_in_history(self) -> bool:
        return self.state in ("applied", "edited", "missing") or self.is_half_undone

    def is_called(self, name: str) -> bool:
        return any(name.lower() == known.lower() for known in (self.name, *self.aliases))


@dataclass
class MigrationStatus:
    """The project's migrations, compared with one database's history."""

    entries: list[Entry]  # in the order in which they run
    history: str  # as `Format.history` gives it
    has_history_table: bool
    blockers: list[DevtoolsError] = field(default_factory=list)  # nothing may run while there is one
    warnings: list[str] = field(default_factory=list)
    maybe_begun: list[Entry] = field(default_factory=list)  # those that an apply may have left half done
    newest: list[Entry] = field(default_factory=list)  # applied, with none after them: an undo starts here

    def find(self, name: str) -> Entry:
        asked = name.strip().replace("\\", "/")
        found = [entry for entry in self.entries if entry.name == asked]
        if not found:
            found = [entry for entry in self.entries if entry.is_called(asked)]
        if len(found) == 1:
            return found[0]
        names = [entry.name for entry in found or self.entries]
        raise DevtoolsError(
            "not_found",
            f"`{asked[:200]}` names {len(found) or 'no'} migrations.{did_you_mean(asked, names, 3)}",
            "Use a name from list_migrations, or `latest`.",
        )

    @property
    def has_history(self) -> bool:
        return any(entry.state != "pending" for entry in self.entries)

    def names_in(self, state: State) -> list[str]:
        return [entry.name for entry in self.entries if entry.state == state]

    def drop_blockers(self, code: str) -> None:
        self.blockers = [blocker for blocker in self.blockers if blocker.code != code]


@dataclass
class Step:
    """One migration as a plan shows it."""

    name: str
    path: str
    statements: list[Statement]
    atomic: bool  # it takes effect whole, with its history row, or not at all
    notes: list[str] = field(default_factory=list)


@dataclass
class Failure:
    migration: str
    code: str
    message: str
    detail: str = ""  # like `message`, the database's words: they may quote rows
    path: str = ""
    line: int | None = None
    statement: str = ""
    left: str = ""  # a sentence: what of this migration stays in the database
    partial: bool = False  # whether anything does, or may
    state: str = ""  # the engine's own code for the error


class StepFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.migration)
        self.failure = failure


class Watcher:
    """Follows a run: for progress, and for the journal of an apply. It raises SqlError to stop one."""

    def starting(self, migration: str) -> None: ...

    def at_risk(self, migration: str, left: str) -> None:
        """Work is about to commit without the history row. `left` says what a kill now would leave."""

    def execute(self, statement: Statement, send: Callable[[], object]) -> None:
        send()

    def finished(self, migration: str) -> None: ...


@dataclass(frozen=True)
class Run:
    """Where steps run: on a throwaway copy, or on the target under its lock."""

    job: "RunningJob"
    connection: Connection  # project code gets `rehearsal.endpoint`, or else `connection.url`
    watcher: Watcher
    rehearsal: "Rehearsal | None" = None


class ProjectCode(Protocol):
    """What the flow also asks of a format whose migrations are code, in whatever language."""

    compares_with_database: ClassVar[bool]  # whether it needs one to tell how the models have changed
    last_run: "ProjectRun"

    def loaded(
        self, job: "RunningJob", rehearsal: "Rehearsal | None" = None, *, only_to_load: bool = False
    ) -> AbstractContextManager[None]:
        """The format can be asked only in this block, or in `applying`. The code reaches the copy at most.

        `only_to_load`: nothing will be run on the copy or compared with it, so the app may migrate it.
        """

    def applying(
        self, job: "RunningJob", connection: Connection, plan: "Plan"
    ) -> AbstractContextManager[None]:
        """In this block the code holds the write credential."""

    def leaves_pending(self, names: list[str]) -> bool:
        """Whether any migration is still pending after these."""

    def model_changes(self) -> list[str]:
        """A warning, if the models hold what no migration makes."""


class Format(Protocol):
    """One folder of migrations, for the length of one call or job."""

    name: ClassVar[str]  # as `format` in the settings has it
    engines: ClassVar[tuple[str, ...]]
    folder: Folder
    table_name: str  # of its history
    side_tables: tuple[str, ...]  # the other tables in which its tool keeps records
    undoing: bool  # `review`, `inputs` and `run` are then about the down steps

    def __init__(self, target: Target, folder: Folder) -> None: ...

    @property
    def code(self) -> ProjectCode | None:
        """None for SQL files, which we run ourselves."""

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        """Whether the folder is in this format, by reading alone. `named`: the settings point at it."""

    def table(self, connection: Connection) -> HistoryTable: ...

    def history(self, connection: Connection) -> str:
        """A digest of the history table. Quick, and runs no project code."""

    def read_status(self, connection: Connection) -> MigrationStatus: ...

    def pick(self, status: MigrationStatus, name: str) -> list[str]:
        """The migrations that bring the database up to and including `name`; none if it is there."""

    def pick_to_undo(self, status: MigrationStatus, name: str) -> list[str]:
        """`name` and all that were applied after it, newest first. Refuses if one has no way down."""

    def review(self, names: list[str]) -> list[Step]:
        """Their SQL. Asked after the rehearsal, if there was one, so it can be what really ran."""

    def inputs(self, names: list[str]) -> list[str]:
        """The project files that a plan for them is bound to. Also asked after the rehearsal."""

    def lock_keys(self, connection: Connection) -> list[LockKey]:
        """The locks that the format's own tool takes on a server."""

    def run(self, names: list[str], run: Run) -> None:
        """Run them and bring the history up to date, telling the watcher. Raises StepFailed."""


def check_each(entries: Iterable[Entry], check: Callable[[Entry], None], advice: str) -> list[str]:
    """Their names. If `check` refuses one, the error also says how to run those that passed before it."""
    passed: list[str] = []
    for entry in entries:
        try:
            check(entry)
        except DevtoolsError as error:
            if not passed:
                raise
            step = f"{error.next} {advice}: pass `{passed[-1]}` as the name."
            raise DevtoolsError(error.code, error.message, step) from None
        passed.append(entry.name)
    return passed


def listed(names: list[str]) -> str:
    return few(names, 10)
