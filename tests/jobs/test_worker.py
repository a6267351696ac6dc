import pickle
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

from devtools_mcp.jobs import queue
from devtools_mcp.jobs.spec import JobRequest, JobSpec
from devtools_mcp.jobs.store import JobStore
from tests.support import CHECKOUT

IMPATIENT_WORKER = """
from devtools_mcp.jobs import worker
worker.GRACE_SECONDS = 0.1
worker.main()
"""


@dataclass(frozen=True)
class NeverLooksUp(JobSpec):
    work = "tests.jobs.test_worker:never_look_up"


@dataclass(frozen=True)
class Service(JobSpec):
    work = "tests.jobs.test_worker:outlast_the_timeout"
    takes_slot = False
    has_deadline = False


def never_look_up(job, spec):
    threading.Event().wait()


def outlast_the_timeout(job, spec):
    time.sleep(0.05)
    return {"next": str(job.stop_reason())}


def run(store, root, spec, timeout):
    request = JobRequest(store.new_id(), "run_tests", "", spec, root, store.state, [], timeout, slots=1)
    argv = [sys.executable, "-c", IMPATIENT_WORKER]
    subprocess.run(argv, input=pickle.dumps(request), cwd=CHECKOUT, timeout=60)
    return store.load(request.id)


def test_work_that_ignores_its_deadline_is_given_up(root, tmp_path):
    record = run(JobStore(tmp_path / "state"), root, NeverLooksUp(), timeout=0.5)
    assert (record.status, record.result["code"]) == ("failed", "stuck")


def test_a_kind_can_do_without_a_slot_and_a_deadline(root, tmp_path):
    store = JobStore(tmp_path / "state")
    assert queue.acquire_slot(store, store.new_id(), 1, lambda ahead: False) is not None
    record = run(store, root, Service(), timeout=0.01)
    assert (record.status, record.result["next"]) == ("completed", "None")
