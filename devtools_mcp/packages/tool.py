"""install_packages: a preview, then (with any approval) one install."""

import json
import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal, cast

from pydantic import Field

from devtools_mcp.changes.results import WithChanges
from devtools_mcp.changes.scope import scope_of
from devtools_mcp.changes.tool import has_view
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.store import JobStore
from devtools_mcp.packages.model import Wish
from devtools_mcp.packages.spec import ConfirmSpec, InstallStandbySpec, PackageFields, PreviewSpec, line_of
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Grants, Packages
from devtools_mcp.text import plural
from devtools_mcp.toolkit.approval import ask_approval
from devtools_mcp.toolkit.call import Call, Question
from devtools_mcp.toolkit.pending import needs_approval
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Arguments, Part, Tool
from devtools_mcp.toolkit.waiting import keep_standby, start_job
from devtools_mcp.workspace import paths

if TYPE_CHECKING:
    from devtools_mcp.packages.plans import Plan

_PACKAGES_ASKED_ABOUT = 40
_JOBS_LOOKED_AT = 20

Names = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=100)]


class InstallPackages(Arguments):
    add: Names = []
    remove: Names = []
    dev: bool = False
    directory: Annotated[str, Field(max_length=8192)] = ""
    manager: Annotated[str, Field(max_length=20)] = ""
    confirm: bool = False


class PackageChange(Part):
    name: str
    version: str
    change: Literal["added", "changed", "removed", "locked"]
    old_version: str = Field(default="", exclude_if=lambda version: not version)
    age_days: int | None = Field(default=None, exclude_if=lambda days: days is None)  # of a new package
    has_scripts: bool = Field(default=False, exclude_if=lambda has: not has)

    def text(self) -> str:
        return line_of(cast(PackageFields, dict(self)))


class Install(WithChanges, RunResult):
    stage: Literal["preview", "confirm"] | None = None
    manager: str = ""
    applied: bool = False
    packages: list[PackageChange] = []
    packages_count: int = 0
    files: list[str] = []  # the manifests and lock files that it writes
    diff: str = ""
    risks: list[str] = []
    approval_required: bool = False

    def text(self) -> str:
        lines = [self._headline(), *(f"  {package.text()}" for package in self.packages)]
        if self.packages_count > len(self.packages):
            lines.append(f"  and {self.packages_count - len(self.packages):,} more")
        if self.files:
            lines.append(f"{'Wrote' if self.applied else 'Would write'} {', '.join(self.files)}")
        if self.diff:
            lines.append(self.diff)
        lines += [f"Risk: {risk}" for risk in self.risks]
        lines += self.change_lines("The project's own scripts and builds changed, in the sandbox only")
        return "\n".join([*lines, *self.closing_lines()])

    def _headline(self) -> str:
        changes = plural(self.packages_count, "package change")
        if self.status == "working":
            return self.status_line()
        if self.applied and self.status != "completed":
            return f"PARTLY APPLIED: {changes}, but the project's own scripts were cut off ({self.code})."
        if self.applied and self.files and not self.packages_count:
            # Links may still have changed, as when a workspace's member gains what another has.
            return f"APPLIED with {self.manager}. The install matches the new files; no version changed."
        if self.applied:
            return f"APPLIED: {changes} with {self.manager} in {self.seconds:g} s"
        if self.status == "completed" and self.stage == "preview":
            if self.files and not self.packages_count:
                return f"PREVIEW with {self.manager}: files change, but no version. Nothing was installed."
            return f"PREVIEW: {changes} with {self.manager}. Nothing was installed."
        return f"NOT APPLIED ({self.code or self.status})"


async def install_packages(call: Call, arguments: InstallPackages) -> Install:
    settings = call.project.packages()
    wish = await call.in_thread(_wish_of, call.project, arguments)
    if arguments.confirm:
        return await _confirm(call, wish, settings)
    return await _preview(call, arguments, wish, settings)


def _wish_of(project: Project, arguments: InstallPackages) -> Wish:
    from devtools_mcp.packages import detect

    if arguments.add and arguments.remove:
        raise DevtoolsError("invalid_arguments", "`add` and `remove` were both given.", "Make two calls.")
    for word in (*arguments.add, *arguments.remove):
        if not word.strip() or word.lstrip().startswith("-") or not word.isprintable():
            message = f"{json.dumps(word[:80])} is not the name of a package."
            raise DevtoolsError(
                "invalid_arguments", message, "Give names, with a version if you like. No options."
            )
    folder = paths.find(project.root, arguments.directory, project.settings.files.hide)
    if not folder.is_folder:
        message = f"`{arguments.directory[:200]}` is not a folder."
        raise DevtoolsError("not_a_folder", message, "Correct `directory`.")
    add, remove = [word.strip() for word in arguments.add], [word.strip() for word in arguments.remove]
    found = detect.choose(project.root, folder.real, arguments.manager.lower(), add, remove)
    top, directory = (detect.relative(path, project.root) for path in (found.top, found.directory))
    return Wish(found.manager, top, directory, add, remove, arguments.dev)


async def _preview(call: Call, arguments: InstallPackages, wish: Wish, settings: Packages) -> Install:
    project = call.project
    given = arguments.model_dump(exclude_defaults=True) | {"confirm": True}
    listed = ", ".join(f"{name}={json.dumps(value)}" for name, value in given.items())
    same = listed if len(listed) < 300 else "the same arguments, confirm=true"
    spec = PreviewSpec(
        wish=wish,
        policy=policy_for(project, Grants(), may_keep=False, test_env=False),
        folder=project.cache / "packages",
        settings=settings.model_dump_json(),
        registries=settings.registries,
        min_age_days=settings.min_age_days,
        approval=settings.approval,
        how_to_confirm=f"install_packages({same}) installs exactly this, once.",
        how_to_approve=project.command_line("packages", "--confirm"),
    )
    summary = f"{_summary(wish)} (preview)"
    keep_standby(call, InstallStandbySpec())
    return await start_job(call, spec, Install, timeout=settings.timeout_seconds, summary=summary)


async def _confirm(call: Call, wish: Wish, settings: Packages) -> Install:
    from devtools_mcp.packages.plans import KEY, plan_store, preview_required

    project = call.project
    plans = plan_store(project.state)
    try:
        plan = plans.load(KEY)
    except DevtoolsError:
        _refuse_if_at_work(call)
        raise
    if plan.wish != asdict(wish):
        raise preview_required("the last preview had other arguments")
    if plan.settings != settings.model_dump_json():
        raise preview_required("[packages] has changed since the preview")
    command = project.command_line("packages", "--confirm")
    # No setting gives a package's code the network.
    must_ask = bool(plan.with_network) or needs_approval(settings.approval, plan.risks)
    if must_ask and (refusal := await ask_approval(call, _question(wish, plan), "install", command)):
        if refusal.declined:
            plans.discard(KEY)
        return Install(
            stage="confirm",
            manager=wish.manager,
            code=refusal.code,
            risks=plan.risks,
            approval_required=True,
            next=refusal.next,
            root=str(project.root),
        )
    spec = ConfirmSpec(
        wish=wish,
        policy=policy_for(project, Grants(), may_keep=False, test_env=False),
        folder=project.cache / "packages",
        settings=plan.settings,
        plan_id=plan.id,
        is_approved=must_ask,
        network_policy=policy_for(project, Grants(network=True), may_keep=False, test_env=False),
        scope=scope_of(call),
        how_to_approve=command,
    )
    timeout, summary = settings.timeout_seconds, _summary(wish)
    return await start_job(call, spec, Install, timeout=timeout, summary=summary, standby=InstallStandbySpec)


def _refuse_if_at_work(call: Call) -> None:
    for job in JobStore(call.project.state).recent(_JOBS_LOOKED_AT):
        if job.tool == call.tool and job.status == "working":
            message = f"Nothing was confirmed: `{job.summary}` is still at work."
            raise DevtoolsError("busy", message, f'Wait with get_job(job_id="{job.id}").', retryable=True)


def _question(wish: Wish, plan: "Plan") -> Question:
    rows = [] if plan.with_network else plan.packages
    lines = [f"Install this with {wish.manager}, in `{wish.directory or '.'}`?", *plan.risks, ""]
    lines += [line_of(row) for row in rows[:_PACKAGES_ASKED_ABOUT]]
    if len(rows) > _PACKAGES_ASKED_ABOUT:
        lines.append(f"and {len(rows) - _PACKAGES_ASKED_ABOUT:,} more, in the output of job {plan.id}")
    return Question(plan.id, "\n".join(lines).strip(), "network" if plan.with_network else "install")


def _summary(wish: Wish) -> str:
    verb = "add" if wish.add else "remove" if wish.remove else "sync"
    return shlex.join([wish.manager, verb, *wish.add, *wish.remove])


def _why_off(project: Project) -> str:
    if project.settings.files.roots:
        return "`[files] roots` shows only a part of the project"
    if not has_view(project):
        return "it needs a sandbox"
    if project.written.packages is None:
        trust = project.command_line("trust")
        return f"devtools.toml has no [packages]; a person can add it, then run `{trust}`"
    return ""


TOOLS: list[AnyTool] = [
    Tool(
        name="install_packages",
        title="Install packages",
        description="Install what the lock file says, or add or remove dependencies "
        "(uv, pip, poetry, pdm, pipenv, npm, pnpm). "
        "It previews; repeat with confirm=true to install. `dev` alone: all groups and extras.",
        toolsets=("packages",),
        arguments=InstallPackages,
        result=Install,
        run=install_packages,
        read_only=False,
        read_only_advice=lambda project, _: f"A person can run `{project.command_line('packages')}`.",
        idempotent=False,
        open_world=lambda project: True,
        applies=lambda project: not _why_off(project),  # while untrusted, it says how to trust it
        why_off=_why_off,
        audited=("add", "remove", "dev", "directory", "confirm"),
        limit=RUN_LIMIT,
        calls_per_minute=60,
    )
]
