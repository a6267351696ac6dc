"""The jobs behind run_check, run_action and run_program, and the fields that they return."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import ChangeSetFields, SkippedFields
from devtools_mcp.jobs.spec import JobSpec, RunFields, StandbySpec
from devtools_mcp.sandbox.policy import Policy


@dataclass(frozen=True)
class Invocation:
    table: str  # where its settings are in devtools.toml, such as "checks.lint"
    argv: list[str]
    directory: str
    python: str  # the setting of that name
    trust_command: str
    scope: Scope
    env: dict[str, str] = field(default_factory=dict)
    input: str = ""

    @property
    def name(self) -> str:
        return self.table.partition(".")[2] or os.path.basename(self.argv[0])


@dataclass(frozen=True)
class CheckSpec(JobSpec):
    work = "devtools_mcp.commands.check_job:check"

    command: Invocation
    policy: Policy
    within: str  # for a check that takes no path: the folder or file whose problems are wanted
    notes: list[str]


@dataclass(frozen=True)
class ActionSpec(JobSpec):
    command: Invocation
    policy: Policy
    definition: str  # a digest of the action as it was trusted
    risks: list[str]
    keep: list[str]  # the apply's, in the dry run too
    delete: bool


@dataclass(frozen=True)
class DryRunSpec(ActionSpec):
    work = "devtools_mcp.commands.action_job:dry_run"

    how_to_apply: str


@dataclass(frozen=True)
class ApplyActionSpec(ActionSpec):
    work = "devtools_mcp.commands.action_job:apply"

    dry_run_id: str


@dataclass(frozen=True)
class ProgramSpec(JobSpec):
    work = "devtools_mcp.commands.program_job:run_program"

    command: Invocation
    policy: Policy
    notes: list[str]
    offered: list[str]  # the names of the server's tools


@dataclass(frozen=True)
class ProgramStandbySpec(StandbySpec):
    work = "devtools_mcp.commands.program_job:ready"

    root: Path


class CommandFields(RunFields, total=False):
    name: str
    passed: bool


class ProblemFields(TypedDict):
    file: str
    line: int | None
    message: str
    count: int
    also: list[str]


class ProgramFields(RunFields, ChangeSetFields, total=False):
    problems: list[ProblemFields]
    diff: str


class CheckFields(CommandFields, ChangeSetFields, total=False):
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
    deleted_files: list[str]
    deleted_count: int
    dropped: list[SkippedFields]
    dropped_count: int


def is_file_tool(name: str) -> bool:
    return os.path.basename(name) in ("rm", "mv", "cp", "mkdir", "rmdir", "ls", "du", "find", "cat", "git")
