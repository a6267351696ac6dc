"""switch_branch: its arguments, its result, and the question to a person."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import anyio
from pydantic import Field

from devtools_mcp.changes.scope import scope_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.shell import shell_line
from devtools_mcp.text import plural, shorten
from devtools_mcp.toolkit.approval import ask_approval
from devtools_mcp.toolkit.call import Call, Question
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.tool import Arguments
from devtools_mcp.workspace.paths import display_path

if TYPE_CHECKING:
    from devtools_mcp.commits.switching.model import Outcome

_RISKS_SHOWN = 10
_UNSEEN_RISK = "It changes a protected file that is hidden, or outside the project."


class SwitchBranch(Arguments):
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    create: bool = False
    start: Annotated[str, Field(max_length=500)] = ""


class Switched(JobResult):
    switched: bool = False
    branch: str | None = None  # the current one, after the call
    commit: str = ""
    created: bool = False
    previous: str = ""  # a branch, or the commit of a detached HEAD
    files_count: int = 0
    approval_required: bool = False
    risks: list[str] = []
    notes: list[str] = []

    def text(self) -> str:
        lines = [self._headline(), *self.risks, *(f"Note: {note}" for note in self.notes)]
        if self.next:
            lines.append(f"Next: {self.next}")
        return "\n".join(lines)

    def _headline(self) -> str:
        if not self.switched:
            return f"NOT SWITCHED: nothing was changed ({self.code})."
        kind = "the new branch " if self.created else ""
        where = f"at {self.commit[:12]}" if self.commit else "with no commit yet"
        changed = plural(self.files_count, "file")
        return f"SWITCHED from {self.previous} to {kind}{self.branch}, {where}: {changed} changed."


async def switch_branch(call: Call, arguments: SwitchBranch) -> Switched:
    if sys.platform == "win32":
        raise NotImplementedError  # it has no view, so the tool is not offered
    from devtools_mcp.commits.switching import switch
    from devtools_mcp.commits.switching.model import Request
    from devtools_mcp.git.checkout import checkout_of

    name, start = arguments.name.strip(), arguments.start.strip()
    if start and not arguments.create:
        message = "`start` is where a new branch begins."
        raise DevtoolsError("invalid_arguments", message, "Pass create=true, or leave `start` out.")
    checkout = await call.in_thread(checkout_of, call.project)
    request = Request(checkout, scope_of(call), call.redactor, name, arguments.create, start)
    while True:
        # Not abandoned on a cancel, so that the audit log has what happened.
        with anyio.CancelScope(shield=True):
            outcome = await call.in_thread(switch.switch, request)
        if outcome.switched:
            return _switched(outcome)
        refusal = await ask_approval(call, _question(outcome), "switch", git_command(arguments))
        if refusal:
            risks = [risk.text if risk.is_visible else _UNSEEN_RISK for risk in outcome.risks]
            return Switched(
                branch=outcome.head.branch and display_path(outcome.head.branch),
                commit=outcome.head.commit,
                approval_required=True,
                risks=_first(list(dict.fromkeys(risks))),
                code=refusal.code,
                next=refusal.next,
            )
        request = replace(request, approved=outcome.subject)


def git_command(arguments: SwitchBranch) -> str:
    """For a person. Without the option, git would overwrite an ignored file."""
    name, start = arguments.name.strip(), arguments.start.strip()
    words = ["--create", name, "--", *filter(None, [start])] if arguments.create else ["--", name]
    return shell_line(["git", "switch", "--no-overwrite-ignore", *words])


def _switched(outcome: "Outcome") -> Switched:
    head, target = outcome.head, outcome.target
    notes = list(outcome.notes)
    if target.upstream:
        command = shell_line(["git", "branch", f"--set-upstream-to={target.upstream}"])
        notes.append(f"It tracks no remote branch, as git's config is never written: `{command}` sets that.")
    if head.branch is None and head.commit != target.commit:
        notes.append(f'HEAD was detached. To keep its commits, create a branch with start="{head.commit}".')
    return Switched(
        switched=True,
        branch=display_path(target.branch),
        commit=target.commit,
        created=bool(target.created_from),
        previous=display_path(head.branch or head.commit),
        files_count=outcome.files_count,
        notes=notes,
    )


def _question(outcome: "Outcome") -> Question:
    lines = [
        f"Switch to the branch {display_path(outcome.target.branch)}? This needs your approval:",
        *(f"- {risk}" for risk in _first([risk.text for risk in outcome.risks])),
        "",
        shorten(outcome.diff, 4000),
    ]
    return Question(outcome.subject, "\n".join(lines).strip(), "switch")


def _first(risks: list[str]) -> list[str]:
    if len(risks) <= _RISKS_SHOWN:
        return risks
    return [*risks[:_RISKS_SHOWN], f"It changes {plural(len(risks) - _RISKS_SHOWN, 'more such file')}."]
