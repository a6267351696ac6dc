"""run_action: a dry run, then (with any approval) one apply."""

import hashlib
import json
import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from devtools_mcp.commands.checks import command_spec
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Action, Grants
from devtools_mcp.text import plural, shorten
from devtools_mcp.toolkit.call import Call, Question
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Arguments
from devtools_mcp.toolkit.waiting import start_job

if TYPE_CHECKING:
    from devtools_mcp.commands.dry_runs import DryRun

_NOT_APPROVED = {
    "decline": "The person did not approve this action. Ask them what to change.",
    "cancel": "The request for approval was dismissed.",
    "timeout": "Nobody answered the request for approval.",
    "unavailable": "A person must approve this action, and cannot be asked from here.",
}


class RunAction(Arguments):
    name: Annotated[str, Field(max_length=200)]
    confirm: bool = False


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

    def text(self) -> str:
        if self.status != "completed":
            lines = [("" if self.status == "working" else "STOPPED. ") + self.status_line()]
        elif self.stage == "dry_run":
            lines = [
                f"{'PASSED' if self.passed else 'FAILED'}: the dry run of {self.name}. Nothing was applied."
            ]
        elif self.stage == "apply":
            lines = [f"{'APPLIED' if self.applied else 'FAILED'}: {self.name} in {self.seconds:g} s"]
        else:
            lines = [f"NOT APPLIED: {self.name} ({self.code})"]
        lines += [f"The apply is handed {' and '.join(self.risks)}."] * (
            bool(self.risks) and self.stage != "apply"
        )
        for label, files, count in (
            ("Wrote" if self.stage == "apply" else "Would write", self.files, self.files_count),
            ("Not kept:", self.discarded, self.discarded_count),
        ):
            names = ", ".join([*files, *["..."] * (count > len(files))])
            lines += [f"{label} {plural(count, 'file')}: {names}"] * bool(count)
        return "\n".join([*lines, *self.closing_lines()])


async def run_action(call: Call, arguments: RunAction) -> ActionRun:
    action = call.project.action(arguments.name)
    return await (_apply if arguments.confirm else _dry_run)(call, arguments.name, action)


async def _dry_run(call: Call, name: str, action: Action) -> ActionRun:
    spec = _spec(call.project, name, action, action.argv, Grants(read=action.grants.read))
    step = f'run_action(name="{name}", confirm=true) applies it, once, if the project stays as it is.'
    if call.session.read_only:
        step = "It cannot be applied from here: this server is read-only."
    elif _needs_approval(action):
        step += f" A person must approve that, when asked or with `{_command(call.project, name, True)}`."
    spec |= {"dry_run_id": "", "keep": action.grants.keep, "next": step}
    summary = f"{name} (dry run)"
    return await start_job(call, "action", spec, ActionRun, timeout=action.timeout_seconds, summary=summary)


async def _apply(call: Call, name: str, action: Action) -> ActionRun:
    from devtools_mcp.commands.dry_runs import DryRuns, Stale

    project = call.project
    if call.session.read_only:
        raise DevtoolsError(
            "read_only",
            "This server was started read-only, so it applies nothing.",
            f"Leave `confirm` out for a dry run. A person can apply with `{_command(project, name, True)}`.",
        )
    dry_runs = DryRuns(project.state, name)
    try:
        hide = project.settings.files.hide
        dry_run = await call.in_thread(dry_runs.valid, project.root, hide, _definition(project, action))
    except Stale as stale:
        step = f"{stale.next} In a terminal: `{_command(project, name, False)}`."
        raise DevtoolsError(stale.code, stale.message, step) from None
    # Before anyone is asked, since a missing credential shows here.
    spec = _spec(project, name, action, action.apply_argv, action.grants) | {"dry_run_id": dry_run.job_id}
    if _needs_approval(action) and (answer := await call.ask(_question(name, action, dry_run))) != "accept":
        step = _NOT_APPROVED[answer]
        if answer == "decline":
            dry_runs.discard()
        else:
            step += f" A person can review and apply it with `{_command(project, name, True)}`."
        code = "approval_required" if answer == "unavailable" else "not_approved"
        return ActionRun(name=name, code=code, risks=risks(action), next=step, root=str(project.root))
    summary = f"{name} (apply)"
    return await start_job(call, "action", spec, ActionRun, timeout=action.timeout_seconds, summary=summary)


def risks(action: Action) -> list[str]:
    """What makes an apply `risky`: code that the agent can edit is handed these."""
    grants = action.grants
    named = (("the credentials", grants.env), ("the secret files", grants.reveal))
    return ["the network"] * grants.network + [
        f"{what} {shorten(', '.join(names), 200)}" for what, names in named if names
    ]


def _needs_approval(action: Action) -> bool:
    return action.approval == "always" or (action.approval == "risky" and bool(risks(action)))


def _spec(project: Project, name: str, action: Action, argv: list[str], grants: Grants) -> dict[str, Any]:
    return {
        **command_spec(project, f"actions.{name}", argv, action.directory),
        "policy": asdict(policy_for(project, grants, may_keep=True, test_env=False)),
        "definition": _definition(project, action),
        "risks": risks(action),
    }


def _definition(project: Project, action: Action) -> str:
    return hashlib.sha256(ascii([action.model_dump(), project.settings.files.hide]).encode()).hexdigest()


def _question(name: str, action: Action, dry_run: "DryRun") -> Question:
    grants = action.grants
    reach = [
        *risks(action),
        *[f"this machine's ports {', '.join(map(str, grants.ports))}"] * bool(grants.ports),
        *[f"the right to write {shorten(', '.join(grants.keep), 200)}"] * bool(grants.keep),
    ]
    lines = [
        f"Apply the action `{name}`? It runs: {shorten(shlex.join(action.apply_argv), 1000)}",
        f"The agent can edit the code that it runs. It is handed {' and '.join(reach) or 'nothing more'}.",
        "",
        "Its dry run printed:",
        *(f"> {line}" for line in (dry_run.output or "(nothing)").split("\n")[-20:]),
    ]
    return Question(dry_run.job_id, "\n".join(lines), name)


def _command(project: Project, name: str, confirm: bool) -> str:
    return project.command_line("call", "run_action", json.dumps({"name": name, "confirm": confirm}))
