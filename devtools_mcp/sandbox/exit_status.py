"""How a sandboxed command ended."""

import enum
import signal
from dataclasses import dataclass

from devtools_mcp.sandbox.policy import Limits


class StopReason(enum.StrEnum):
    """Why we ended a command."""

    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    MEMORY = "memory"
    PROCESSES = "processes"
    DISK = "disk"
    OUTPUT = "output"
    DONE = "done"  # it had done all that we needed, and did not exit

    @property
    def is_limit(self) -> bool:
        return self in (StopReason.MEMORY, StopReason.PROCESSES, StopReason.DISK, StopReason.OUTPUT)


_CODES = {
    StopReason.TIMEOUT: "timeout",
    StopReason.CANCELLED: "cancelled",
    StopReason.MEMORY: "memory_limit",
    StopReason.PROCESSES: "processes_limit",
    StopReason.DISK: "disk_limit",
    StopReason.OUTPUT: "output_limit",
}


@dataclass(frozen=True)
class ExitStatus:
    exit_code: int | None  # negative if a signal ended it; None if we did
    stopped: StopReason | None = None

    @property
    def reached_its_end(self) -> bool:
        return self.exit_code is not None and self.exit_code >= 0

    @property
    def problem(self) -> str | None:
        """The error code for a command that did not reach its own end."""
        if self.stopped:
            return _CODES.get(self.stopped)
        return None if self.reached_its_end else "crashed"


def signal_name(exit_code: int) -> str:
    """The signal behind a negative exit code."""
    try:
        return signal.Signals(-exit_code).name
    except ValueError:
        return f"signal {-exit_code}"


def limit_reached(reason: StopReason, limits: Limits) -> str:
    setting = "processes" if reason is StopReason.PROCESSES else f"{reason}_mb"
    value = f"{setting} = {getattr(limits, setting)}"
    return f"Stopped at the {reason} limit ({value} under [limits] in the user's config.toml)"
