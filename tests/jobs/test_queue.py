import os

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs import queue
from devtools_mcp.jobs.store import JobStore, Record
from tests.support import write


def test_a_full_queue_refuses_until_a_waiting_job_dies(tmp_path):
    store = JobStore(tmp_path)
    *earlier, last = sorted(store.new_id() for _ in range(queue.MAX_WAITING + 1))
    locks = [store.create(Record(job_id, "run_tests")) for job_id in earlier]
    write(tmp_path / "queue", dict.fromkeys(earlier, ""))
    ahead = []
    with pytest.raises(DevtoolsError) as refusal:
        queue.acquire_slot(store, last, 1, ahead.append)
    os.close(locks.pop())
    assert queue.acquire_slot(store, last, 1, ahead.append) is None
    for lock in locks:
        os.close(lock)
    assert refusal.value.code == "queue_full" and ahead == [queue.MAX_WAITING - 1]
