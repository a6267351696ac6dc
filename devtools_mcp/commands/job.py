"""The work of run_check and run_action, inside their worker."""

import contextlib
import json
import os
import re
import time
from dataclasses import replace
from typing import Any

from devtools_mcp.commands import grouping
from devtools_mcp.commands.dry_runs import DryRun, DryRuns
from devtools_mcp.commands.execute import CommandResult, common_fields, ends_of, execute
from devtools_mcp.commands.places import Places
from devtools_mcp.commands.problems import read_problems
from devtools_mcp.jobs.output import HEAD_BYTES, TAIL_BYTES
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.store import JobStore
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.base import Writes
from devtools_mcp.sandbox.disk import Scratch
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views.keep import protected
from devtools_mcp.text import plural
from devtools_mcp.workspace import state
from devtools_mcp.workspace.hidden import matcher
from devtools_mcp.workspace.paths import display_path

ROOM = 7200  # of a run's 8,000 characters; the tool adds a few fields
_OUTPUT = 3500
_FILES_ROOM = 1200
_LINE = 2000
_NOT_INSTALLED = re.compile(
    r"GOPROXY=off|--offline|offline mode|ENOTCACHED|no such command: `|is not installed for the toolchain"
)


def check(job: RunningJob, spec: dict[str, Any]) -> dict[str, Any]:
    policy = Policy.from_json(spec["policy"])
    outcome = execute(job, spec, policy)
    places = Places(job.root, outcome.sandbox.root, spec["directory"], spec["argv"], policy.hide)
    output = _stored_output(job)
    found = read_problems((line[:_LINE] for line in output.split("\n")), places.resolve)
    notes = list(spec["notes"])
    if len(output.encode()) > HEAD_BYTES + TAIL_BYTES:
        notes.append("The middle of the output was too long to keep, so there may be more problems.")
    problems = found
    if within := spec["within"]:
        problems = [each for each in found if f"{each.file}/".startswith(f"{within}/")]
        elsewhere = plural(len(found) - len(problems), "problem")
        notes.append(f"This check takes no path, so all of it ran. Left out: {elsewhere} outside `{within}`.")
    unexplained = not outcome.passed and bool(outcome.problem or not any(each.is_error for each in found))
    recent = job.output.recent
    notes += hints.explain_failure(
        outcome.sandbox, Writes(), recent, spec["trust_command"], failed=unexplained
    )
    if not outcome.passed and _NOT_INSTALLED.search(recent):
        notes.append("Something that it needs is not installed, and checks download nothing: ask a person.")
    if outcome.writes.discarded:
        notes.append(f"A check keeps no writes: {plural(len(outcome.writes.discarded), 'file')} discarded.")
    result = common_fields(job, spec, outcome, notes)
    result["total"] = len(problems)
    if found:
        last_line = recent.strip().rpartition("\n")[2]
        result["output"] = ends_of(recent[-1200:], 1200) if unexplained else ends_of(last_line, 160)
        if not unexplained and read_problems([last_line], places.resolve):
            result["output"] = ""
    else:
        result |= _output(job, 600 if outcome.passed else _OUTPUT)
    rules = grouping.tally(problems)
    chars_left = ROOM - len(json.dumps([result, rules])) - 200
    result["problems"], cut = grouping.fit(problems, chars_left)
    if cut:
        result |= {"truncated": True, "rules": rules}
        listed = "".join(f"{each.place}: {each.message}\n" for each in problems)
        job.output.overview(f"{plural(len(problems), 'problem')}:\n{listed}\nThe output:\n")
    if result.get("truncated") and not result["next"]:
        result["next"] = f'read_job_output(job_id="{job.id}") has the rest; `search` picks a file or a rule.'
    return result


def action(job: RunningJob, spec: dict[str, Any]) -> dict[str, Any]:
    dry_runs = DryRuns(job.state, spec["name"])
    policy = Policy.from_json(spec["policy"])
    return (_apply if spec["dry_run_id"] else _dry_run)(job, spec, policy, dry_runs)


def _dry_run(job: RunningJob, spec: dict[str, Any], policy: Policy, dry_runs: DryRuns) -> dict[str, Any]:
    dry_runs.discard()  # a failed dry run voids an earlier one
    started_ns = time.time_ns()
    before = state.fingerprint(job.root, policy.hide)
    # What it builds from edits that are then discarded must not look up to date to a check or a test.
    outcome = execute(job, spec, replace(policy, cache=os.path.join(policy.cache, "dry-runs")))
    unconfined = ["The sandbox is off, so whatever the dry run wrote or sent was real."]
    result = _action_result(job, spec, outcome, "dry_run", unconfined * (policy.backend == "off"))
    written, wanted = outcome.writes.discarded, _would_keep(outcome, spec["keep"])
    result |= _files("files", sorted(wanted)) | _files("discarded", sorted(set(written) - wanted))
    result |= _output(job, min(_OUTPUT, ROOM - len(json.dumps(result))))
    if outcome.passed:
        dry_runs.save(DryRun(job.id, spec["definition"], before, started_ns, ends_of(result["output"], 1000)))
        result["next"] = spec["next"]
    elif not outcome.problem:
        result["next"] = (
            "It cannot be applied until its dry run exits with 0. A dry run has no network, ports, "
            "credentials or revealed files, and its writes are discarded, so a formatter needs no --check."
        )
    return result


def _would_keep(outcome: CommandResult, patterns: list[str]) -> set[str]:
    wanted = filter(matcher(patterns), outcome.writes.discarded)
    return {path for path in wanted if not protected(path, outcome.sandbox.scan)}


def _apply(job: RunningJob, spec: dict[str, Any], policy: Policy, dry_runs: DryRuns) -> dict[str, Any]:
    started_ns = time.time_ns()
    # Again, as the approval and the queue may have taken minutes.
    dry_runs.valid(job.root, policy.hide, spec["definition"])
    dry_runs.use_up(spec["dry_run_id"])
    clashes: list[str] = []

    def may_settle() -> bool:
        held_back = policy.keep and policy.backend != "off"
        if held_back and (edited := state.edited_since(job.root, policy.hide, started_ns, policy.keep)):
            clashes.append(edited)
        return not clashes

    with contextlib.ExitStack() as stack:
        if spec["risks"] or policy.relays:
            # Tests read and write the usual cache: no token may be left in it, and no code be taken from it.
            policy = replace(policy, cache=stack.enter_context(Scratch(policy)).path)
        outcome = execute(job, spec, policy, may_settle)
    failed = not outcome.passed
    notes = hints.explain_failure(
        outcome.sandbox, Writes(), job.output.recent, spec["trust_command"], failed=failed
    )
    notes = [note.replace("under [grants]", f"in `grants` under [{spec['table']}]") for note in notes]
    result = _action_result(job, spec, outcome, "apply", notes)
    result |= _files("files", outcome.writes.kept) | _files("discarded", outcome.writes.discarded)
    result |= _output(job, min(_OUTPUT, ROOM - len(json.dumps(result))))
    result["applied"] = result["passed"] = outcome.passed and not clashes
    if clashes:
        result["next"] += (
            f" Its writes were discarded, since `{display_path(clashes[0])}` was edited while it ran."
        )
    if not result["applied"]:
        result["next"] += " It may have had part of its effect: look before you start again with a dry run."
    result["next"] = result["next"].strip()
    return result


def _action_result(
    job: RunningJob, spec: dict[str, Any], outcome: CommandResult, stage: str, notes: list[str]
) -> dict[str, Any]:
    return {**common_fields(job, spec, outcome, notes), "stage": stage, "risks": spec["risks"]}


def _files(field: str, paths: list[str]) -> dict[str, Any]:
    chars_left, listed = _FILES_ROOM, []
    for path in map(display_path, paths):
        if (chars_left := chars_left - len(json.dumps(path)) - 2) < 0:
            break
        listed.append(path)
    return {field: listed, f"{field}_count": len(paths)}


def _output(job: RunningJob, limit: int) -> dict[str, Any]:
    whole = _stored_output(job)
    output = ends_of(whole, max(limit, 200))
    return {"output": output, "truncated": output != whole.strip()}


def _stored_output(job: RunningJob) -> str:
    """Redacted, and bounded by what a job keeps."""
    try:
        return JobStore(job.state).path(job.id, "output.log").read_bytes().decode(errors="replace")
    except OSError:
        return job.output.recent
