"""Limits how often each tool is called, to stop an agent that is stuck in a loop."""

import math
import time

from devtools_mcp.errors import DevtoolsError


class MustWait(DevtoolsError):
    def __init__(self, code: str, message: str, seconds: float, advice: str = "") -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(
            code, message, f"Wait {self.seconds} s before calling it again.{advice}", retryable=True
        )


class Rates:
    """One bucket a tool. It holds a minute's calls and refills evenly."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}  # tool -> the calls left, and when that was

    def spend(self, tool: str, per_minute: int) -> None:
        now = time.monotonic()
        left, last_call = self._buckets.get(tool, (per_minute, now))
        refill = (now - last_call) * per_minute / 60
        left = min(left + refill, per_minute)
        if left < 1:
            message = f"{tool} is limited to {per_minute:,} calls a minute."
            seconds_until_one = (1 - left) * 60 / per_minute
            raise MustWait("rate_limited", message, seconds_until_one)
        self._buckets[tool] = (left - 1, now)
