"""show_changes, show_history and delete_branch."""

from typing import TYPE_CHECKING, Annotated

import anyio
from pydantic import Field

from devtools_mcp.git.history.results import History
from devtools_mcp.git.history.tool import ShowHistory, show_history
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.settings.shell import shell_line
from devtools_mcp.text import plural, shorten, strip_ansi
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import PAGE_LIMIT, RUN_LIMIT, AnyTool, Arguments, Part, Result, Tool
from devtools_mcp.workspace.paths import display_path

if TYPE_CHECKING:
    from devtools_mcp.git.branches import Branch
    from devtools_mcp.git.checkout import Checkout
    from devtools_mcp.git.status import Change

_ROOM = PAGE_LIMIT - 1500
_LEFT_OUT = "Hidden files are left out."


class ShowChanges(Arguments):
    path: Annotated[str, Field(max_length=8192)] = ""
    base: Annotated[str, Field(max_length=500)] = ""
    cursor: Annotated[str, Field(max_length=100)] = ""


class ChangedFile(Part):
    path: str
    status: str  # added, modified, deleted, renamed, conflicted or untracked
    old_path: str | None = Field(default=None, exclude_if=lambda path: path is None)
    staged: bool
    unstaged: bool

    def text(self) -> str:
        name = f"{self.old_path} -> {self.path}" if self.old_path else self.path
        if self.status == "untracked":
            return f"untracked {name}"
        return f"{self.status} {name} ({self._where()})"

    def _where(self) -> str:
        if self.staged:
            return "staged and unstaged" if self.unstaged else "staged"
        return "unstaged" if self.unstaged else "committed"


class Changes(Result):
    branch: str | None
    base: str  # the commit that the files were compared with
    files: list[ChangedFile]
    total: int
    diff: str
    truncated: bool
    next_cursor: str | None
    notes: list[str] = []

    def text(self) -> str:
        found = f"{plural(self.total, 'file')} changed" if self.total else "No changes"
        lines = [f"{found} on {self.branch or 'a detached HEAD'} since {self.base[:12]}"]
        lines += [file.text() for file in self.files]
        lines += [f"Note: {note}" for note in self.notes]
        if self.diff:
            lines += ["", self.diff.removesuffix("\n")]
        if self.next_cursor:
            lines.append(f'[More: pass cursor="{self.next_cursor}", or a `path`]')
        return "\n".join(lines)


async def show_changes(call: Call, arguments: ShowChanges) -> Changes:
    return await call.in_thread(_show_changes, call, arguments)


def _show_changes(call: Call, arguments: ShowChanges) -> Changes:
    from devtools_mcp.files.view import View
    from devtools_mcp.git.changes import read_page
    from devtools_mcp.git.checkout import checkout_of
    from devtools_mcp.git.confined import find_head, open_files
    from devtools_mcp.git.revisions import fork_point
    from devtools_mcp.git.status import read_status
    from devtools_mcp.git.visibility import Visibility, find_path

    root, settings = call.project.root, call.project.settings.files
    view = View(root, call.redactor, settings.hide, settings.roots)
    wanted = find_path(view, arguments.path)
    checkout = checkout_of(call.project)
    head = find_head(checkout)
    base = fork_point(checkout, arguments.base.strip()) if arguments.base.strip() else ""
    with open_files(checkout, head) as git:
        status = read_status(git, Visibility.of(view), head, base)
        status.changes = [change for change in status.changes if change.is_under([wanted.path, wanted.real])]
        if wanted.missing and not status.changes:
            raise wanted.missing
        page = read_page(git, status, view.hide, call.redactor, arguments.cursor, _ROOM)
    return Changes(
        branch=head.branch and display_path(head.branch),
        base=status.start,
        files=[_file(change) for change in page.files],
        total=len(status.changes),
        diff=page.diff,
        truncated=page.next_cursor is not None,
        next_cursor=page.next_cursor,
        notes=[_LEFT_OUT] if status.hidden else [],
    )


def _file(change: "Change") -> ChangedFile:
    return ChangedFile(
        path=display_path(change.path),
        status=change.status,
        old_path=display_path(change.old_path) or None,
        staged=change.staged,
        unstaged=change.unstaged,
    )


class DeleteBranch(Arguments):
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    confirm: bool = False


class Commit(Part):
    commit: str
    subject: str


class Deletion(Result):
    name: str
    deleted: bool
    commit: str  # where the branch is, or was
    default_branch: str
    unmerged: list[Commit]
    unmerged_count: int
    code: str | None  # why it cannot be deleted
    next: str

    def text(self) -> str:
        lines = [f"{'Deleted' if self.deleted else 'Not deleted'}: {self.name}, at {self.commit}"]
        if self.unmerged_count:
            lines.append(f"{plural(self.unmerged_count, 'commit')} not in {self.default_branch}:")
        lines += [f"  {each.commit[:12]} {each.subject}" for each in self.unmerged]
        if self.unmerged_count > len(self.unmerged):
            lines.append("  ...")
        return "\n".join([*lines, f"Next: {self.next}"])


async def delete_branch(call: Call, arguments: DeleteBranch) -> Deletion:
    from devtools_mcp.git.checkout import checkout_of
    from devtools_mcp.git.deletion import delete

    checkout = await call.in_thread(checkout_of, call.project)
    branch = await call.in_thread(_inspect, checkout, arguments.name)
    deleted = arguments.confirm and not branch.obstacle
    if deleted:
        # Not abandoned on a cancel, so that the audit log has what happened.
        with anyio.CancelScope(shield=True):
            await call.in_thread(delete, checkout, branch)
        restore = shell_line(["git", "branch", "--", branch.name, branch.commit])
        step = f"A person can restore it with `{restore}`."
    elif branch.obstacle:
        step = f"It cannot be deleted from here. {branch.obstacle.reason}"
    elif call.session.read_only:
        step = "It is fully merged, but this server is read-only."
    else:
        step = f"It is fully merged into `{branch.default}`: confirm=true deletes it."
    unmerged = []
    for commit, subject in branch.unmerged:
        redacted = call.redactor.redact(strip_ansi(subject))
        unmerged.append(Commit(commit=commit, subject=shorten(redacted, 120)))
    return Deletion(
        name=display_path(branch.name),
        deleted=deleted,
        commit=branch.commit,
        default_branch=display_path(branch.default),
        unmerged=unmerged,
        unmerged_count=branch.unmerged_count,
        code=branch.obstacle.code if branch.obstacle else None,
        next=step,
    )


def _inspect(checkout: "Checkout", name: str) -> "Branch":
    from devtools_mcp.git.branches import inspect_branch
    from devtools_mcp.git.confined import open_history

    with open_history(checkout) as git:
        return inspect_branch(git, name)


def in_repository(project: Project) -> bool:
    return find_repository(project.root) is not None


TOOLS: list[AnyTool] = [
    Tool(
        name="show_changes",
        title="Show changes",
        description="git status and diff: staged, unstaged and untracked work, without hidden files. "
        "`base` (a branch or commit) adds what was committed since HEAD left it; `path` narrows it.",
        toolsets=("git",),
        arguments=ShowChanges,
        result=Changes,
        run=show_changes,
        applies=in_repository,
        audited=("path", "base"),
        calls_per_minute=600,
    ),
    Tool(
        name="show_history",
        title="Show history",
        description="git log (`revision` may be a range; `search` finds text in messages and changes), "
        "one commit's diff, blame, a file as it was, or branches.",
        toolsets=("git",),
        arguments=ShowHistory,
        result=History,
        run=show_history,
        applies=in_repository,
        audited=("view", "revision", "path"),
        calls_per_minute=600,
    ),
    Tool(
        name="delete_branch",
        title="Delete a merged branch",
        description="Preview a local branch's unmerged commits. confirm=true deletes it, only if it is fully "
        "merged into the default branch and not checked out.",
        toolsets=("git",),
        arguments=DeleteBranch,
        result=Deletion,
        run=delete_branch,
        read_only=False,
        changes_nothing=lambda arguments: not arguments.confirm,
        read_only_advice=lambda project, arguments: (
            "Leave `confirm` out to preview. A person can delete the branch in a terminal."
        ),
        destructive=True,
        applies=in_repository,
        audited=("name", "confirm"),
        limit=RUN_LIMIT,
        calls_per_minute=120,
    ),
]
