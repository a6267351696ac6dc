"""A preview: rehearses migrations on a copy, reviews their SQL, and makes a plan."""

import contextlib
import functools
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager

from devtools_mcp.databases.url import resolve_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations import given_env, plans
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.findings import RehearsalResult, describe_findings, find_risks
from devtools_mcp.migrations.listing import Listing, pick_steps, read_status
from devtools_mcp.migrations.model import Format, Run, StepFailed, listed
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.rehearsal.rehearse import Rehearsal, rehearse
from devtools_mcp.migrations.rehearsal.shortfall import Shortfall
from devtools_mcp.migrations.spec import MigrationRunFields, RehearseSpec
from devtools_mcp.migrations.supervision import Supervisor, stopped
from devtools_mcp.migrations.target import Target
from devtools_mcp.migrations.undo_check import NOT_CHECKED, UndoCheck, check_undo
from devtools_mcp.toolkit.pending import LIFETIME_SECONDS

GetCopy = Callable[[], Rehearsal | NoRehearsal]  # makes the copy when it is first called


class _CopyFellShort(Exception):
    def __init__(self, shortfall: Shortfall) -> None:
        self.shortfall = shortfall


def preview(job: RunningJob, target: Target, spec: RehearseSpec) -> MigrationRunFields:
    """A failure that is the copy's fault gets a try on a better server. After that there is no rehearsal."""
    extensions: frozenset[str] = frozenset()
    impossible = None
    while True:
        try:
            return _attempt(job, target, spec, extensions, impossible)
        except _CopyFellShort as error:
            if error.shortfall.extensions <= extensions:
                impossible = error.shortfall.reason
            extensions |= error.shortfall.extensions


def _attempt(
    job: RunningJob,
    target: Target,
    spec: RehearseSpec,
    extensions: frozenset[str],
    impossible: NoRehearsal | None,
) -> MigrationRunFields:
    source = detect(target, undo=spec.undo)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def get_copy() -> Rehearsal | NoRehearsal:
            try:
                return impossible or stack.enter_context(make_copy(job, target, source, extensions))
            except NoRehearsal as reason:
                return reason

        if source.code:  # the copy comes first, so that the project is loaded only once
            copy = get_copy()
            stack.enter_context(source.code.loaded(job, copy if isinstance(copy, Rehearsal) else None))
        job.progress("Reading the history", now=True)
        listing = read_status(target, source)
        return _preview(job, target, listing, get_copy, spec)


def make_copy(
    job: RunningJob, target: Target, source: Format, extensions: Collection[str] = ()
) -> AbstractContextManager[Rehearsal]:
    scratch = target.settings.rehearsal_url
    settings = target.settings
    if source.code and scratch and not resolve_url(target.project, scratch).is_local:
        # A preview needs no approval, so it hands project code no credential for another machine.
        settings = settings.model_copy(update={"rehearsal_url": None})
    job.progress("Copying the database", now=True)
    return rehearse(target.project, settings, [source.table_name, *source.side_tables], extensions)


def _preview(
    job: RunningJob,
    target: Target,
    listing: Listing,
    get_copy: GetCopy,
    spec: RehearseSpec,
) -> MigrationRunFields:
    source = listing.source
    names = pick_steps(source, listing.status, spec.name)
    warnings = [*spec.warnings, *listing.status.warnings]
    result: MigrationRunFields = {
        "database": target.name,
        "target": target.display,
        "format": source.name,
        "migration": names[-1] if names else spec.name,
        "undo": spec.undo,
        "warnings": warnings,
        "env": [job.redactor.redact(line) for line in given_env.shown(target.env.values)],
    }
    if target.env.values and not source.code:
        warnings.append(f"`env` has no effect on {source.name} migrations, which are SQL.")
    if spec.undo:
        if not names:
            return result | {"next": "Nothing to undo: the database does not have that migration."}
        if edited := [name for name in names if name in listing.status.names_in("edited")]:
            warnings.append(f"Edited after being applied, so the down step may not fit: {listed(edited)}.")
    if not names:
        warnings += _model_changes(source, names, get_copy)
        return result | {"next": "Nothing to do: the database already has every migration up to that one."}

    rehearsal = _rehearse(job, source, names, get_copy())
    undo_check = _check_undo(job, target, names, rehearsal, get_copy()) if spec.undo else UndoCheck()
    if ending := stopped(job):
        step = "The rehearsal was stopped, so there is no plan."
        if ending["status"] == "failed" and not target.is_service:
            step += f" A person can raise `timeout_seconds` in {target.section}."
        return {**result, **ending, "next": step}
    findings, hazard_count = describe_findings(job, target, source, rehearsal, source.review(names))
    findings["step_count"] = len(names)  # code that fails has steps only for what it began
    result = {**result, **findings, "hazard_count": hazard_count}
    if rehearsal.failure:
        result["next"] = "The rehearsal failed, so there is no plan. Fix the cause and preview again."
        return result
    if rehearsal.impossible:
        warnings.append(f"Not rehearsed. {rehearsal.impossible}")
    if undo_check.note:
        warnings.append(undo_check.note)
    if rehearsal.effects:
        warnings += _model_changes(source, names, get_copy)

    risks = find_risks(target, source, rehearsal, findings["data_loss"])
    if listing.may_be_another_database:
        risks.append("the file has tables but no history, so it may not be the database of these migrations")
    plan = plans.Plan(
        id=spec.plan_id,
        database=target.name,
        asked=job.redactor.redact(spec.name),
        steps=names,
        setup=plans.setup_of(target, source),
        server=listing.server,
        history=listing.status.history,
        files={path: source.folder.files.digest(path) for path in source.inputs(names)},
        risks=risks,
        findings=job.redactor.redact_data(findings),
        expires=time.time() + LIFETIME_SECONDS,
        only_as_asked=bool(source.code),
        must_be_empty=rehearsal.effects.empty_and_dropped if rehearsal.effects else [],
        undo=spec.undo,
        unfinished=listing.unfinished,
        left_behind=undo_check.left_behind,
        undo_note=undo_check.note,
        env=result["env"],
        env_digest=plans.env_digest_of(target, spec.plan_id),
        hazard_count=hazard_count,
    )
    plans.save(target.project, plan)
    return result | {
        "plan_id": plan.id,
        "risks": plan.risks,
        "left_behind": plan.left_behind,
        "approval_required": plans.needs_approval(plan, target),
        "next": _how_to_apply(target, plan),
    }


def _rehearse(
    job: RunningJob, source: Format, names: list[str], copy: Rehearsal | NoRehearsal
) -> RehearsalResult:
    if isinstance(copy, NoRehearsal):
        return RehearsalResult(impossible=copy)
    supervisor = Supervisor(job, "Rehearsing", names)
    try:
        with supervisor.watching(copy.connection):
            source.run(names, Run(job, copy.connection, supervisor, copy))
        supervisor.progress("Measuring the effects", now=True)
        return RehearsalResult(effects=copy.finish(source.code.last_run if source.code else None))
    except StepFailed as failed:
        if shortfall := copy.shortfall_behind(failed.failure.message):
            raise _CopyFellShort(shortfall) from None
        failed.failure.left = "This was on the copy: the database is unchanged."
        failed.failure.partial = False
        return RehearsalResult(failure=failed.failure)
    except NoRehearsal as reason:
        return RehearsalResult(impossible=reason)


def _check_undo(
    job: RunningJob,
    target: Target,
    names: list[str],
    rehearsal: RehearsalResult,
    copy: Rehearsal | NoRehearsal,
) -> UndoCheck:
    if rehearsal.effects and isinstance(copy, Rehearsal):
        return check_undo(job, target, names, copy)
    return UndoCheck(note=NOT_CHECKED)


def _model_changes(source: Format, names: list[str], get_copy: GetCopy) -> list[str]:
    """A warning if the models hold what no migration makes, where that can be told."""
    if not source.code or source.undoing:
        return []
    copy_is_up_to_date = isinstance(get_copy(), Rehearsal) and not source.code.leaves_pending(names)
    if source.code.compares_with_database and not copy_is_up_to_date:
        return []
    return source.code.model_changes()


def _how_to_apply(target: Target, plan: plans.Plan) -> str:
    try:
        target.require_writer()
    except DevtoolsError as error:
        return f"It cannot be applied from here. {error}"
    arguments = f'name="{plan.name}", confirm=true, plan_id="{plan.id}"'
    if plan.undo:
        arguments += ", undo=true"
    if len(target.project.database_names) > 1:
        arguments += f', database="{target.name}"'
    verb = "undo" if plan.undo else "apply"
    call = f"run_migration({arguments}) with the same `env`" if plan.env else f"run_migration({arguments})"
    step = f"To {verb} it, call {call} within {LIFETIME_SECONDS // 60} minutes."
    if plan.left_behind:
        step = f"Complete the down steps and preview again, unless this is meant to stay. {step}"
    if plans.needs_approval(plan, target):
        step += " A person must approve it too."
    return step
