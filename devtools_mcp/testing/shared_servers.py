"""Lets one test run at a time use a granted server. Two would create and drop the same test database."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.storage import private_folder, try_lock

_RETRY_SECONDS = 0.05


@contextlib.contextmanager
def take_turn(job: RunningJob, policy: Policy, user_state: str) -> Iterator[None]:
    """Waits until no other run holds them, or the job is cancelled. The wait is not on the job's clock."""
    # A port is the same for every project and worktree. Sorted, so that no two runs wait for each other.
    ports = sorted({relay.port for relay in policy.relays})
    locks = {f"port {port}": Path(user_state, "ports", str(port)) for port in ports}
    if policy.network:
        locks["the network"] = job.state / "network.lock"
    with contextlib.ExitStack() as held:
        for what, path in locks.items():
            private_folder(path.parent)
            while (lock := try_lock(path)) is None and not job.stop_reason():
                job.progress(f"Queued: waiting for another test run that uses {what}")
                time.sleep(_RETRY_SECONDS)
                job.start_clock()
            if lock is not None:
                held.callback(os.close, lock)
        yield
