"""A draft by a tool whose migrations are code: Alembic, Django, Knex or TypeORM."""

import posixpath
import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code.format import CodeFormat
from devtools_mcp.migrations.code.node_format import NodeFormat
from devtools_mcp.migrations.drafts.model import Drafted, is_plain
from devtools_mcp.migrations.listing import refuse_if_blocked
from devtools_mcp.migrations.loading import loaded_without_rows
from devtools_mcp.migrations.model import Run, StepFailed
from devtools_mcp.migrations.node_configs import EXTENSION
from devtools_mcp.migrations.supervision import Supervisor


def draft(job: RunningJob, source: CodeFormat, message: str, empty: bool) -> Drafted:
    target = source.target
    compares = source.compares_with_database and not empty
    with loaded_without_rows(job, target, source, source, needs_copy=compares) as (status, copy):
        status.drop_blockers("conflicting_migrations")  # the draft is their merge
        refuse_if_blocked(status)
        pending = [entry.name for entry in status.entries if not entry.is_in_history]
        if compares and copy and pending:
            try:
                source.run(pending, Run(job, copy.connection, Supervisor(job, "Rehearsing", pending), copy))
            except StepFailed as failed:
                step = "Mend or apply the migration first: run_migration shows more."
                if not target.is_service:
                    step = f"That copy has no rows. {step}"
                raise DevtoolsError(
                    failed.failure.code,
                    f"The pending `{failed.failure.migration}` fails on the copy: {failed.failure.message}",
                    f"{failed.failure.detail} {step}".strip(),
                ) from None
        job.progress("Comparing the models", now=True)
        # Alembic pastes it into a docstring.
        answer = source.draft(re.sub(r'[\s\\"]+', " ", message).strip() or "change", empty)
    files = {each.path: each.content for each in answer.drafts}
    return Drafted(files, answer.notes, refused=[path for path in files if not _may_write(source, path)])


def _may_write(source: CodeFormat, path: str) -> bool:
    """Project code names the files, so only new modules beside the migrations count."""
    parent = posixpath.dirname(path)
    known = {posixpath.dirname(node.path) for node in source.nodes.values()}
    # The first migration has none beside it yet.
    is_first = "migration" in posixpath.basename(parent) or parent == source.folder.join("versions")
    ending = EXTENSION if isinstance(source, NodeFormat) else r"\.py"
    return is_plain(path) and bool(re.search(f"{ending}$", path)) and (parent in known or is_first)
