"""The jobs behind install_packages, and the fields that they return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import ChangeSetFields
from devtools_mcp.jobs.spec import JobSpec, RunFields, StandbySpec
from devtools_mcp.packages.model import Wish
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.text import plural


@dataclass(frozen=True)
class InstallSpec(JobSpec):
    wish: Wish
    policy: Policy  # of the project, with no grants
    folder: Path  # for stages and downloads; no other tool's sandbox is shown it
    settings: str  # a digest of [packages]


@dataclass(frozen=True)
class PreviewSpec(InstallSpec):
    work = "devtools_mcp.packages.preview:preview"

    registries: list[str]
    min_age_days: int
    approval: str
    how_to_confirm: str
    how_to_approve: str


@dataclass(frozen=True)
class ConfirmSpec(InstallSpec):
    work = "devtools_mcp.packages.confirm:confirm"

    plan_id: str
    is_approved: bool  # by a person
    network_policy: Policy
    scope: Scope
    how_to_approve: str


@dataclass(frozen=True)
class InstallStandbySpec(StandbySpec):
    work = "devtools_mcp.packages.confirm:ready"


class PackageFields(TypedDict):
    name: str
    version: str
    change: Literal["added", "changed", "removed", "locked"]  # the last: new, but not for this environment
    old_version: str
    age_days: int | None
    has_scripts: bool


def line_of(row: PackageFields) -> str:
    version = f"{row['old_version']} -> {row['version']}" if row["old_version"] else row["version"]
    facts = [] if row["age_days"] is None else [f"new, {plural(row['age_days'], 'day')} old"]
    if row["has_scripts"]:
        facts.append("runs code to install")
    if row["change"] == "locked":
        facts.append("only for builds or other setups")
    line = f"{row['change']} {row['name']} {version}".rstrip()
    return f"{line} ({'; '.join(facts)})" if facts else line


class InstallFields(RunFields, ChangeSetFields, total=False):
    stage: Literal["preview", "confirm"]
    manager: str
    applied: bool
    packages: list[PackageFields]
    packages_count: int
    files: list[str]
    diff: str
    risks: list[str]
    approval_required: bool
