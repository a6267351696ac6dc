"""Totals for a tree of processes, which rlimits cannot give."""

import contextlib
import mmap

from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.policy import Limits


def over_limit(proc: str, pids: list[str], limits: Limits) -> StopReason | None:
    """The limit, if any, that the processes `pids` under the proc folder are past."""
    resident = threads = 0
    for pid in pids:
        with contextlib.suppress(OSError, IndexError), open(f"{proc}/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            threads += int(fields[17])
            resident += int(fields[21]) * mmap.PAGESIZE
    if threads > limits.processes:
        return StopReason.PROCESSES
    limit = limits.memory_mb << 20
    # Resident sizes count shared pages once a process, so confirm with the slower, fair measure.
    if resident > limit and sum(_fair_share(f"{proc}/{pid}") for pid in pids) > limit:
        return StopReason.MEMORY
    return None


def over_limit_by_size(resident: dict[int, int], limits: Limits) -> StopReason | None:
    """The same where there is no /proc, from each process's resident bytes."""
    if len(resident) > limits.processes:
        return StopReason.PROCESSES
    return StopReason.MEMORY if sum(resident.values()) > limits.memory_mb << 20 else None


def threads_on_machine() -> int:
    """0 where the system does not say."""
    with contextlib.suppress(OSError, IndexError), open("/proc/loadavg", "rb") as file:
        return int(file.read().split()[3].split(b"/")[1])
    return 0


def _fair_share(process: str) -> int:
    for name, label in (("smaps_rollup", b"Pss:"), ("status", b"VmRSS:")):
        with contextlib.suppress(OSError), open(f"{process}/{name}", "rb") as file:
            for line in file:
                if line.startswith(label):
                    return int(line.split()[1]) << 10
    return 0
