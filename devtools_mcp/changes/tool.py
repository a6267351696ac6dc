"""apply_changes."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Annotated

import anyio
from pydantic import Field

from devtools_mcp.changes.model import Outcome
from devtools_mcp.changes.results import WithChanges
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.text import plural, shorten
from devtools_mcp.toolkit.approval import ask_approval
from devtools_mcp.toolkit.call import Call, Question
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Arguments, Result, Tool

_CHANGES_CHARACTERS = 3500
_RISKS_SHOWN = 10


class ApplyChanges(Arguments):
    job_id: Annotated[str, Field(max_length=100)]
    paths: Annotated[list[Annotated[str, Field(max_length=8192)]], Field(max_length=1000)] = []
    undo: bool = False


class Applied(WithChanges, Result):
    job_id: str = ""
    applied: bool = False  # the project now has these changes; with `undo`, the changes that lead back
    undo: bool = False
    approval_required: bool = False
    risks: list[str] = []
    code: str | None = None
    notes: list[str] = []
    next: str = ""

    def text(self) -> str:
        lines = [self._headline(), *self.risks]
        lines += self.change_lines("Written" if self.applied else "Not written")
        lines += [f"Note: {note}" for note in self.notes]
        if self.next:
            lines.append(f"Next: {self.next}")
        return "\n".join(lines)

    def _headline(self) -> str:
        done = "UNDONE" if self.undo else "APPLIED"
        if not self.applied:
            return f"NOT {done}: nothing was written ({self.code})."
        written = plural(self.changes_count, "change")
        if self.skipped:
            return f"{done} IN PART: {written} written to the project, and {self.skipped_count:,} skipped."
        return f"{done}: {written} written to the project."


async def apply_changes(call: Call, arguments: ApplyChanges) -> Applied:
    outcome = await _attempt(call, arguments, approved=[])
    while not outcome.written:
        command = _command(call.project, arguments)
        noun = "undo" if arguments.undo else "change"
        refusal = await ask_approval(call, _question(arguments, outcome), noun, command)
        if refusal:
            result = await call.in_thread(_result, call, arguments, outcome)
            result.code, result.next, result.approval_required = refusal.code, refusal.next, True
            if refusal.declined and not arguments.undo:
                _discard(call, arguments.job_id)
            elif not refusal.declined:
                result.next += " Or name the other files in `paths`."
            return result
        outcome = await _attempt(call, arguments, approved=outcome.risks)
    return await call.in_thread(_result, call, arguments, outcome)


async def _attempt(call: Call, arguments: ApplyChanges, approved: list[str]) -> Outcome:
    if sys.platform == "win32":
        raise NotImplementedError  # it has no view, so the tool is not offered
    from devtools_mcp.changes import apply
    from devtools_mcp.changes.scope import scope_of

    project = call.project
    paths = [_relative(project, path) for path in arguments.paths]
    job_id = arguments.job_id.strip()
    request = apply.Request(
        project.root, project.state, scope_of(call), call.redactor, job_id, paths, approved
    )
    # Not abandoned on a cancel, so that the audit log has what happened.
    with anyio.CancelScope(shield=True):
        outcome = await call.in_thread(apply.undo if arguments.undo else apply.apply, request)
    return outcome


def _relative(project: Project, path: str) -> str:
    """No link in the project is followed: it may be the change itself."""
    full = project.root / path.replace("\0", "")
    if not full.is_relative_to(project.root):  # it may reach the root through a link
        top = next((each for each in (*reversed(full.parents), full) if _is_root(each, project)), None)
        full = project.root / full.relative_to(top) if top else full
    relative = os.path.relpath(full, project.root)
    if relative.split(os.sep)[0] == "..":
        raise DevtoolsError(
            "outside_root", f"`{path[:200]}` lies outside the project.", "Use paths from `changes`."
        )
    return "" if relative == "." else relative


def _is_root(folder: Path, project: Project) -> bool:
    return os.path.realpath(folder) == str(project.root)


def _result(call: Call, arguments: ApplyChanges, outcome: Outcome) -> Applied:
    from devtools_mcp.changes.summary import ChangeSetFields, summarise

    changes = outcome.changes
    fields: ChangeSetFields = {}
    summarise(fields, call.project.root, changes, _CHANGES_CHARACTERS)
    result = Applied.model_validate({**fields, "job_id": changes.job_id, "undo": arguments.undo})
    if not outcome.written:
        result.risks = _first_risks(outcome.risks)
        return result
    result.applied = bool(changes.entries or outcome.unchanged or not changes.skipped)
    if not result.applied:
        result.code = "all_skipped"
    result.notes += outcome.notes
    if outcome.unchanged:
        result.notes.append(f"The project already had {outcome.unchanged:,} of the changes.")
    if changes.entries and not arguments.undo:
        undo = f'apply_changes(job_id="{changes.job_id}", undo=true) takes it back.'
        result.next = undo if outcome.can_undo else "This cannot be undone."
    return result


def _first_risks(risks: list[str]) -> list[str]:
    """With the last two, since those about the whole change set come at the end."""
    if len(risks) <= _RISKS_SHOWN:
        return risks
    left_out = len(risks) - _RISKS_SHOWN
    return [*risks[: _RISKS_SHOWN - 2], f"It changes {plural(left_out, 'more such file')}.", *risks[-2:]]


def _question(arguments: ApplyChanges, outcome: Outcome) -> Question:
    verb = "undo" if arguments.undo else "apply"
    lines = [
        f"{verb.capitalize()} the changes of job {outcome.changes.job_id}? This needs your approval:",
        *(f"- {risk}" for risk in _first_risks(outcome.risks)),
        "",
        shorten(outcome.diff, 4000),
    ]
    # An answer counts only for these very changes.
    subject = hashlib.sha256(ascii([verb, outcome.changes.entries, outcome.risks]).encode()).hexdigest()
    return Question(subject, "\n".join(lines).strip(), verb)


def _command(project: Project, arguments: ApplyChanges) -> str:
    paths = [word for path in arguments.paths for word in ("--path", path)]
    return project.command_line(
        "changes", arguments.job_id, "--undo" if arguments.undo else "--apply", *paths
    )


def _discard(call: Call, job_id: str) -> None:
    from devtools_mcp.changes.store import ChangeStore

    ChangeStore(call.project.state).discard(job_id.strip())


def has_view(project: Project) -> bool:
    """With the sandbox off, commands write to the project itself."""
    return project.user.sandbox != "off" and sys.platform != "win32"


TOOLS: list[AnyTool] = [
    Tool(
        name="apply_changes",
        title="Apply or undo changes",
        description="Write a job's `changes` to the project, all or those under `paths`. Nothing is rerun. "
        "undo=true takes an apply back.",
        toolsets=("programs",),
        arguments=ApplyChanges,
        result=Applied,
        run=apply_changes,
        read_only=False,
        read_only_advice=lambda project, arguments: f"A person can run `{_command(project, arguments)}`.",
        applies=lambda project: has_view(project) and not project.settings.files.roots,
        audited=("job_id", "paths", "undo"),
        limit=RUN_LIMIT,
        calls_per_minute=600,
    ),
]
