"""commit_changes and switch_branch."""

from devtools_mcp.changes.tool import has_view
from devtools_mcp.commits.commit_tool import CommitChanges, Committed, commit_changes
from devtools_mcp.commits.switch_tool import SwitchBranch, Switched, switch_branch
from devtools_mcp.git.tool import in_repository
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Tool


def _applies(project: Project) -> bool:
    return has_view(project) and in_repository(project)


def _why_off(project: Project) -> str:
    return "the project is in no git repository" if has_view(project) else "it needs a sandbox"


TOOLS: list[AnyTool] = [
    Tool(
        name="commit_changes",
        title="Commit changes",
        description="git add and commit: the files under `paths`, or all that changed, as they are on disk. "
        "The project's hooks run first. amend=true redoes the last commit if it is not pushed.",
        toolsets=("commits",),
        arguments=CommitChanges,
        result=Committed,
        run=commit_changes,
        read_only=False,
        read_only_advice=lambda project, arguments: "A person can commit in a terminal.",
        idempotent=False,
        open_world=lambda project: project.settings.grants.reaches_out,
        applies=_applies,
        why_off=_why_off,
        audited=("paths", "amend"),
        limit=RUN_LIMIT,
        calls_per_minute=300,
    ),
    Tool(
        name="switch_branch",
        title="Switch or create a branch",
        description="git switch. create=true makes the branch, at `start` or HEAD. Edits are carried over, "
        "never discarded.",
        toolsets=("commits",),
        arguments=SwitchBranch,
        result=Switched,
        run=switch_branch,
        read_only=False,
        read_only_advice=lambda project, arguments: "A person can switch in a terminal.",
        applies=_applies,
        why_off=_why_off,
        audited=("name", "create", "start"),
        limit=RUN_LIMIT,
        calls_per_minute=300,
    ),
]
