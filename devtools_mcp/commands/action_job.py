"""The work of run_action, inside its worker."""

import contextlib
import json
import os
import time
from dataclasses import replace

from devtools_mcp.commands.dry_runs import DryRun, DryRuns
from devtools_mcp.commands.execute import (
    ANSWER_CHARACTERS,
    OUTPUT_CHARACTERS,
    add_output,
    describe_run,
    ends_of,
    execute,
)
from devtools_mcp.commands.spec import ActionFields, ApplyActionSpec, DryRunSpec
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.disk import Scratch
from devtools_mcp.sandbox.views.keep import protected
from devtools_mcp.workspace import state
from devtools_mcp.workspace.hidden import matcher
from devtools_mcp.workspace.paths import display_path

_FILES_CHARACTERS = 1200


def dry_run(job: RunningJob, spec: DryRunSpec) -> ActionFields:
    dry_runs = DryRuns(job.state, spec.command.name)
    dry_runs.discard()  # a failed dry run voids an earlier one
    started_ns = time.time_ns()
    before = state.fingerprint(job.root, spec.policy.hide)
    # What it builds from edits that are then discarded must not look up to date to a check or a test.
    policy = replace(spec.policy, cache=os.path.join(spec.policy.cache, "dry-runs"))
    result = execute(job, spec.command, policy)

    notes = []
    if policy.backend == "off":
        notes.append("The sandbox is off, so whatever the dry run wrote or sent was real.")
    fields: ActionFields = {"stage": "dry_run", "risks": spec.risks}
    describe_run(fields, job, spec.command, result, notes)
    keeps, scan = matcher(spec.keep), result.process.view.scan
    written = result.writes.discarded
    wanted = {path for path in written if keeps(path) and not protected(path, scan)}
    _add_files_and_output(job, fields, sorted(wanted), sorted(set(written) - wanted))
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
    edited = None

    def may_keep() -> bool:
        nonlocal edited
        if policy.keep and policy.backend != "off":
            edited = state.edited_since(job.root, policy.hide, started_ns, policy.keep)
        return not edited

    with contextlib.ExitStack() as stack:
        if spec.risks or policy.relays:
            # Tests read and write the usual cache: no token may be left in it, and no code be taken from it.
            policy = replace(policy, cache=stack.enter_context(Scratch(policy)).path)
        result = execute(job, command, policy, may_keep)

    found = [] if result.passed else hints.explain_failure(result.process, job.output.recent)
    notes = hints.as_notes(found, command.trust_command, where=f"in `grants` under [{command.table}]")
    fields: ActionFields = {"stage": "apply", "risks": spec.risks}
    describe_run(fields, job, command, result, notes)
    _add_files_and_output(job, fields, result.writes.kept, result.writes.discarded)
    fields["applied"] = fields["passed"] = result.passed and not edited
    steps = [fields["next"]]
    if edited:
        steps.append(f"Its writes were discarded, since `{display_path(edited)}` was edited while it ran.")
    if not fields["applied"]:
        steps.append("It may have had part of its effect: look before you start again with a dry run.")
    fields["next"] = " ".join(steps).strip()
    return fields


def _add_files_and_output(
    job: RunningJob, fields: ActionFields, kept: list[str], discarded: list[str]
) -> None:
    fields["files"], fields["files_count"] = _first_paths(kept), len(kept)
    fields["discarded"], fields["discarded_count"] = _first_paths(discarded), len(discarded)
    chars_left = ANSWER_CHARACTERS - len(json.dumps(fields))
    add_output(fields, job, min(OUTPUT_CHARACTERS, chars_left))


def _first_paths(paths: list[str]) -> list[str]:
    chars_left = _FILES_CHARACTERS
    listed = []
    for path in map(display_path, paths):
        chars_left -= len(json.dumps(path)) + 2
        if chars_left < 0:
            break
        listed.append(path)
    return listed
