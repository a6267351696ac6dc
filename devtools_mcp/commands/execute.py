"""Runs one declared command in the sandbox, and says how it ended."""

import json
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.backends.registry import open_box
from devtools_mcp.sandbox.base import Box, Writes
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.run import Ending
from devtools_mcp.text import printable, scrub, shorten
from devtools_mcp.toolchains.programs import build_environment, cached_folders, find_program, in_view


@dataclass(frozen=True)
class Outcome:
    box: Box  # closed
    program: str
    ending: Ending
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
) -> Outcome:
    """Writes are kept only after the command's own end, since a killed one leaves files half written."""
    name, *arguments = spec["argv"]
    directory = spec["directory"]
    toolchain = find_program(job.root, directory, name, spec["python"])
    policy = replace(policy, read=[*policy.read, *toolchain.read], cached=cached_folders(job.root, directory))

    def tick() -> str | None:
        last_line = job.output.recent[-400:].strip().rpartition("\n")[2]
        job.progress(f"{spec['name']}: {shorten(last_line, 120) or 'running'}")
        return job.stop_reason()

    with open_box(policy) as box:
        seen = in_view(toolchain, job.root, box.root)
        env = {**build_environment(box.cache, policy.network), **seen.env}
        if paths := [each["PYTHONPATH"] for each in (policy.env, seen.env) if "PYTHONPATH" in each]:
            env["PYTHONPATH"] = os.pathsep.join(paths)
        box.start(Command([seen.program, *arguments], directory, env, seen.path))
        ending = job.watch(box, on_tick=tick)
        ended = ending.exit_code is not None and ending.exit_code >= 0
        writes = box.writes() if ended and may_settle() else Writes()
    return Outcome(box, toolchain.description, ending, writes)


def common_fields(
    job: RunningJob, spec: dict[str, Any], outcome: Outcome, notes: list[str]
) -> dict[str, Any]:
    problem = outcome.problem
    failed = problem not in (None, "cancelled")
    if outcome.box.lacks:
        notes = [*notes, f"This sandbox lacks: {'; '.join(outcome.box.lacks)}."]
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
        "sandbox": outcome.box.name,
        "notes": [shorten(job.redactor.redact(printable(scrub(note))), 400) for note in notes[:5]],
    }


def ends_of(text: str, limit: int) -> str:
    """Both ends of redacted output, within `limit` characters as JSON."""
    text = text.strip()
    room = limit
    while (size := len(json.dumps(cut := shorten(text, room)))) > limit + 2:
        room = min(room, len(text)) * limit // size
    return cut


def _why_stopped(job: RunningJob, spec: dict[str, Any], outcome: Outcome) -> str:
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
        return hints.limit_reached(problem.removesuffix("_limit"), outcome.box.policy.limits) + "."
    return ""
