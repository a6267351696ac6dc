"""Notices an agent that reruns the same failing thing without changing anything."""

import time
from dataclasses import dataclass, field
from typing import Any

from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.rate import MustWait
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.workspace.state import changed_since

FREE_REPEATS = 10  # plenty for a flaky test
WAIT_SECONDS = 30
_REMEMBERED = 100


@dataclass
class _Streak:
    """Runs in a row that failed in the same way."""

    outcome: object
    project: object  # trusting a grant is a change too
    since_ns: int
    count: int = 0
    last: float = 0  # when the latest ended


@dataclass
class _Memory:
    streaks: dict[object, _Streak] = field(default_factory=dict)
    unfinished: dict[str, "Repeat"] = field(default_factory=dict)  # by job id


class Repeat:
    """Follows one call. `request` is whatever makes two calls the same."""

    def __init__(self, call: Call, request: object) -> None:
        self._call = call
        self._key = (call.tool, request)
        self._streaks = call.session.memory(_Memory).streaks
        self._started_ns = time.time_ns()

    async def admit(self) -> None:
        streak = self._streaks.get(self._key)
        if streak is None or streak.count < FREE_REPEATS:
            return
        seconds_left = streak.last + WAIT_SECONDS - time.monotonic()
        if seconds_left > 0 and await self._unchanged(streak):
            message = f"This has failed the same way {streak.count} times, and the project has not changed."
            raise MustWait("repeated_failure", message, seconds_left, " After an edit it runs at once.")

    async def note(self, result: RunResult) -> None:
        """Record how the run ended, and add a note to its result if it is a repeat."""
        if result.status == "working":
            unfinished = self._call.session.memory(_Memory).unfinished
            _remember(unfinished, result.job_id, self)
        if result.status not in ("completed", "failed"):
            return
        streak = self._streaks.pop(self._key, None)
        failure = result.failure()
        if failure is None:
            return
        if streak is None or streak.outcome != failure or not await self._unchanged(streak):
            streak = _Streak(failure, self._call.project, self._started_ns)
        streak.count += 1
        streak.last = time.monotonic()
        _remember(self._streaks, self._key, streak)
        if streak.count > 1:
            same = f"The same failure {streak.count} times with no change to the project"
            result.notes.insert(0, f"{same}: do not retry until something changes.")

    async def _unchanged(self, streak: _Streak) -> bool:
        project = self._call.project
        if streak.project != project:
            return False
        files_changed = await self._call.in_thread(changed_since, str(project.root), streak.since_ns)
        return not files_changed


async def note_later(call: Call, result: JobResult) -> None:
    """For a run that outlasted the call that started it. Each is counted once."""
    unfinished = call.session.memory(_Memory).unfinished
    if isinstance(result, RunResult) and (repeat := unfinished.pop(result.job_id, None)):
        await repeat.note(result)


def _remember(memory: dict[Any, Any], key: object, value: object) -> None:
    memory[key] = value
    if len(memory) > _REMEMBERED:
        oldest = next(iter(memory))
        del memory[oldest]
