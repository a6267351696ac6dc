"""Plans: what a preview showed, kept so that only that can be applied, and only once."""

import os
import re
from dataclasses import dataclass, field

from devtools_mcp.databases.engine import Connection, read_schema
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.journal import Journal
from devtools_mcp.migrations.model import Format
from devtools_mcp.migrations.spec import Findings
from devtools_mcp.migrations.target import Target, digest
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit import pending


@dataclass(frozen=True)
class Plan:
    """Holds digests and redacted text. What runs is read from the project again."""

    id: str
    database: str
    asked: str  # the name that the preview was given
    steps: list[str]
    setup: str  # see `setup_of`
    server: str  # the database's fingerprint
    history: str
    files: dict[str, str]  # path -> digest of its bytes
    risks: list[str]  # why it is `risky`, if it is
    findings: Findings  # what the preview found, redacted and cut
    expires: float
    only_as_asked: bool = False  # in a graph, the last step's name may stand for fewer steps
    must_be_empty: list[list[str]] = field(default_factory=list)  # see `Effects.empty_and_dropped`
    undo: bool = False  # the steps are taken back, newest first
    unfinished: dict[str, str] = field(default_factory=dict)  # the journal's notes at the preview
    left_behind: list[str] = field(default_factory=list)  # by an undo: see `UndoCheck`
    undo_note: str = ""
    env: list[str] = field(default_factory=list)  # the call's variables, as they are shown
    env_digest: str = ""  # see `env_digest_of`
    hazard_count: int = 0  # `findings` has only the first

    def __post_init__(self) -> None:
        has_all_findings = self.findings.keys() == Findings.__annotations__.keys()
        if not self.steps or not has_all_findings or any(len(each) != 2 for each in self.must_be_empty):
            raise ValueError("the plan is incomplete")

    @property
    def name(self) -> str:
        """What to pass for this plan."""
        return self.asked if self.only_as_asked else self.steps[-1]


class Stale(DevtoolsError):
    def __init__(self, why: str) -> None:
        super().__init__("plan_stale", f"Nothing was applied: {why}.", "Preview it again.")


def new_id() -> str:
    return os.urandom(8).hex()


def setup_of(target: Target, source: Format) -> str:
    """The target and its settings, with the name of the write credential but not its value."""
    url = target.url
    return digest([url.identity, url.schema, target.settings.model_dump(), source.name, source.folder.path])


def env_digest_of(target: Target, plan_id: str) -> str:
    """The values may be secret, so the confirming call gives them again."""
    return digest([plan_id, target.env.values]) if target.env.values else ""


def save(project: Project, plan: Plan) -> None:
    _store(project).save(_checked(plan.id), plan)


def load(project: Project, plan_id: str) -> Plan:
    plan = _store(project).load(_checked(plan_id))
    if plan.id != plan_id:
        raise Stale("the plan is damaged")
    return plan


def use_up(project: Project, plan: Plan) -> None:
    _store(project).use_up(_checked(plan.id), plan)


def discard(project: Project, plan_id: str) -> None:
    _store(project).discard(_checked(plan_id))


def check_files(plan: Plan, target: Target, source: Format) -> None:
    """The files are not read again after this, so the bytes that pass are the bytes that run."""
    if plan.database != target.name:
        raise Stale(f"the plan is for the database `{plan.database}`")
    if plan.undo != source.undoing:
        raise Stale(f"the plan is to {'undo' if plan.undo else 'apply'} migrations, and this call is not")
    if plan.setup != setup_of(target, source):
        raise Stale("the database's settings changed after the preview")
    if plan.env_digest != env_digest_of(target, plan.id):
        raise Stale("this call's `env` is not the one that the preview was given")
    if changed := source.folder.files.changed(plan.files):
        raise Stale(f"`{changed[0]}` changed after the preview")


def check_history(plan: Plan, history: str) -> None:
    if plan.history != history:
        raise Stale("the database's history changed after the preview")


def check_journal(plan: Plan, target: Target) -> None:
    """A run that stops half way changes the database, and may leave its history as it was."""
    if plan.unfinished != Journal(target, plan.server).unfinished():
        raise Stale("another attempt to apply or undo a migration changed the database after the preview")


def check_still_empty(plan: Plan, connection: Connection) -> None:
    """To drop what was empty in the rehearsal needed no approval. Rows may have come since."""
    if not plan.must_be_empty:
        return
    tables = read_schema(connection).tables
    for label, column in plan.must_be_empty:
        table = tables.get(label)
        if table is None or (column and all(each.name != column for each in table.columns)):
            continue
        condition = f" WHERE {connection.quote(column)} IS NOT NULL" if column else ""
        if connection.rows(f"SELECT 1 FROM {connection.quote(table.schema, table.name)}{condition} LIMIT 1"):
            raise Stale("a table or column that the plan drops or empties has got values since the preview")


def check_steps(plan: Plan, steps: list[str]) -> None:
    if plan.steps != steps:
        raise Stale("that name now means other migrations than the plan holds")


def needs_approval(plan: Plan, target: Target) -> bool:
    return pending.needs_approval(target.settings.approval, plan.risks)


def _store(project: Project) -> pending.PendingStore[Plan]:
    return pending.PendingStore(project.state / "plans", Plan, "plan", Stale)


def _checked(plan_id: str) -> str:
    if not re.fullmatch("[0-9a-f]{16}", plan_id):
        raise Stale("that is not a plan's id")
    return plan_id
