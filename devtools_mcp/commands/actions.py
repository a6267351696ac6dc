"""run_action: a dry run, then (with any approval) one apply."""

import hashlib
import json
import shlex
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from devtools_mcp.changes.results import Skipped
from devtools_mcp.commands.declared import PLACEHOLDER, declared_command, takes_path
from devtools_mcp.commands.spec import ApplyActionSpec, DryRunSpec
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Action, Grants
from devtools_mcp.text import plural, shorten
from devtools_mcp.toolkit.approval import ask_approval
from devtools_mcp.toolkit.call import Call, Question
from devtools_mcp.toolkit.pending import needs_approval
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Arguments
from devtools_mcp.toolkit.waiting import start_job

if TYPE_CHECKING:
    from devtools_mcp.commands.dry_runs import DryRun


class RunAction(Arguments):
    name: Annotated[str, Field(max_length=200)]
    confirm: bool = False
    path: Annotated[str, Field(max_length=8192)] = ""


class ActionRun(RunResult):
    name: str = ""
    stage: Literal["dry_run", "apply"] | None = None  # which command ran
    passed: bool = False
    applied: bool = False
    risks: list[str] = []  # what the apply is handed
    files: list[str] = []  # written to the project; after a dry run, what would have been
    files_count: int = 0
    discarded: list[str] = []
    discarded_count: int = 0
    deleted_files: list[str] = []
    deleted_count: int = 0
    dropped: list[Skipped] = []  # deletions, commits, packages and what is under `keep`, that did not land
    dropped_count: int = 0

    def text(self) -> str:
        lines = [self._headline()]
        if self.risks and self.stage != "apply":
            lines.append(f"The apply is handed {' and '.join(self.risks)}.")
        if self.files_count:
            verb = "Wrote" if self.stage == "apply" else "Would write"
            lines.append(f"{verb} {_files(self.files, self.files_count)}")
        if self.deleted_count:
            verb = "Deleted" if self.stage == "apply" else "Would delete"
            lines.append(f"{verb} {_files(self.deleted_files, self.deleted_count)}")
        lines += [f"Dropped {each.text()}" for each in self.dropped]
        if self.discarded_count:
            lines.append(f"Not kept: {_files(self.discarded, self.discarded_count)}")
        return "\n".join([*lines, *self.closing_lines()])

    def _headline(self) -> str:
        if self.status != "completed":
            return self.unfinished_line()
        dropped = plural(self.dropped_count, "change")
        if self.stage == "dry_run":
            but = f", but {dropped} would be dropped and not reach the project" if self.dropped else ""
            verdict = "PASSED" if self.passed else "FAILED"
            return f"{verdict}: the dry run of {self.name}{but}. Nothing was applied."
        if self.applied and self.dropped:
            return f"PARTLY APPLIED: {self.name} ran, but {dropped} did not reach the project (dropped)."
        if self.applied and self.discarded_count:
            lost = plural(self.discarded_count, "file")
            return f"APPLIED: {self.name} in {self.seconds:g} s, but without {lost} outside its `keep`."
        if self.stage == "apply":
            return f"{'APPLIED' if self.applied else 'FAILED'}: {self.name} in {self.seconds:g} s"
        return f"NOT APPLIED: {self.name} ({self.code})"


def _files(names: list[str], count: int) -> str:
    more = ["..."] if count > len(names) else []
    return f"{plural(count, 'file')}: {', '.join([*names, *more])}"


async def run_action(call: Call, arguments: RunAction) -> ActionRun:
    action = call.project.action(arguments.name)
    if arguments.path and not (takes_path(action.argv) and takes_path(action.apply_argv)):
        raise DevtoolsError(
            "invalid_arguments",
            f"The action `{arguments.name}` takes no path: "
            f"its `argv` and `apply_argv` must both hold {PLACEHOLDER}.",
            "Leave `path` out to run all of it.",
        )
    if arguments.confirm:
        return await _apply(call, arguments, action)
    return await _dry_run(call, arguments, action)


def read_only_advice(project: Project, arguments: RunAction) -> str:
    command = _command(project, arguments, confirm=True)
    return f"Leave `confirm` out for a dry run. A person can apply with `{command}`."


async def _dry_run(call: Call, arguments: RunAction, action: Action) -> ActionRun:
    project, name = call.project, arguments.name
    command, target = declared_command(call, f"actions.{name}", action.argv, action.directory, arguments.path)
    path = f", path={json.dumps(arguments.path)}" if arguments.path else ""
    step = f'run_action(name="{name}", confirm=true{path}) applies it, once, if the project stays as it is.'
    if call.session.read_only:
        step = "It cannot be applied from here: this server is read-only."
    elif needs_approval(action.approval, risks(action)):
        step += (
            f" A person must approve that, when asked or with `{_command(project, arguments, confirm=True)}`."
        )
    spec = DryRunSpec(
        command=command,
        policy=policy_for(project, Grants(read=action.grants.read), may_keep=False, test_env=False),
        definition=_definition(project, action, target),
        risks=risks(action),
        keep=action.grants.keep,
        delete=action.grants.delete,
        how_to_apply=step,
    )
    return await start_job(call, spec, ActionRun, timeout=action.timeout_seconds, summary=f"{name} (dry run)")


async def _apply(call: Call, arguments: RunAction, action: Action) -> ActionRun:
    from devtools_mcp.commands.dry_runs import DryRunRequired, DryRuns

    project, name = call.project, arguments.name
    command, target = declared_command(
        call, f"actions.{name}", action.apply_argv, action.directory, arguments.path
    )
    dry_runs = DryRuns(project.state, name)
    definition = _definition(project, action, target)
    try:
        dry_run = await call.in_thread(dry_runs.valid, project.root, project.settings.files.hide, definition)
    except DryRunRequired as error:
        step = f"{error.next} In a terminal: `{_command(project, arguments, confirm=False)}`."
        raise DevtoolsError(error.code, error.message, step) from None
    # Built before anyone is asked, since a missing credential shows here.
    spec = ApplyActionSpec(
        command=command,
        policy=policy_for(project, action.grants, may_keep=False, test_env=False),
        definition=definition,
        risks=risks(action),
        keep=action.grants.keep,
        delete=action.grants.delete,
        dry_run_id=dry_run.job_id,
    )
    if needs_approval(action.approval, spec.risks):
        question = _question(name, action, command.argv, dry_run)
        refusal = await ask_approval(call, question, "action", _command(project, arguments, confirm=True))
        if refusal:
            if refusal.declined:
                dry_runs.discard()
            root = str(project.root)
            return ActionRun(name=name, code=refusal.code, risks=spec.risks, next=refusal.next, root=root)
    return await start_job(call, spec, ActionRun, timeout=action.timeout_seconds, summary=f"{name} (apply)")


def risks(action: Action) -> list[str]:
    """What makes an apply `risky`: code that the agent can edit is handed these."""
    grants = action.grants
    found = ["the network"] if grants.network else []
    if grants.env:
        found.append(f"the credentials {shorten(', '.join(grants.env), 200)}")
    if grants.reveal:
        found.append(f"the secret files {shorten(', '.join(grants.reveal), 200)}")
    return found


def _definition(project: Project, action: Action, path: str) -> str:
    """What a dry run speaks for. Newer keys count only when set, so that older dry runs stay valid."""
    settings = action.model_dump()
    if not action.grants.delete:
        del settings["grants"]["delete"]
    parts = [settings, project.settings.files.hide]
    if path:
        parts.append([path])
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _question(name: str, action: Action, argv: list[str], dry_run: "DryRun") -> Question:
    grants = action.grants
    reach = risks(action)
    if grants.ports:
        reach.append(f"this machine's ports {', '.join(map(str, grants.ports))}")
    if grants.keep:
        verb = "write and delete" if grants.delete else "write"
        reach.append(f"the right to {verb} {shorten(', '.join(grants.keep), 200)}")
    lines = [
        f"Apply the action `{name}`? It runs: {shorten(shlex.join(argv), 1000)}",
        f"The agent can edit the code that it runs. It is handed {' and '.join(reach) or 'nothing more'}.",
        "",
        "Its dry run printed:",
        *(f"> {line}" for line in (dry_run.output or "(nothing)").split("\n")[-20:]),
    ]
    return Question(dry_run.job_id, "\n".join(lines), name)


def _command(project: Project, arguments: RunAction, confirm: bool) -> str:
    given = {
        "name": arguments.name,
        "confirm": confirm,
        **arguments.model_dump(include={"path"}, exclude_defaults=True),
    }
    return project.command_line("call", "run_action", json.dumps(given))
