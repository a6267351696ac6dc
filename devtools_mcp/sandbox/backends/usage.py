"""Totals for a tree of processes, which rlimits cannot give."""

import contextlib
import mmap

from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.policy import Limits

_THREADS_FIELD = 17
_RESIDENT_PAGES_FIELD = 21


def over_limit(proc: str, pids: list[str], limits: Limits) -> StopReason | None:
    """The limit, if any, that the processes `pids` under the proc folder are past."""
    resident = threads = 0
    for pid in pids:
        with contextlib.suppress(OSError, IndexError), open(f"{proc}/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # after the name, which may hold anything
            threads += int(fields[_THREADS_FIELD])
            resident += int(fields[_RESIDENT_PAGES_FIELD]) * mmap.PAGESIZE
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
    with contextlib.suppress(OSError, IndexError, ValueError), open("/proc/loadavg", "rb") as file:
        _running, total = file.read().split()[3].split(b"/")
        return int(total)
    return 0


def _fair_share(process: str) -> int:
    """Its resident bytes, with each shared page divided among the processes that share it."""
    for name, label in (("smaps_rollup", b"Pss:"), ("status", b"VmRSS:")):
        with contextlib.suppress(OSError), open(f"{process}/{name}", "rb") as file:
            for line in file:
                if line.startswith(label):
                    return int(line.split()[1]) << 10
    return 0
