"""Looks for what the down steps have left on the copy. It can show an undo to be incomplete, never whole."""

import contextlib
from dataclasses import dataclass, field

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.created import created_by, names_in
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.model import Failure, Run, Step, StepFailed, listed
from devtools_mcp.migrations.rehearsal.rehearse import Rehearsal
from devtools_mcp.migrations.supervision import Supervisor
from devtools_mcp.migrations.target import Target
from devtools_mcp.text import shorten

NOT_CHECKED = "Whether the down steps take everything back was not checked."
_NOTHING_FOUND = (
    "On the copy, the up steps applied again after the down steps. "
    "That does not prove that the schema and the rows are as they were before."
)
_MAX_CHARACTERS = 500


@dataclass(frozen=True)
class UndoCheck:
    left_behind: list[str] = field(default_factory=list)  # sentences
    note: str = ""  # where nothing was found: how far it was looked for


def check_undo(job: RunningJob, target: Target, undone: list[str], copy: Rehearsal) -> UndoCheck:
    """Runs the up steps again on the copy, so its effects must have been measured before."""
    try:
        present = names_in(copy.visible_schema())
        steps, failure = _apply_again(job, target, undone[::-1], copy)
    except DevtoolsError:
        return UndoCheck(note=NOT_CHECKED)

    left = []
    for name, created in created_by(steps, target.engine.name).items():
        if still_there := [str(each) for each in created if each in present]:
            left.append(f"{name} creates what is still there after the undo: {listed(still_there)}.")
    is_refused = failure and failure.code == "sql_error" and not copy.shortfall_behind(failure.message)
    if failure and is_refused:
        why = f"see {failure.path}." if target.settings.hide else failure.message  # it may name a column
        left.append(f"{failure.migration} no longer applies after the undo: {why}")
    if left:
        return UndoCheck([shorten(job.redactor.redact(line), _MAX_CHARACTERS) for line in left[-10:]])
    return UndoCheck(note=NOT_CHECKED if failure else _NOTHING_FOUND)


def _apply_again(
    job: RunningJob, target: Target, names: list[str], copy: Rehearsal
) -> tuple[list[Step], Failure | None]:
    source = detect(target)
    supervisor = Supervisor(job, "Checking the undo of", names)
    with source.code.loaded(job, copy) if source.code else contextlib.nullcontext():
        source.read_status(copy.connection)
        copy.connection.rollback()
        try:
            with supervisor.watching(copy.connection):
                source.run(names, Run(job, copy.connection, supervisor, copy))
        except StepFailed as failed:
            return source.review(names), failed.failure
        return source.review(names), None
