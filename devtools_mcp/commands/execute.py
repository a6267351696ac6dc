"""Runs one declared command in the sandbox, and says how it ended."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from devtools_mcp.commands.spec import CommandFields, DeclaredCommand
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import RunFields, set_status
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason, limit_reached, signal_name
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.sandbox.views.keep import Writes, copy_back
from devtools_mcp.text import shorten
from devtools_mcp.toolchains.programs import build_environment, cached_folders, find_program

ANSWER_CHARACTERS = 7200  # of a run's 8,000; the tool adds a few fields
OUTPUT_CHARACTERS = 3500


@dataclass(frozen=True)
class CommandResult:
    process: Process  # closed
    program: str
    status: ExitStatus
    writes: Writes

    @property
    def passed(self) -> bool:
        return self.status.exit_code == 0


def execute(
    job: RunningJob, declared: DeclaredCommand, policy: Policy, may_keep: Callable[[], bool] = lambda: True
) -> CommandResult:
    """Writes are kept only after the command's own end, since a killed one leaves files half written."""
    name, *arguments = declared.argv
    toolchain = find_program(job.root, declared.directory, name, declared.python)
    policy = replace(policy, cached=cached_folders(job.root, declared.directory))

    def command(paths: SandboxPaths) -> Command:
        defaults = build_environment(paths.cache, policy.network)
        return Command([toolchain.program, *arguments], declared.directory, defaults=defaults)

    def report_progress() -> StopReason | None:
        last_line = job.output.recent[-400:].strip().rpartition("\n")[2]
        job.progress(f"{declared.name}: {shorten(last_line, 120) or 'running'}")
        return job.stop_reason()

    with sandboxed.start(Request(policy, command, toolchain)) as process:
        status = job.watch(process, should_stop=report_progress)
        writes = copy_back(process.view) if status.reached_its_end and may_keep() else Writes()
    return CommandResult(process, toolchain.description, status, writes)


def describe_run(
    fields: CommandFields, job: RunningJob, declared: DeclaredCommand, result: CommandResult, notes: list[str]
) -> None:
    if result.process.lacks:
        notes = [*notes, f"This sandbox lacks: {'; '.join(result.process.lacks)}."]
    set_status(fields, result.status.problem)
    fields["name"] = declared.name
    fields["next"] = _why_stopped(job, declared, result)
    fields["passed"] = result.passed
    fields["exit_code"] = result.status.exit_code
    fields["seconds"] = round(job.elapsed, 2)
    fields["root"] = str(job.root)
    fields["interpreter"] = shorten(result.program, 300)
    fields["sandbox"] = result.process.sandbox_name
    fields["notes"] = [shorten(job.clean(note), 400) for note in notes[:5]]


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


def _why_stopped(job: RunningJob, declared: DeclaredCommand, result: CommandResult) -> str:
    status = result.status
    if status.stopped is StopReason.TIMEOUT:
        return (
            f"It was stopped after {job.timeout:g} s. Make sure that it neither watches nor asks, "
            f"or raise `timeout_seconds` under [{declared.table}] in devtools.toml."
        )
    if status.stopped and status.stopped.is_limit:
        return limit_reached(status.stopped, result.process.paths.policy.limits) + "."
    if status.exit_code and status.exit_code < 0:
        return f"It was ended by {signal_name(status.exit_code)}."
    return ""
