"""Watches a started command until it ends or must be ended."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from devtools_mcp.sandbox.base import Sandbox

TICK_SECONDS = 0.05
LIMIT_CHECK_SECONDS = 0.2


@dataclass(frozen=True)
class ExitStatus:
    exit_code: int | None  # None when we ended it
    stopped: str | None  # why we did: "memory", "processes", "disk", "output" or what `on_tick` said


def supervise(
    sandbox: Sandbox, on_output: Callable[[bytes], None], on_tick: Callable[[], str | None]
) -> ExitStatus:
    """Pass the output on until the end. `on_tick` ends the command by returning a reason."""
    room = sandbox.policy.limits.output_mb << 20
    next_tick = time.monotonic() + TICK_SECONDS
    next_check = next_tick + LIMIT_CHECK_SECONDS
    stopped = None
    while (exit_code := sandbox.poll()) is None and not stopped:
        if chunk := sandbox.read(TICK_SECONDS):
            on_output(chunk)
            room -= len(chunk)
        now = time.monotonic()
        if room < 0:
            stopped = "output"
        elif now >= next_tick:
            stopped = on_tick()
            next_tick = time.monotonic() + TICK_SECONDS / 2
        if not stopped and now >= next_check:
            stopped = sandbox.exceeded()
            next_check = time.monotonic() + max(LIMIT_CHECK_SECONDS, 10 * (time.monotonic() - now))
    if stopped:
        sandbox.kill()
    while chunk := sandbox.read(0):
        on_output(chunk)
    return ExitStatus(None if stopped else exit_code, stopped)
