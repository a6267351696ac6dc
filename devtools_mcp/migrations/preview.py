"""A preview: rehearses migrations on a copy, reviews their SQL, and makes a plan."""

import contextlib
import functools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from devtools_mcp.databases.splitter import tokens
from devtools_mcp.databases.url import resolve_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations import plans
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.hazards import Hazard, find_hazards
from devtools_mcp.migrations.listing import Listing, read_status, refuse_if_blocked
from devtools_mcp.migrations.model import Failure, Format, Run, Step, StepFailed
from devtools_mcp.migrations.python.format import PythonFormat
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.rehearsal.effects import Effects
from devtools_mcp.migrations.rehearsal.rehearse import Rehearsal, may_destroy, rehearse
from devtools_mcp.migrations.spec import HazardFields, MigrationRunFields
from devtools_mcp.migrations.supervision import Supervisor, describe_failure, stopped
from devtools_mcp.migrations.target import Target
from devtools_mcp.text import shorten
from devtools_mcp.toolkit.pending import LIFETIME_SECONDS

SQL_CHARACTERS = 10_000
SHOWN_STEPS = 30
SHOWN_EFFECTS = 40
SHOWN_HAZARDS = 15
_GRAVEST_FIRST = ("loss", "process", "fails_on_data", "breaks_clients", "blocks")


@dataclass(frozen=True)
class RehearsalResult:
    """How a rehearsal ended: exactly one is set."""

    effects: Effects | None = None
    failure: Failure | None = None
    impossible: NoRehearsal | None = None


def preview(
    job: RunningJob, target: Target, name: str, plan_id: str, warnings: list[str]
) -> MigrationRunFields:
    found = source, _ = detect(target)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def copy() -> Rehearsal | NoRehearsal:
            try:
                return stack.enter_context(make_copy(job, target, source))
            except NoRehearsal as reason:
                return reason

        if isinstance(source, PythonFormat):  # the copy comes first, so that the project is loaded once
            stack.enter_context(source.loaded(job, made if isinstance(made := copy(), Rehearsal) else None))
        job.progress("Reading the history", now=True)
        return _preview(job, target, read_status(target, found), copy, name, plan_id, warnings)


def make_copy(job: RunningJob, target: Target, source: Format) -> AbstractContextManager[Rehearsal]:
    scratch = target.settings.rehearsal_url
    settings = target.settings
    if source.runs_project_code and scratch and not resolve_url(target.project, scratch).is_local:
        # A preview needs no approval, so it hands project code no credential for another machine.
        settings = settings.model_copy(update={"rehearsal_url": None})
    job.progress("Copying the database", now=True)
    return rehearse(target.project, settings, [source.table_name])


def _preview(
    job: RunningJob,
    target: Target,
    listing: Listing,
    copy: Callable[[], Rehearsal | NoRehearsal],
    name: str,
    plan_id: str,
    warnings: list[str],
) -> MigrationRunFields:
    refuse_if_blocked(listing.survey)
    names = listing.source.pick(listing.survey, name)
    warnings = [*warnings, *listing.survey.warnings]
    result: MigrationRunFields = {
        "database": target.name,
        "target": target.display,
        "format": listing.source.name,
        "migration": names[-1] if names else name,
        "warnings": warnings,
    }
    if not names:
        warnings += _model_changes(listing, names, copy)
        return result | {"next": "Nothing to do: the database already has every migration up to that one."}
    trial = _rehearse(job, listing.source, names, copy())
    if ending := stopped(job):
        step = "The rehearsal was stopped, so there is no plan."
        if ending["status"] == "failed":
            step += f" A person can raise `timeout_seconds` in [databases.{target.name}]."
        return {**result, **ending, "next": step}
    steps = listing.source.review(names)
    findings = _findings(job, target, trial, steps, find_hazards(steps, target.url.engine))
    if listing.source.runs_project_code and not (trial.failure or findings["loss_measured"]):
        findings["data_loss"] = True  # what code does to rows shows only when they are there
    if _rewrites_history(target, listing.source, steps):
        findings["data_loss"] = True
        findings["effects"].insert(0, f"Changes or removes the history in {listing.source.table_name}.")
    result.update(findings)
    if trial.failure:
        return result | {
            "next": "The rehearsal failed, so there is no plan. Fix the cause and preview again."
        }
    if trial.impossible:
        warnings.append(f"Not rehearsed. {trial.impossible}")
    if trial.effects:
        warnings += _model_changes(listing, names, copy)
    risks = _risks(target, listing.source, trial, result["data_loss"])
    plan = plans.Plan(
        id=plan_id,
        database=target.name,
        asked=job.redactor.redact(name),
        steps=names,
        setup=plans.setup_of(target, listing.source, listing.folder),
        server=listing.server,
        history=listing.survey.history,
        files={path: listing.folder.files.digest(path) for path in listing.source.inputs(names)},
        risks=risks,
        findings=job.redactor.redact_data(findings),
        expires=time.time() + LIFETIME_SECONDS,
        only_as_asked=listing.source.runs_project_code,
    )
    plans.save(target.project, plan)
    return result | {
        "plan_id": plan.id,
        "risks": risks,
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
        if isinstance(source, PythonFormat):
            return RehearsalResult(effects=copy.finish(source.executed, source.seconds))
        return RehearsalResult(effects=copy.finish())
    except StepFailed as failed:
        failed.failure.left, failed.failure.partial = (
            "This was on the copy: the database is unchanged.",
            False,
        )
        return RehearsalResult(failure=failed.failure)
    except NoRehearsal as reason:
        return RehearsalResult(impossible=reason)


def _model_changes(listing: Listing, names: list[str], copy: Callable[[], object]) -> list[str]:
    if not isinstance(source := listing.source, PythonFormat):
        return []
    is_current = isinstance(copy(), Rehearsal) and not source.nodes.keys() - source.applied - set(names)
    return source.model_changes() if is_current or not source.compares_with_database else []


def _findings(
    job: RunningJob, target: Target, trial: RehearsalResult, steps: list[Step], hazards: list[Hazard]
) -> MigrationRunFields:
    """The result holds the start of each list, and the job's output all of it."""
    sql = job.redactor.redact("\n\n".join(map(_sql_of, steps)))
    effects = trial.effects.lines() if trial.effects else []
    hazards = sorted(hazards, key=lambda hazard: _GRAVEST_FIRST.index(hazard.kind))
    lines = [f"{each.migration}:{each.line}: {each.message} Safer: {each.safer}" for each in hazards]
    notes = [f"{step.name}: {note}" for step in steps for note in step.notes]
    job.output.overview("\n".join([*effects, *lines, *notes, "", sql]) + "\n")
    shown = sorted(steps, key=lambda step: step.atomic and not step.notes)[:SHOWN_STEPS]
    statements = (statement.sql for step in steps for statement in step.statements)
    return {
        "sql": shorten(sql, SQL_CHARACTERS),
        "steps": [
            {"name": step.name, "transactional": step.atomic, "notes": step.notes}
            for step in steps
            if any(step is each for each in shown)
        ],
        "step_count": len(steps),
        "rehearsed": trial.impossible is None,
        "data_loss": trial.effects.data_loss
        if trial.effects
        else any(may_destroy(each, target.url.engine) for each in statements),
        "loss_measured": bool(trial.effects and trial.effects.measured),
        "effects": effects[:SHOWN_EFFECTS],
        "hazards": [_hazard_fields(hazard) for hazard in hazards[:SHOWN_HAZARDS]],
        "failure": describe_failure(job, trial.failure) if trial.failure else None,
        "truncated": len(sql) > SQL_CHARACTERS
        or len(steps) > SHOWN_STEPS
        or len(effects) > SHOWN_EFFECTS
        or len(hazards) > SHOWN_HAZARDS,
    }


def _hazard_fields(hazard: Hazard) -> HazardFields:
    return {
        "rule": hazard.rule,
        "kind": hazard.kind,
        "migration": hazard.migration,
        "line": hazard.line,
        "message": hazard.message,
        "safer": hazard.safer,
    }


def _rewrites_history(target: Target, source: Format, steps: list[Step]) -> bool:
    """A rehearsal does not measure the history table, and emptying it would amount to a reset."""
    name, engine = source.table_name.lower(), target.url.engine
    return any(
        name in sql.lower()
        and may_destroy(sql, engine)
        and any(token.value.lower() == name for token in tokens(sql, engine))
        for sql in (statement.sql for step in steps for statement in step.statements)
    )


def _sql_of(step: Step) -> str:
    lines = [f"-- {step.path}"]
    for statement in step.statements:
        ends_in_comment = "--" in statement.sql.rpartition("\n")[2]
        lines.append(statement.sql + ("\n;" if ends_in_comment else ";"))
        lines += [f"{statement.data}\\."] if statement.data is not None else []
    return "\n".join(lines)


def _risks(target: Target, source: Format, trial: RehearsalResult, data_loss: bool) -> list[str]:
    measured = bool(trial.effects and trial.effects.measured)
    risks = {
        "it loses data": data_loss and measured,
        "it may lose data": data_loss and not measured,
        "it was not rehearsed": trial.effects is None,
        "it moves hidden values to where they can be read": trial.effects and trial.effects.unhides,
        "it hands project code the credential for another machine": source.runs_project_code
        and not target.url.is_local,
    }
    return [risk for risk, holds in risks.items() if holds]


def _how_to_apply(target: Target, plan: plans.Plan) -> str:
    try:
        target.require_writer()
    except DevtoolsError as error:
        return f"It cannot be applied from here. {error}"
    database = f', database="{target.name}"' * (len(target.project.database_names) > 1)
    call = f'run_migration(name="{plan.name}", confirm=true, plan_id="{plan.id}"{database})'
    person = " A person must approve it too." * plans.needs_approval(plan, target)
    return f"To apply it, call {call} within {LIFETIME_SECONDS // 60} minutes.{person}"
