"""Applies a plan: under the lock, if nothing has changed, once."""

import contextlib
import time
from pathlib import Path

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.engine import connect
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.sqlite.connection import back_up
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations import plans
from devtools_mcp.migrations.code.guest import CodeFailed
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.journal import Journal
from devtools_mcp.migrations.listing import pick_steps
from devtools_mcp.migrations.locks import migration_lock
from devtools_mcp.migrations.model import Failure, Format, MigrationStatus, Run, StepFailed
from devtools_mcp.migrations.spec import ApplySpec, MigrationRunFields
from devtools_mcp.migrations.supervision import Supervisor, describe_failure, stopped
from devtools_mcp.migrations.target import Target, fingerprint
from devtools_mcp.migrations.undo_check import NOT_CHECKED
from devtools_mcp.redaction import Secret
from devtools_mcp.storage import private_folder

KEPT_BACKUPS = 5


class Recorder(Supervisor):
    """Keeps the job's result and the journal true at every moment, in case the process is killed."""

    def __init__(
        self, job: RunningJob, plan: plans.Plan, journal: Journal, result: MigrationRunFields
    ) -> None:
        super().__init__(job, "Undoing" if plan.undo else "Applying", plan.steps)
        self.result = result
        self._journal = journal
        self._earlier: str | None = None  # the journal's note on an earlier attempt at this migration

    def starting(self, migration: str) -> None:
        self._earlier = self._journal.note_on(migration)
        self.check()
        self.result |= {"ran": self.ran, "running": migration}
        self.progress(f"{self._verb} {migration}", result=lambda: self.result, now=True)

    def at_risk(self, migration: str, left: str) -> None:
        if self._earlier:
            left += " An earlier attempt left work too."
        self._journal.note(migration, left)

    def finished(self, migration: str) -> None:
        super().finished(migration)
        self._journal.restore(migration, None)

    def failed(self, failure: Failure) -> None:
        if failure.partial:
            self.at_risk(failure.migration, failure.left)
        else:
            self._journal.restore(failure.migration, self._earlier)


def apply_plan(job: RunningJob, target: Target, spec: ApplySpec) -> MigrationRunFields:
    source = detect(target, undo=spec.undo)
    result: MigrationRunFields = {"database": target.name, "target": target.display, "format": source.name}
    result["undo"] = spec.undo
    try:
        plan = plans.load(target.project, spec.plan_id)
        plans.check_files(plan, target, source)
        if plans.needs_approval(plan, target) and not spec.approved:
            raise plans.Stale("the plan now needs a person's approval")
        result |= {"migration": plan.steps[-1], "plan_id": plan.id, "step_count": len(plan.steps)}
        result = {**result, **plan.findings, "env": plan.env}
        journal = Journal(target, plan.server, undoing=plan.undo)
        recorder = Recorder(job, plan, journal, result)
        url = target.write_url()
        if url.password:
            job.add_secrets([Secret("database password", url.password)])
        job.progress("Waiting for the migration lock", result=lambda: result, now=True)
        with (
            connect(url, write=True) as connection,
            migration_lock(target, source, connection, recorder.check),
            contextlib.ExitStack() as stack,
        ):
            target.set_migration_timeouts(connection)
            _check_database(plan, target, source, connection)
            if source.code:  # from here on project code holds the credential
                plans.use_up(target.project, plan)
                stack.enter_context(source.code.applying(job, connection, plan))
            status = source.read_status(connection)
            journal.annotate(status, running=False)  # no other apply can run under the lock
            _check_migrations(plan, source, spec.name, status)
            if url.is_file and url.path.stat().st_size:
                job.progress("Backing up the database", now=True)
                result["backup"] = str(_back_up(target, plan))
            if not source.code:
                plans.use_up(target.project, plan)
            with journal.writing(status), recorder.watching(connection):
                source.run(plan.steps, Run(job, connection, recorder))
    except plans.Stale as stale:
        return result | {"code": stale.code, "plan_id": None, "warnings": [stale.message], "next": stale.next}
    except StepFailed as failed:
        recorder.failed(failed.failure)
        return result | _failed(job, target, failed.failure) | {"ran": recorder.ran, "running": None}
    except (SqlError, CodeFailed) as error:
        if error.code not in ("cancelled", "timeout") or "running" in result:
            raise
        return {**result, **stopped(job), "next": "Nothing was applied."}
    if plan.left_behind:
        result["left_behind"] = plan.left_behind
        result["next"] = "Before you apply it again, make its up step allow for what is left."
    elif plan.undo:
        result["warnings"] = [plan.undo_note or NOT_CHECKED]
        result["next"] = "Edit or delete the file of what is pending again, or apply it once more."
    return result | {"applied": True, "ran": recorder.ran, "running": None}


def _check_database(plan: plans.Plan, target: Target, source: Format, connection: Connection) -> None:
    if fingerprint(connection) != plan.server:
        raise target.mismatch()
    target.check_same_schema(connection)
    plans.load(target.project, plan.id)  # it may have expired, or been used, during the wait
    plans.check_history(plan, source.history(connection))
    plans.check_journal(plan, target)
    plans.check_still_empty(plan, connection)


def _check_migrations(plan: plans.Plan, source: Format, name: str, status: MigrationStatus) -> None:
    plans.check_history(plan, status.history)
    if name == plan.steps[-1]:
        name = plan.name
    plans.check_steps(plan, pick_steps(source, status, name))


def _back_up(target: Target, plan: plans.Plan) -> Path:
    folder = private_folder(target.project.state / "backups" / target.key)
    path = folder / f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{plan.id}.sqlite"
    partial = folder / "partial"
    partial.unlink(missing_ok=True)
    try:
        back_up(target.url, partial)
    except DevtoolsError:
        partial.unlink(missing_ok=True)
        raise
    partial.replace(path)
    oldest_first = sorted(folder.glob("*.sqlite"), key=lambda each: each.stat().st_mtime_ns)
    for old in oldest_first[:-KEPT_BACKUPS]:
        with contextlib.suppress(OSError):
            old.unlink()
    return path


def _failed(job: RunningJob, target: Target, failure: Failure) -> MigrationRunFields:
    error = SqlError("sql_error", failure.message, detail=failure.detail, state=failure.state)
    error = Hiding(target.settings.hide).conceal_error(error, failure.statement)
    if failure.code == "sql_error":
        failure.message = error.message
    failure.detail = error.detail
    if failure.partial:
        step = "Part of it stays. See list_migrations and describe_schema before you go on."
    elif failure.code == "lock_timeout":
        step = "Something else holds a lock that it needs. Preview and confirm again when that has ended."
    else:
        step = "Preview again to go on."
    failed: MigrationRunFields = {
        "status": "failed",
        "code": failure.code,
        "retryable": failure.code == "lock_timeout",
    }
    ending = stopped(job) or failed
    return {**ending, "failure": describe_failure(job, failure), "next": step}
