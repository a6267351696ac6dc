"""Loads a project for a listing or a draft, neither of which shows its code a real database's rows."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code.guest import CodeFailed
from devtools_mcp.migrations.listing import read_status
from devtools_mcp.migrations.model import Format, MigrationStatus, ProjectCode
from devtools_mcp.migrations.preview import make_copy
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.rehearsal.rehearse import Rehearsal
from devtools_mcp.migrations.target import Target


@contextlib.contextmanager
def loaded_without_rows(
    job: RunningJob, target: Target, source: Format, code: ProjectCode, *, needs_copy: bool = False
) -> Iterator[tuple[MigrationStatus, Rehearsal | None]]:
    """A copy takes time to make, so a project that may do without is first tried without."""
    failure = None
    if not needs_copy:
        with code.loaded(job):
            try:
                status = read_status(target, source).status
            except CodeFailed as failed:
                # An app that connects as it loads can report that in any words, so any error counts.
                if failed.code not in ("sql_error", "project_code_failed"):
                    raise
                failure = failed
            else:
                yield status, None
                return
    # Programs can read a service's rows anyway, and an app may need them to load.
    copied = target if target.is_service else without_rows(target)
    with contextlib.ExitStack() as stack:
        try:
            copy = stack.enter_context(make_copy(job, copied, source))
        except NoRehearsal as reason:
            raise failure or reason from None
        stack.enter_context(code.loaded(job, copy, only_to_load=not needs_copy))
        yield read_status(target, source).status, copy


def without_rows(target: Target) -> Target:
    """A draft can be saved in the project, so the code that writes it gets a copy of the schema alone."""
    return replace(target, settings=target.settings.model_copy(update={"copy_limit_mb": 0}))
