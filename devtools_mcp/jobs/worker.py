"""The worker process: takes one job on its input, and owns it whether or not the server lives on.

It answers on its output with one line when the job is stored, and one when it has ended.
"""

import contextlib
import math
import os
import threading
import time
from dataclasses import asdict
from typing import Any, NoReturn

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs import faults, link, queue
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import JobFields, JobRequest, StandbySpec, load_work
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.redaction import Numbering, Redactor

GRACE_SECONDS = 60  # how long work may go on after its deadline or a cancel, before it is killed


def main() -> NoReturn:
    first = _receive()
    if isinstance(first, StandbySpec):
        prepare = load_work(first)
        with prepare(first):
            link.send({"ready": True})
            _run_job(_receive())
    else:
        _run_job(first)
    os._exit(0)


def _receive() -> Any:
    message = link.receive()
    if message is None:
        raise SystemExit  # the server is gone, or no longer wants this standby
    return message


def _run_job(request: JobRequest) -> None:
    store = JobStore(request.state)
    redactor = Redactor(request.secrets).with_numbering(Numbering())
    record = Record(request.id, request.tool, redactor.redact(request.summary), created=time.time())
    timeout = request.timeout if request.spec.has_deadline else math.inf
    job = RunningJob(store, record, request.root, redactor, timeout)
    job.services_named = request.services_named
    fault = None
    try:
        store.create(record)  # its lock stays open until this process ends
        link.send({"started": True})
        fields = _work(job, store, record, request)
        record.status = fields.pop("status", "completed")
        record.result = dict(fields)
    except DevtoolsError as error:
        record.status = "failed"
        record.error = _describe(error)
    except Exception as error:
        import traceback

        fault = job.redactor.redact(traceback.format_exc())
        record.status = "failed"
        record.error = _describe(faults.explain(error, job.root, job.state, job.id))
        with contextlib.suppress(OSError):
            store.path(job.id, "fault.txt").write_text(fault, errors="replace")
    if not os.path.isdir(job.root):
        _fail_for_missing_root(record, faults.root_gone(job.root))
    job.output.flush()
    _finish(job, store, record, fault)
    job.afterwards.close()
    store.prune()


def _work(job: RunningJob, store: JobStore, record: Record, request: JobRequest) -> JobFields:
    def keep_waiting(ahead: int) -> bool:
        job.start_clock()
        job.progress(f"Queued: waiting for a running job to end, with {ahead} more ahead")
        return job.stop_reason() is None

    work = load_work(request.spec)
    with contextlib.ExitStack() as stack:
        if request.spec.takes_slot:
            slot = queue.acquire_slot(store, job.id, request.slots, keep_waiting)
            if slot is None:
                return {"status": "cancelled"}
            stack.callback(os.close, slot)
        job.start_clock()
        if job.stop_reason():
            return {"status": "cancelled"}
        ended = threading.Event()
        stack.callback(ended.set)
        threading.Thread(target=_give_up_if_stuck, args=(job, store, record, ended), daemon=True).start()
        fields: JobFields = work(job, request.spec)
        return fields


def _give_up_if_stuck(job: RunningJob, store: JobStore, record: Record, ended: threading.Event) -> None:
    while not (reason := job.stop_reason()):
        if ended.wait(1):
            return
    if ended.wait(GRACE_SECONDS):
        return
    record.status = "failed"
    record.result |= {
        "code": "stuck",
        "retryable": True,
        "next": f"The job did not stop when it should have ({reason}) and was killed. "
        "Check the state of things before you start it again.",
    }
    _finish(job, store, record, None)
    os._exit(1)  # the sandbox ends with this process


def _finish(job: RunningJob, store: JobStore, record: Record, fault: str | None) -> None:
    record.output_lost = job.output.lost
    record.result, record.error = job.redactor.redact_data([record.result, record.error])
    with contextlib.suppress(DevtoolsError):  # the server that is waiting still gets the result
        store.finish(record)
    link.send({"record": asdict(record), "fault": fault})


def _fail_for_missing_root(record: Record, gone: DevtoolsError) -> None:
    """The project folder was deleted during the job: mark it failed, unless it had applied a change."""
    if record.error:
        record.error = _describe(gone)
        return
    made_a_change = any(record.result.get(key) for key in ("applied", "deleted", "committed"))
    if not made_a_change:
        record.status = "failed"
        record.result.pop("passed", None)
        record.result |= {"code": gone.code, "retryable": False, "next": str(gone)}


def _describe(error: DevtoolsError) -> dict[str, Any]:
    fields = {"code": error.code, "message": error.message, "next": error.next, "retryable": error.retryable}
    return fields | {"lacks_package": True} if error.lacks_package else fields
