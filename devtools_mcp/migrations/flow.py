"""From a call to a job: a listing, a preview, or (with a valid plan and any approval) an apply."""

from typing import NamedTuple

from devtools_mcp.migrations import plans
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.listing import describe, pick_steps
from devtools_mcp.migrations.model import LATEST
from devtools_mcp.migrations.results import MigrationRun, Migrations
from devtools_mcp.migrations.spec import ApplySpec, GivenEnv, ListSpec, MigrationRunFields, RehearseSpec
from devtools_mcp.migrations.target import Target, fingerprint, open_target
from devtools_mcp.text import shorten
from devtools_mcp.toolkit.approval import NotApproved, ask_approval
from devtools_mcp.toolkit.call import Call, Question
from devtools_mcp.toolkit.waiting import start_job

REMEMBERED_PLANS = 200


class _Preview(NamedTuple):
    plan_id: str
    database: str
    asked: str  # the name that it was given
    undo: bool


class _Previews(list[_Preview]):
    """This server's previews, newest first."""


async def listing(call: Call, database: str, env: GivenEnv) -> Migrations:
    target = await call.in_thread(open_target, call.project, database)
    source = await call.in_thread(detect, target)
    if not source.code:
        return Migrations.model_validate(await call.in_thread(describe, target, source))
    spec = ListSpec(target.name, env)
    timeout = target.settings.timeout_seconds
    return await start_job(call, spec, Migrations, timeout=timeout, summary=target.name)


async def preview(
    call: Call, database: str, name: str, undo: bool, env: GivenEnv, warning: str = ""
) -> MigrationRun:
    database, settings = call.project.database(database)
    plan_id = plans.new_id()
    # Noted before the job starts, since the job may outlast this call.
    previews = call.session.memory(_Previews)
    previews[:] = [_Preview(plan_id, database, name, undo), *previews[:REMEMBERED_PLANS]]
    spec = RehearseSpec(database, name, plan_id, [warning] if warning else [], undo, env)
    summary = f"rehearse the undo of {name} for {database}" if undo else f"rehearse {name} for {database}"
    result = await start_job(call, spec, MigrationRun, timeout=settings.timeout_seconds, summary=summary)
    if result.plan_id and call.session.read_only:
        result.next = "It cannot be applied from here: this server is read-only."
    return result


async def confirm(
    call: Call, database: str, name: str, plan_id: str, undo: bool, env: GivenEnv
) -> MigrationRun:
    target = await call.in_thread(open_target, call.project, database, env)
    previews = [each for each in call.session.memory(_Previews) if each.undo == undo]
    try:
        plan = await call.in_thread(_valid_plan, target, name, plan_id, previews, undo)
    except plans.Stale as stale:
        return await preview(call, database, name, undo, env, f"{stale.message} This is a new preview.")
    target.require_writer()
    must_ask = plans.needs_approval(plan, target)
    if must_ask:
        options = ["--undo"] if undo else []
        for variable in env.values:  # a value of the agent's has no place in a command for a person's shell
            options += ["--env", f"{variable}=..."]
        command = call.project.command_line("migrate", plan.name, *options, "--database", target.name)
        refusal = await ask_approval(call, _question(target, plan), "plan", command)
        if refusal:
            return _not_approved(target, plan, refusal)
    spec = ApplySpec(target.name, name, plan.id, approved=must_ask, undo=undo, env=env)
    last = plan.steps[-1]
    summary = f"undo {last} in {target.name}" if undo else f"apply {last} to {target.name}"
    return await start_job(call, spec, MigrationRun, timeout=target.settings.timeout_seconds, summary=summary)


def _valid_plan(target: Target, name: str, plan_id: str, previews: list[_Preview], undo: bool) -> plans.Plan:
    """Checked here so that nobody is asked about a plan that is void. The job checks again under the lock."""
    plan = plans.load(target.project, plan_id) if plan_id else _latest(target, name, previews)
    source = detect(target, undo=undo)
    plans.check_files(plan, target, source)
    with target.reader() as connection:
        if fingerprint(connection) != plan.server:
            raise plans.Stale("the database was replaced after the preview")
        plans.check_history(plan, source.history(connection))
        plans.check_journal(plan, target)
        plans.check_still_empty(plan, connection)
        if not source.code:
            status = source.read_status(connection)
            plans.check_steps(plan, pick_steps(source, status, name))
        elif name not in (plan.asked, plan.steps[-1], LATEST):
            raise plans.Stale("the plan is for another migration")
    return plan


def _latest(target: Target, name: str, previews: list[_Preview]) -> plans.Plan:
    for plan_id, database, asked, _ in previews:
        if database != target.name:
            continue
        try:
            plan = plans.load(target.project, plan_id)
        except plans.Stale:
            if asked == name:  # do not fall back on an older preview of the same name
                break
            continue
        if name in (asked, plan.steps[-1]):
            return plan
    raise plans.Stale("this server has no unused plan for that name")


def _result_of(target: Target, plan: plans.Plan) -> MigrationRun:
    fields: MigrationRunFields = {
        "database": target.name,
        "target": target.display,
        "migration": plan.steps[-1],
        "undo": plan.undo,
        "plan_id": plan.id,
        "risks": plan.risks,
        "left_behind": plan.left_behind,
        "env": plan.env,
        "hazard_count": plan.hazard_count,
        "approval_required": True,
    }
    return MigrationRun.model_validate({**plan.findings, **fields})


def _question(target: Target, plan: plans.Plan) -> Question:
    shown = _result_of(target, plan)
    why = " and ".join(plan.risks) or "this database asks for it every time"
    steps = shorten(", ".join(plan.steps), 300)
    database = f"`{target.name}` ({target.display})"
    lines = [
        f"Undo {steps} in {database}?" if plan.undo else f"Apply {steps} to {database}?",
        f"It needs your approval because {why}.",
    ]
    lines += shown.env_lines()
    lines += [f"- {line}" for line in [*plan.left_behind, *shown.effects[:10]]]
    if len(shown.effects) > 10:
        lines.append("- [More effects are left out.]")
    if not shown.loss_measured:
        lines += [f"- {hazard.message}" for hazard in shown.hazards[:5]]
    lines += ["", shorten(shown.sql, 1500)]
    return Question(plan.id, "\n".join(lines), target.name)


def _not_approved(target: Target, plan: plans.Plan, refusal: NotApproved) -> MigrationRun:
    result = _result_of(target, plan)
    result.code, result.next = refusal.code, refusal.next
    if refusal.declined:
        plans.discard(target.project, plan.id)
        result.plan_id = None
    return result
