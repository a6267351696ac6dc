"""The job behind commit_changes, and the fields that it returns."""

from dataclasses import dataclass

from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import ChangeSetFields
from devtools_mcp.commands.spec import ProblemFields
from devtools_mcp.commits.signing import Signer
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.jobs.spec import JobSpec, RunFields, StandbySpec
from devtools_mcp.sandbox.policy import Policy


@dataclass(frozen=True)
class CommitSpec(JobSpec):
    work = "devtools_mcp.commits.job:commit"

    checkout: Checkout
    message: str
    places: list[str]  # from the root; none means all
    missing: list[str]  # those of `places` that are not on disk
    amend: bool
    identity: dict[str, str]  # git's variables for the author and the committer
    signer: Signer | None
    scope: Scope
    policy: Policy  # for the hooks
    python: str  # the setting of that name
    trust_command: str
    notes: list[str]


@dataclass(frozen=True)
class CommitStandbySpec(StandbySpec):
    work = "devtools_mcp.commits.job:ready"


class CommitFields(RunFields, ChangeSetFields, total=False):
    committed: bool
    commit: str
    branch: str | None
    subject: str
    files: list[str]
    files_count: int
    signed: bool
    hooks: list[str]
    problems: list[ProblemFields]
    undo: str
