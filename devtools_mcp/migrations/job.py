"""The work of the migration tools, inside their worker. Each imports only what it needs."""

from typing import TypeVar

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import JobFields, set_status
from devtools_mcp.migrations.spec import (
    ApplySpec,
    DraftFields,
    DraftSpec,
    GivenEnv,
    ListFields,
    ListSpec,
    MigrationRunFields,
    RehearseSpec,
)
from devtools_mcp.migrations.target import Target, open_target
from devtools_mcp.settings.project import load_project

F = TypeVar("F", bound=JobFields)


def list_migrations(job: RunningJob, spec: ListSpec) -> ListFields:
    from devtools_mcp.migrations.detect import detect
    from devtools_mcp.migrations.listing import describe
    from devtools_mcp.migrations.loading import loaded_without_rows

    target = _target(job, spec.database, spec.env)
    try:
        source = detect(target)
        if not source.code:
            return describe(target, source)
        with loaded_without_rows(job, target, source, source.code) as (status, _):
            if not source.code.compares_with_database:
                status.warnings += source.code.model_changes()
        return describe(target, source, status)
    except DevtoolsError as error:
        return _stopped_or_raise(job, error, ListFields())


def draft(job: RunningJob, spec: DraftSpec) -> DraftFields:
    from devtools_mcp.migrations.drafts.draft import draft

    target = _target(job, spec.database, spec.env)
    try:
        return draft(job, target, spec.message, spec.scope, empty=spec.empty)
    except DevtoolsError as error:
        return _stopped_or_raise(job, error, DraftFields())


def rehearse(job: RunningJob, spec: RehearseSpec) -> MigrationRunFields:
    from devtools_mcp.migrations.preview import preview

    target = _target(job, spec.database, spec.env)
    try:
        return preview(job, target, spec)
    except DevtoolsError as error:
        return _stopped_or_raise(job, error, MigrationRunFields())


def apply(job: RunningJob, spec: ApplySpec) -> MigrationRunFields:
    from devtools_mcp.migrations.apply import apply_plan

    target = _target(job, spec.database, spec.env)
    return apply_plan(job, target, spec)


def _target(job: RunningJob, database: str, env: GivenEnv) -> Target:
    return open_target(load_project(job.root).with_services_named(job.services_named), database, env)


def _stopped_or_raise(job: RunningJob, error: DevtoolsError, fields: F) -> F:
    """Project code that a cancel or the deadline has ended is reported as stopped, not as broken."""
    reason = job.stop_reason()
    if reason is None:
        raise error
    set_status(fields, reason)
    fields["next"] = "It was stopped before the project's code had answered."
    return fields
