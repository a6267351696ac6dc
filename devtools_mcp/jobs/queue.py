"""Lets a few jobs of one project run at a time, in order of arrival, across all servers."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.store import JOB_ID, JobStore
from devtools_mcp.storage import private_folder, try_lock

MAX_WAITING = 50
_PAUSE_SECONDS_A_JOB = 0.02  # jobs further back look less often
_MAX_PAUSE_SECONDS = 0.25


def acquire_slot(store: JobStore, job_id: str, slots: int, waiting: Callable[[int], bool]) -> int | None:
    """A lock to hold while the job runs. `waiting(jobs ahead)` returns False to give up."""
    folder = private_folder(store.state / "queue")
    ticket = folder / job_id
    ticket.touch()
    try:
        while True:
            ahead = _count_ahead(store, folder, job_id)
            if ahead >= MAX_WAITING:
                raise DevtoolsError(
                    "queue_full",
                    f"{MAX_WAITING} jobs are already waiting to run.",
                    "Wait for them with get_job, or end some with cancel_job.",
                    retryable=True,
                )
            if ahead == 0:
                lock = _free_slot(folder, slots)
                if lock is not None:
                    return lock
            if not waiting(ahead):
                return None
            pause = _PAUSE_SECONDS_A_JOB * (ahead + 1)
            time.sleep(min(pause, _MAX_PAUSE_SECONDS))
    finally:
        ticket.unlink(missing_ok=True)


def _count_ahead(store: JobStore, folder: Path, job_id: str) -> int:
    """Ids sort by time. The tickets of dead workers are removed on the way."""
    ahead = 0
    for other in os.listdir(folder):
        if not JOB_ID.fullmatch(other) or other >= job_id:
            continue
        if store.is_alive(other):
            ahead += 1
        else:
            (folder / other).unlink(missing_ok=True)
    return ahead


def _free_slot(folder: Path, slots: int) -> int | None:
    for number in range(slots):
        # The name is shared with the workers of earlier releases, which may run at the same time.
        lock = try_lock(folder / f"place{number}")
        if lock is not None:
            return lock
    return None
