"""The work of run_action, inside its worker."""

import contextlib
import json
import time
from dataclasses import replace

from devtools_mcp.changes import keep, summary
from devtools_mcp.changes.model import ChangeSet
from devtools_mcp.changes.report import write_appendix
from devtools_mcp.changes.store import ChangeStore
from devtools_mcp.commands.dry_runs import DryRun, DryRuns
from devtools_mcp.commands.execute import (
    ANSWER_CHARACTERS,
    OUTPUT_CHARACTERS,
    CommandResult,
    add_output,
    describe_run,
    ends_of,
    execute,
)
from devtools_mcp.commands.spec import ActionFields, ActionSpec, ApplyActionSpec, DryRunSpec
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.disk import Scratch
from devtools_mcp.workspace import protected, state
from devtools_mcp.workspace.paths import display_path

_FILES_CHARACTERS = 1000


def dry_run(job: RunningJob, spec: DryRunSpec) -> ActionFields:
    dry_runs = DryRuns(job.state, spec.command.name)
    dry_runs.discard()  # a failed dry run voids an earlier one
    started_ns = time.time_ns()
    before = state.fingerprint(job.root, spec.policy.hide)
    # What it builds from edits that are then discarded must not look up to date to a check or a test.
    policy = spec.policy.with_own_cache("dry-runs")
    result = execute(job, spec.command, policy, keep=spec.keep)
    changes, kept = _choose(job, spec, result)
    ChangeStore(job.state).discard(job.id)

    notes = []
    if policy.backend == "off":
        notes.append("The sandbox is off, so whatever the dry run wrote or sent was real.")
    fields: ActionFields = {"stage": "dry_run"}
    _describe(fields, job, spec, result, notes, changes, kept)
    if result.passed:
        dry_runs.save(DryRun(job.id, spec.definition, before, started_ns, ends_of(fields["output"], 1000)))
        fields["next"] = spec.how_to_apply
    elif not result.status.problem:
        fields["next"] = (
            "It cannot be applied until its dry run exits with 0. A dry run has no network, ports, "
            "credentials or revealed files, and its writes are discarded, so a formatter needs no --check."
        )
    return fields


def apply(job: RunningJob, spec: ApplyActionSpec) -> ActionFields:
    command, policy = spec.command, spec.policy
    started_ns = time.time_ns()
    dry_runs = DryRuns(job.state, command.name)
    # Checked again, as the approval and the queue may have taken minutes.
    dry_runs.valid(job.root, policy.hide, spec.definition)
    dry_runs.use_up(spec.dry_run_id)
    with contextlib.ExitStack() as stack:
        if spec.risks or policy.relays:
            # Tests read and write the usual cache: no token may be left in it, and no code be taken from it.
            policy = replace(policy, cache=stack.enter_context(Scratch(policy)).path)
        result = execute(job, command, policy, keep=spec.keep)

    changes, kept = _choose(job, spec, result)
    if spec.keep and result.process.view.is_throwaway and result.status.reached_its_end:
        if edited := state.edited_since(job.root, policy.hide, started_ns, spec.keep):
            kept.drop_all(f"`{display_path(edited)}` was edited while it ran", conflict=edited)
        keep.write(job.root, job.state, job.id, kept)
    ChangeStore(job.state).discard(job.id)  # an action has its own approval, so apply_changes never takes it

    found = [] if result.passed else hints.explain_failure(result.process, job.output.recent)
    notes = hints.as_notes(found, command.trust_command, where=f"in `grants` under [{command.table}]")
    fields: ActionFields = {"stage": "apply"}
    _describe(fields, job, spec, result, notes, changes, kept)
    fields["applied"] = fields["passed"] = result.passed and not kept.conflict
    steps = [fields["next"]]
    if kept.conflict:
        steps.append(
            f"Its writes were discarded, since `{display_path(kept.conflict)}` was edited while it ran."
        )
    if not fields["applied"]:
        steps.append("It may have had part of its effect: look before you start again with a dry run.")
    elif fields["dropped"]:
        steps.append("The command did run, so do not repeat it for what was dropped.")
    fields["next"] = " ".join(steps).strip()
    return fields


def _choose(job: RunningJob, spec: ActionSpec, result: CommandResult) -> tuple[ChangeSet, keep.Kept]:
    changes = result.recorder.finish()
    if changes.entries or changes.skipped:
        write_appendix(job, changes)
    return changes, keep.choose(job.root, changes, result.recorder.rules, spec.keep, spec.delete)


def _describe(
    fields: ActionFields,
    job: RunningJob,
    spec: ActionSpec,
    result: CommandResult,
    notes: list[str],
    changes: ChangeSet,
    kept: keep.Kept,
) -> None:
    describe_run(fields, job, spec.command, result, notes)
    fields |= {"name": spec.command.name, "passed": result.passed, "risks": spec.risks}
    landed = {entry.path for entry in kept.entries}
    files = [entry for entry in summary.visible(changes.entries) if not entry.is_folder]
    written = [entry.path for entry in files if entry.path in landed and entry.after]
    deleted = [entry.path for entry in files if entry.path in landed and not entry.after]
    discarded = [entry.path for entry in files if entry.path not in landed and entry.after]
    discarded += [path for path, why in changes.skipped.items() if not _is_an_effect(path, why)]
    discarded.sort()
    fields["files"], fields["files_count"] = _first_paths(written), len(written)
    fields["deleted_files"], fields["deleted_count"] = _first_paths(deleted), len(deleted)
    fields["discarded"], fields["discarded_count"] = _first_paths(discarded), len(discarded)
    dropped = _dropped(changes, kept, spec.delete)
    fields["dropped"], fields["dropped_count"] = summary.fit_reasons(dropped, _FILES_CHARACTERS), len(dropped)
    chars_left = ANSWER_CHARACTERS - len(json.dumps(fields))
    add_output(fields, job, min(OUTPUT_CHARACTERS, chars_left))


def _dropped(changes: ChangeSet, kept: keep.Kept, may_delete: bool) -> dict[str, str]:
    """What the command's caller would count on, and did not land. Stray output outside `keep` is not."""
    needs = "a `keep` that names it" if may_delete else "`keep` and the grant `delete = true`"
    dropped = dict(kept.dropped)
    landed = {entry.path for entry in kept.entries}
    for entry in summary.visible(changes.entries):
        if entry.after is None and entry.path not in landed:
            dropped.setdefault(entry.path, f"it was deleted, which needs {needs}")
    for path, reason in changes.skipped.items():
        if _is_an_effect(path, reason) or path in changes.skipped_deletions:
            dropped.setdefault(path, reason)
    return dropped


def _is_an_effect(path: str, reason: str) -> bool:
    """A commit, installed packages, or a change set that could not be recorded at all."""
    return path == "." or reason in (protected.GIT_DATA, protected.INSTALLED)


def _first_paths(paths: list[str]) -> list[str]:
    return summary.first_paths(paths, _FILES_CHARACTERS)
