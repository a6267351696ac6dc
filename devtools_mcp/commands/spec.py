"""The jobs behind run_check and run_action, and the fields that they return."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from devtools_mcp.jobs.spec import JobSpec, RunFields
from devtools_mcp.sandbox.policy import Policy


@dataclass(frozen=True)
class DeclaredCommand:
    table: str  # where devtools.toml declares it, such as "checks.lint"
    argv: list[str]
    directory: str
    python: str  # the setting of that name
    trust_command: str

    @property
    def name(self) -> str:
        return self.table.partition(".")[2]


@dataclass(frozen=True)
class CheckSpec(JobSpec):
    work = "devtools_mcp.commands.check_job:check"

    command: DeclaredCommand
    policy: Policy
    within: str  # for a check that takes no path: the folder or file whose problems are wanted
    notes: list[str]


@dataclass(frozen=True)
class ActionSpec(JobSpec):
    command: DeclaredCommand
    policy: Policy
    definition: str  # a digest of the action as it was trusted
    risks: list[str]


@dataclass(frozen=True)
class DryRunSpec(ActionSpec):
    work = "devtools_mcp.commands.action_job:dry_run"

    keep: list[str]  # what the apply would keep
    how_to_apply: str


@dataclass(frozen=True)
class ApplyActionSpec(ActionSpec):
    work = "devtools_mcp.commands.action_job:apply"

    dry_run_id: str


class CommandFields(RunFields, total=False):
    name: str
    passed: bool


class ProblemFields(TypedDict):
    file: str
    line: int | None
    message: str
    count: int
    also: list[str]


class CheckFields(CommandFields, total=False):
    problems: list[ProblemFields]
    total: int
    rules: dict[str, int]


class ActionFields(CommandFields, total=False):
    stage: Literal["dry_run", "apply"]
    applied: bool
    risks: list[str]
    files: list[str]
    files_count: int
    discarded: list[str]
    discarded_count: int
