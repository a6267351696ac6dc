"""Ends a job with its change set: writes what `keep` names, and tells of the rest."""

from dataclasses import dataclass, field

from devtools_mcp.changes import keep, summary
from devtools_mcp.changes.diff import diff_of
from devtools_mcp.changes.model import ChangeSet, Entry
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.renames import without_half_renames
from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.store import ChangeStore, Packs
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.text import few
from devtools_mcp.workspace.paths import display_path

MAX_DIFF_CHARACTERS = 4 << 20  # in the job's output

_SMALL_DIFF = 600  # of deleted files and build output: a longer one would only fill the answer


@dataclass
class Reported:
    notes: list[str] = field(default_factory=list)  # on what `keep` did
    how_to_apply: str = ""  # what `keep` did not write
    diff: str = ""  # the part that is worth room in an answer
    has_more_diff: bool = False


def report(
    fields: summary.ChangeSetFields, job: RunningJob, recorder: Recorder, policy: Policy, characters: int
) -> Reported:
    """`characters` is the room in the result for the list of changes."""
    changes = recorder.finish()
    if not (changes.entries or changes.skipped):
        return Reported()
    diff, minor_diff = write_appendix(job, changes)  # before `keep` replaces the originals
    kept = keep.choose(job.root, changes, recorder.rules, policy.keep, policy.delete)
    keep.write(job.root, job.state, job.id, kept)
    landed = {entry.path for entry in kept.entries}
    changes.entries = [entry for entry in changes.entries if entry.path not in landed]
    summary.summarise(fields, job.root, changes, characters)
    step = how_to_apply(job.id, recorder.scope) if changes.entries else ""
    if len(minor_diff) > _SMALL_DIFF:
        return Reported(_notes_on_keep(kept), step, diff, has_more_diff=True)
    return Reported(_notes_on_keep(kept), step, diff + minor_diff)


def how_to_apply(job_id: str, scope: Scope) -> str:
    if scope.person_command:
        return (
            f"The changes are not in the project. A person can write them: `{scope.person_command} {job_id}`."
        )
    return f'The changes are not in the project yet: apply_changes(job_id="{job_id}") writes them.'


def write_appendix(job: RunningJob, changes: ChangeSet) -> tuple[str, str]:
    """Puts every path and the diff after the job's output.

    Returns that diff in two parts. The second is of deleted files and build output.
    """
    entries = without_half_renames(summary.visible(changes.entries))
    bulk = summary.build_folders(job.root, entries)
    build_output = summary.build_folders(job.root, entries, more_than=0)
    main, minor = [], []
    for entry in _without_moved_content(entries):
        if entry.kind != "deleted" and entry.path not in build_output:
            main.append(entry)
        elif entry.path not in bulk:
            minor.append(entry)
    with ProjectFiles(job.root) as files, Packs(ChangeStore(job.state)) as packs:
        diff = diff_of(main, files, packs, job.redactor, MAX_DIFF_CHARACTERS)
        minor_diff = diff_of(minor, files, packs, job.redactor, MAX_DIFF_CHARACTERS - len(diff))
    lines = ["", "==== Changes ===="]
    for entry in entries:
        source = f" (renamed from {display_path(entry.old_path)})" if entry.old_path else ""
        lines.append(f"{entry.kind} {display_path(entry.path)}{source}")
    lines += [f"skipped {display_path(path)}: {reason}" for path, reason in changes.skipped.items()]
    job.output.appendix("\n".join([*lines, "", "==== Diff ====", diff + minor_diff]))
    return diff, minor_diff


def _without_moved_content(entries: list[Entry]) -> list[Entry]:
    """Of a rename, a diff shows only a change of mode, or the file that it replaces."""
    old_paths = {entry.old_path for entry in entries}
    originals = {entry.path: entry.before for entry in entries if entry.path in old_paths}
    shown = []
    for entry in entries:
        if entry.old_path and entry.kind == "added":
            entry = entry._replace(before=originals[entry.old_path])
        if entry.path not in old_paths and entry.before != entry.after:
            shown.append(entry)
    return shown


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
