"""A draft by drizzle-kit, which compares the schema with its own snapshots and needs no database."""

import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code import guest, runtimes
from devtools_mcp.migrations.code.access import Access
from devtools_mcp.migrations.drafts.model import Drafted, is_plain, snake_case
from devtools_mcp.migrations.formats.drizzle import JOURNAL, Drizzle

_REWRITTEN = (JOURNAL, "migrations.js")  # the second is for Expo
_MIGRATION = re.compile(r"[^/]+\.sql|[^/]+/migration\.sql")
_SNAPSHOT = re.compile(r"meta/[^/]+_snapshot\.json|[^/]+/snapshot\.json")


def draft(job: RunningJob, source: Drizzle, message: str, empty: bool) -> Drafted:
    folder, config = source.folder, source.config
    if config is None:
        raise DevtoolsError(
            "no_migrations",
            f"No drizzle.config.ts in or above `{folder.path or '.'}` has that folder as its `out`.",
            "Write one: drizzle-kit needs it to find the schema.",
        )
    runtime = runtimes.node(source.target.project, config.home.path, "drizzle_main.cjs", [])
    request = {"config": config.path, "folder": folder.path}
    job.progress("Running drizzle-kit", now=True)
    with guest.start(job, source.target, Access(), runtime, request) as kit:
        answer = kit.ask("draft", name=snake_case(message), message=message, empty=empty)

    drafted = Drafted({}, answer.notes, replaced=[folder.join(name) for name in _REWRITTEN])
    for file in answer.drafts:  # their paths count from the folder
        if not is_plain(file.path):
            continue
        if _MIGRATION.fullmatch(file.path):
            drafted.files[folder.join(file.path)] = file.content
        elif _SNAPSHOT.fullmatch(file.path) or file.path in _REWRITTEN:
            drafted.records[folder.join(file.path)] = file.content
    return drafted
