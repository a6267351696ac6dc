"""Runs one declared command in the sandbox, and says how it ended."""

import json
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.backends.registry import open_sandbox
from devtools_mcp.sandbox.base import Sandbox, Writes
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.run import ExitStatus
from devtools_mcp.text import replace_surrogates, shorten, strip_ansi
from devtools_mcp.toolchains.programs import build_environment, cached_folders, find_program, in_view


@dataclass(frozen=True)
class CommandResult:
    sandbox: Sandbox  # closed
    program: str
    ending: ExitStatus
    writes: Writes

    @property
    def passed(self) -> bool:
        return self.ending.exit_code == 0

    @property
    def problem(self) -> str | None:
        """Why the command did not reach its own end."""
        stopped = self.ending.stopped
        if stopped:
            return stopped if stopped in ("timeout", "cancelled") else f"{stopped}_limit"
        return "crashed" if (self.ending.exit_code or 0) < 0 else None


def execute(
    job: RunningJob, spec: dict[str, Any], policy: Policy, may_settle: Callable[[], bool] = lambda: True
) -> CommandResult:
    """Writes are kept only after the command's own end, since a killed one leaves files half written."""
    name, *arguments = spec["argv"]
    directory = spec["directory"]
    toolchain = find_program(job.root, directory, name, spec["python"])
    policy = replace(policy, read=[*policy.read, *toolchain.read], cached=cached_folders(job.root, directory))

    def tick() -> str | None:
        last_line = job.output.recent[-400:].strip().rpartition("\n")[2]
        job.progress(f"{spec['name']}: {shorten(last_line, 120) or 'running'}")
        return job.stop_reason()

    with open_sandbox(policy) as sandbox:
        seen = in_view(toolchain, job.root, sandbox.root)
        env = {**build_environment(sandbox.cache, policy.network), **seen.env}
        if paths := [each["PYTHONPATH"] for each in (policy.env, seen.env) if "PYTHONPATH" in each]:
            env["PYTHONPATH"] = os.pathsep.join(paths)
        sandbox.start(Command([seen.program, *arguments], directory, env, seen.path))
        ending = job.watch(sandbox, on_tick=tick)
        ended = ending.exit_code is not None and ending.exit_code >= 0
        writes = sandbox.writes() if ended and may_settle() else Writes()
    return CommandResult(sandbox, toolchain.description, ending, writes)


def common_fields(
    job: RunningJob, spec: dict[str, Any], outcome: CommandResult, notes: list[str]
) -> dict[str, Any]:
    problem = outcome.problem
    failed = problem not in (None, "cancelled")
    if outcome.sandbox.lacks:
        notes = [*notes, f"This sandbox lacks: {'; '.join(outcome.sandbox.lacks)}."]
    return {
        "name": spec["name"],
        "status": "failed" if failed else "cancelled" if problem else "completed",
        "code": problem if failed else None,
        "retryable": False if failed else None,
        "next": _why_stopped(job, spec, outcome),
        "passed": outcome.passed,
        "exit_code": outcome.ending.exit_code,
        "seconds": round(job.elapsed, 2),
        "root": str(job.root),
        "interpreter": shorten(outcome.program, 300),
        "sandbox": outcome.sandbox.name,
        "notes": [
            shorten(job.redactor.redact(strip_ansi(replace_surrogates(note))), 400) for note in notes[:5]
        ],
    }


def ends_of(text: str, limit: int) -> str:
    """Both ends of redacted output, within `limit` characters as JSON."""
    text = text.strip()
    chars_left = limit
    while (size := len(json.dumps(cut := shorten(text, chars_left)))) > limit + 2:
        chars_left = min(chars_left, len(text)) * limit // size
    return cut


def _why_stopped(job: RunningJob, spec: dict[str, Any], outcome: CommandResult) -> str:
    problem = outcome.problem
    if problem == "timeout":
        return (
            f"It was stopped after {job.timeout:g} s. Make sure that it neither watches nor asks, "
            f"or raise `timeout_seconds` under [{spec['table']}] in devtools.toml."
        )
    if problem == "crashed":
        number = -(outcome.ending.exit_code or 0)
        names = {each.value: each.name for each in signal.Signals}
        return f"It was ended by {names.get(number, f'signal {number}')}."
    if problem and problem != "cancelled":
        return hints.limit_reached(problem.removesuffix("_limit"), outcome.sandbox.policy.limits) + "."
    return ""
