"""A new migration, as the project's own tool would write it. Nothing is written."""

import contextlib
import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.listing import read_status, refuse_if_blocked
from devtools_mcp.migrations.model import Run, StepFailed
from devtools_mcp.migrations.preview import make_copy
from devtools_mcp.migrations.python.format import PythonFormat
from devtools_mcp.migrations.spec import DraftFields, DraftFileFields
from devtools_mcp.migrations.supervision import Supervisor
from devtools_mcp.migrations.target import Target

DRAFT_CHARACTERS = 18_000


def draft(job: RunningJob, target: Target, message: str) -> DraftFields:
    source, folder = detect(target)
    if not isinstance(source, PythonFormat):
        raise DevtoolsError(
            "unsupported",
            f"`{target.name}` has {source.name} migrations, which no models stand behind.",
            f"Write the next SQL file in `{folder.path or '.'}` yourself.",
        )
    with contextlib.ExitStack() as stack:
        copy = stack.enter_context(make_copy(job, target, source)) if source.compares_with_database else None
        stack.enter_context(source.loaded(job, copy))
        status = read_status(target, (source, folder)).status
        status.drop_blockers("conflicting_migrations")  # the draft is their merge
        refuse_if_blocked(status)
        pending = [entry.name for entry in status.entries if entry.state in ("pending", "failed")]
        if copy and pending:
            try:
                source.run(pending, Run(job, copy.connection, Supervisor(job, "Rehearsing", pending), copy))
            except StepFailed as failed:
                raise DevtoolsError(
                    failed.failure.code,
                    f"The pending `{failed.failure.migration}` fails on the copy: {failed.failure.message}",
                    "Fix it first: run_migration shows more.",
                ) from None
        job.progress("Comparing the models", now=True)
        # Alembic pastes it into a docstring.
        answer = source.draft(re.sub(r'[\s\\"]+', " ", message).strip() or "change")
    files: list[DraftFileFields] = [
        {"path": each.path, "content": job.redactor.redact(each.content)} for each in answer.drafts
    ]
    result: DraftFields = {
        "database": target.name,
        "format": source.name,
        "files": files,
        "notes": answer.notes[:20],
    }
    if not files:
        return result | {"next": "The models match the migrations: there is nothing to draft."}
    step = "Nothing was written. Review each file, save it at its path, then preview it with run_migration."
    if sum(len(repr(each["content"])) for each in files) > DRAFT_CHARACTERS:
        job.output.overview("\n".join(f"# {each['path']}\n{each['content']}" for each in files))
        result |= {"files": [each | {"content": ""} for each in files], "truncated": True}
        step = f'It is too long to show: read_job_output(job_id="{job.id}") has the text. {step}'
    return result | {"next": step}
