"""Ends a job with its change set: writes what `keep` names, and tells of the rest."""

from dataclasses import dataclass, field

from devtools_mcp.changes import keep, summary
from devtools_mcp.changes.diff import diff_of
from devtools_mcp.changes.model import ChangeSet
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.store import ChangeStore, Packs
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.text import few
from devtools_mcp.workspace.paths import display_path

MAX_DIFF_CHARACTERS = 4 << 20  # in the job's output


@dataclass
class Reported:
    notes: list[str] = field(default_factory=list)  # on what `keep` did
    how_to_apply: str = ""  # the rest
    diff: str = ""


def report(
    fields: summary.ChangeSetFields, job: RunningJob, recorder: Recorder, policy: Policy, characters: int
) -> Reported:
    """`characters` is the room in the result for the list of changes."""
    changes = recorder.finish()
    if not (changes.entries or changes.skipped):
        return Reported()
    diff = write_appendix(job, changes)  # before `keep` replaces the originals
    kept = keep.choose(job.root, changes, recorder.rules, policy.keep, policy.delete)
    keep.write(job.root, job.state, job.id, kept)
    landed = {entry.path for entry in kept.entries}
    changes.entries = [entry for entry in changes.entries if entry.path not in landed]
    summary.summarise(fields, job.root, changes, characters)
    step = how_to_apply(job.id, recorder.scope) if changes.entries else ""
    return Reported(_notes_on_keep(kept), step, diff)


def how_to_apply(job_id: str, scope: Scope) -> str:
    if scope.person_command:
        return f"The changes were discarded. A person can write them with `{scope.person_command} {job_id}`."
    return f'The changes are not in the project yet: apply_changes(job_id="{job_id}") writes them.'


def write_appendix(job: RunningJob, changes: ChangeSet) -> str:
    """Puts every path and the diff after the job's output, and returns the diff."""
    entries = summary.visible(changes.entries)
    build_output = summary.build_folders(job.root, entries)
    with ProjectFiles(job.root) as files, Packs(ChangeStore(job.state)) as packs:
        worth_reading = [entry for entry in entries if entry.path not in build_output]
        diff = diff_of(worth_reading, files, packs, job.redactor, MAX_DIFF_CHARACTERS)
    lines = ["", "==== Changes ===="]
    lines += [f"{entry.kind} {display_path(entry.path)}" for entry in entries]
    lines += [f"skipped {display_path(path)}: {reason}" for path, reason in changes.skipped.items()]
    job.output.appendix("\n".join([*lines, "", "==== Diff ====", diff]))
    return diff


def _notes_on_keep(kept: keep.Kept) -> list[str]:
    notes = []
    if written := summary.visible(kept.entries):
        names = [each.path + (" (deleted)" if each.kind == "deleted" else "") for each in written]
        notes.append(f"Written to the project: {few(names)}.")
    if kept.dropped:
        reasons = [f"{path} ({reason})" for path, reason in kept.dropped.items()]
        more = f" and {len(reasons) - 2:,} more" if len(reasons) > 2 else ""
        notes.append(f"Under `keep`, but NOT written: {'; '.join(reasons[:2])}{more}.")
    return notes
