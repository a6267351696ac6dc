"""Stops a caller that has run away."""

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
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, tool: str, per_minute: int) -> None:
        now = time.monotonic()
        left, then = self._buckets.get(tool, (per_minute, now))
        left = min(left + (now - then) * per_minute / 60, per_minute)
        if left < 1:
            message = f"{tool} is limited to {per_minute:,} calls a minute."
            raise MustWait("rate_limited", message, (1 - left) * 60 / per_minute)
        self._buckets[tool] = (left - 1, now)
