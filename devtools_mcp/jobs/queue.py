"""Lets a few jobs of one project run at a time, in order of arrival, across all servers."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.store import JOB_ID, JobStore
from devtools_mcp.storage import private_folder, try_lock

MAX_WAITING = 50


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
            if not ahead and (lock := _free_slot(folder, slots)) is not None:
                return lock
            if not waiting(ahead):
                return None
            time.sleep(min(0.02 * (ahead + 1), 0.25))
    finally:
        ticket.unlink(missing_ok=True)


def _count_ahead(store: JobStore, folder: Path, job_id: str) -> int:
    """Ids sort by time. The tickets of dead workers are removed on the way."""
    ahead = 0
    for other in filter(JOB_ID.fullmatch, os.listdir(folder)):
        if other >= job_id:
            continue
        if store.is_alive(other):
            ahead += 1
        else:
            (folder / other).unlink(missing_ok=True)
    return ahead


def _free_slot(folder: Path, slots: int) -> int | None:
    for number in range(slots):
        # The name is shared with the workers of earlier releases, which may run at the same time.
        if (lock := try_lock(folder / f"place{number}")) is not None:
            return lock
    return None
