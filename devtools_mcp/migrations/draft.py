"""A new migration, as the project's own tool would write it. Nothing is written."""

import contextlib
import posixpath
import re

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import summarise
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code import messages
from devtools_mcp.migrations.code.format import CodeFormat
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.listing import read_status, refuse_if_blocked
from devtools_mcp.migrations.model import Run, StepFailed
from devtools_mcp.migrations.preview import make_copy
from devtools_mcp.migrations.spec import DraftFields, DraftFileFields
from devtools_mcp.migrations.supervision import Supervisor
from devtools_mcp.migrations.target import Target

DRAFT_CHARACTERS = 18_000
_CHANGES_CHARACTERS = 2000


def draft(job: RunningJob, target: Target, message: str, scope: Scope) -> DraftFields:
    source, folder = detect(target)
    if not isinstance(source, CodeFormat):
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
    recorder = Recorder(job, scope)
    recorder.add_new_files(_in_migration_folders(source, folder.path, answer.drafts))
    changes = recorder.finish()
    summarise(result, job.root, changes, _CHANGES_CHARACTERS)
    save = f'save it with apply_changes(job_id="{job.id}")'
    if scope.person_command or result["changes_count"] < len(files):
        save = "save it at its path"
    step = f"Nothing was written. Review each file, {save}, then preview it with run_migration."
    if sum(len(repr(each["content"])) for each in files) > DRAFT_CHARACTERS:
        job.output.overview("\n".join(f"# {each['path']}\n{each['content']}" for each in files))
        result |= {"files": [each | {"content": ""} for each in files], "truncated": True}
        step = f'It is too long to show: read_job_output(job_id="{job.id}") has the text. {step}'
    return result | {"next": step}


def _in_migration_folders(source: CodeFormat, folder: str, drafts: list[messages.Draft]) -> dict[str, bytes]:
    """Project code names the files, so only new modules beside the migrations count."""
    known = {posixpath.dirname(node.path) for node in source.nodes.values()}
    contents = {}
    for draft in drafts:
        parent = posixpath.dirname(draft.path)
        is_plain = draft.path.endswith(".py") and {"", ".", ".."}.isdisjoint(draft.path.split("/"))
        # An app's first migration has none beside it yet.
        is_first = posixpath.basename(parent) == "migrations" or parent == posixpath.join(folder, "versions")
        if is_plain and (parent in known or is_first):
            contents[draft.path] = draft.content.encode(errors="replace")
    return contents
