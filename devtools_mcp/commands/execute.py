"""Runs one check, action or program in the sandbox, and says how it ended."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.commands.spec import Invocation, is_file_tool
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import JobFields, RunFields, set_status
from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.caches import bytecode
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason, limit_reached, signal_name
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.services import links
from devtools_mcp.text import replace_surrogates, shorten
from devtools_mcp.toolchains.programs import build_environment, cached_folders, find_program

ANSWER_CHARACTERS = 7200  # of a run's 8,000; the tool adds a few fields
OUTPUT_CHARACTERS = 3500

_SCRATCH_ONLY = "a configured database: only the scratch copy that programs and servers share was changed"


@dataclass(frozen=True)
class CommandResult:
    process: Process  # closed
    program: str
    status: ExitStatus
    recorder: Recorder

    @property
    def passed(self) -> bool:
        return self.status.exit_code == 0


def execute(
    job: RunningJob,
    invocation: Invocation,
    policy: Policy,
    *,
    so_far: Callable[[], JobFields] | None = None,
    variables: Callable[[SandboxPaths], dict[str, str]] | None = None,
    keep: list[str] | None = None,
) -> CommandResult:
    """Changes are recorded only after the command's own end, since a killed one leaves files half written."""
    request = request_for(job.root, invocation, policy, variables)
    recorder = Recorder(job, invocation.scope)

    def report_progress() -> StopReason | None:
        job.progress(f"{invocation.name}: {latest_line(job)}", result=so_far)
        return job.stop_reason()

    copies_before = {path: links.state_of(copy) for path, copy in policy.links.items()}
    with sandboxed.start(request) as process:
        status = job.watch(process, should_stop=report_progress)
        if status.reached_its_end:
            recorder.add(process.view, keep)
    for path, copy in policy.links.items():
        if links.state_of(copy) != copies_before[path]:
            recorder.changes.skipped[path] = _SCRATCH_ONLY
    if not status.reached_its_end or any(entry.path.endswith(".py") for entry in recorder.changes.entries):
        bytecode.drop_stale(process.paths, everything=True)  # it may be of edits that are never applied
    assert request.toolchain
    return CommandResult(process, request.toolchain.description, status, recorder)


def latest_line(job: RunningJob) -> str:
    """Of a command's output, for a report of progress."""
    line = job.output.recent[-400:].strip().rpartition("\n")[2]
    return shorten(line, 120) or "running"


def request_for(
    root: Path,
    invocation: Invocation,
    policy: Policy,
    variables: Callable[[SandboxPaths], dict[str, str]] | None = None,
) -> Request:
    name, *arguments = invocation.argv
    may_call = [] if is_file_tool(name) else arguments
    toolchain = find_program(root, invocation.directory, name, invocation.python, may_call)
    # With a build cache in its place, `rm -r target` or `ls target` would not be about the project's.
    cached = [] if is_file_tool(name) else cached_folders(root, invocation.directory)

    def command(paths: SandboxPaths) -> Command:
        return Command(
            links.with_links([toolchain.program, *arguments], invocation.directory, policy.links),
            invocation.directory,
            env={**invocation.env, **(variables(paths) if variables else {})},
            defaults=build_environment(paths.cache, policy.network),
            input=replace_surrogates(invocation.input).encode(),
        )

    return Request(replace(policy, cached=cached, renames_folders=True), command, toolchain)


def describe_run(
    fields: RunFields, job: RunningJob, invocation: Invocation, result: CommandResult, notes: list[str]
) -> None:
    notes = [*notes, *guarantees.notes(result.process.lacks)]
    set_status(fields, result.status.problem)
    fields["next"] = _why_stopped(job, invocation, result)
    fields["exit_code"] = result.status.exit_code
    fields["seconds"] = round(job.elapsed, 2)
    fields["root"] = str(job.root)
    fields["interpreter"] = shorten(result.program, 300)
    fields["sandbox"] = result.process.sandbox_name
    fields["notes"] = [shorten(job.clean(note), 400) for note in notes[:6]]


def add_output(fields: RunFields, job: RunningJob, limit: int) -> None:
    whole = job.output.stored()
    fields["output"] = ends_of(whole, max(limit, 200))
    fields["truncated"] = fields["output"] != whole.strip()


def ends_of(text: str, limit: int) -> str:
    """Both ends of redacted output, within `limit` characters as JSON."""
    text = text.strip()
    length = limit
    while True:
        cut = shorten(text, length)
        size = len(json.dumps(cut))
        if size <= limit + 2:  # the quotes
            return cut
        length = min(length, len(text)) * limit // size


def _why_stopped(job: RunningJob, invocation: Invocation, result: CommandResult) -> str:
    status = result.status
    if status.stopped is StopReason.TIMEOUT:
        return (
            f"It was stopped after {job.timeout:g} s. Make sure that it neither watches nor asks, "
            f"or raise `timeout_seconds` under [{invocation.table}] in devtools.toml."
        )
    if status.stopped and status.stopped.is_limit:
        return limit_reached(status.stopped, result.process.paths.policy.limits) + "."
    if status.exit_code and status.exit_code < 0:
        return f"It was ended by {signal_name(status.exit_code)}."
    return ""
