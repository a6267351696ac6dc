"""The jobs behind the migration tools, and the fields that they return."""

from dataclasses import dataclass, field
from typing import TypedDict

from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import ChangeSetFields
from devtools_mcp.jobs.spec import JobFields, JobSpec


@dataclass(frozen=True)
class GivenEnv:
    """A call's `env`, once it is checked."""

    values: dict[str, str] = field(default_factory=dict)
    is_allowed: bool = False  # whether this server takes any


NO_ENV = GivenEnv()


@dataclass(frozen=True)
class ListSpec(JobSpec):
    work = "devtools_mcp.migrations.job:list_migrations"

    database: str
    env: GivenEnv = NO_ENV


@dataclass(frozen=True)
class DraftSpec(JobSpec):
    work = "devtools_mcp.migrations.job:draft"

    database: str
    message: str
    scope: Scope
    empty: bool = False
    env: GivenEnv = NO_ENV


@dataclass(frozen=True)
class RehearseSpec(JobSpec):
    work = "devtools_mcp.migrations.job:rehearse"

    database: str
    name: str
    plan_id: str  # for the plan that it makes
    warnings: list[str]
    undo: bool = False
    env: GivenEnv = NO_ENV


@dataclass(frozen=True)
class ApplySpec(JobSpec):
    work = "devtools_mcp.migrations.job:apply"

    database: str
    name: str
    plan_id: str
    approved: bool  # by a person
    undo: bool = False
    env: GivenEnv = NO_ENV


class MigrationFields(TypedDict):
    name: str
    state: str
    detail: str


class ListFields(JobFields, total=False):
    database: str
    target: str
    format: str
    folder: str
    migrations: list[MigrationFields]
    counts: dict[str, int]
    states_known: bool
    truncated: bool
    problems: list[str]
    warnings: list[str]


class DraftFileFields(TypedDict):
    path: str
    content: str


class DraftFields(JobFields, ChangeSetFields, total=False):
    database: str
    format: str
    files: list[DraftFileFields]
    truncated: bool
    notes: list[str]


class StepFields(TypedDict):
    name: str
    transactional: bool
    notes: list[str]


class HazardFields(TypedDict):
    rule: str
    kind: str
    migration: str
    line: int
    message: str
    safer: str


class FailureFields(TypedDict):
    migration: str
    code: str
    message: str
    detail: str
    path: str
    line: int | None
    statement: str
    left: str
    partial: bool


class Findings(TypedDict, total=False):
    """What a preview found. Its plan stores all of these, and the result of the apply repeats them."""

    sql: str
    steps: list[StepFields]
    step_count: int
    rehearsed: bool
    data_loss: bool
    loss_measured: bool
    effects: list[str]
    hazards: list[HazardFields]
    failure: FailureFields | None
    truncated: bool


class MigrationRunFields(JobFields, Findings, total=False):
    applied: bool
    undo: bool
    left_behind: list[str]
    env: list[str]
    hazard_count: int
    migration: str
    database: str
    target: str
    format: str
    plan_id: str | None
    risks: list[str]
    approval_required: bool
    warnings: list[str]
    ran: list[str]
    running: str | None
    backup: str
