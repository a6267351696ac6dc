"""The worker process: takes one job on its input, and owns it whether or not the server lives on.

It answers on its output with one line when the job is stored, and one when it has ended.
"""

import contextlib
import json
import os
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs import faults, kinds, queue
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.redaction import Redactor, Secret

GRACE_SECONDS = 60  # past its deadline or a cancel, before work that is stuck is given up


def main() -> NoReturn:
    request = _next_request()
    if "standby" in request:
        from devtools_mcp.testing import job, standby

        with standby.ready(request["standby"]):
            job.warm_up(request["standby"])
            _send({"ready": True})
            _run_job(_next_request())
    else:
        _run_job(request)
    os._exit(0)


def _next_request() -> dict[str, Any]:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        raise SystemExit  # the server is gone, or has let this standby go
    request: dict[str, Any] = json.loads(line)
    return request


def _run_job(request: dict[str, Any]) -> None:
    store = JobStore(Path(request["state"]))
    redactor = Redactor(Secret(*pair) for pair in request["secrets"])
    record = Record(request["id"], request["tool"], redactor.redact(request["summary"]), created=time.time())
    job = RunningJob(store, record, Path(request["root"]), redactor, request["timeout"])
    fault = None
    try:
        store.create(record)  # its lock stays open until this process ends
        _send({"started": True})
        record.result = _work(job, store, record, request)
        record.status = record.result.pop("status", "completed")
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
        _fail_if_root_missing(record, faults.root_gone(job.root))
    job.output.flush()
    _finish(job, store, record, fault)
    store.prune()


def _work(job: RunningJob, store: JobStore, record: Record, request: dict[str, Any]) -> dict[str, Any]:
    def waiting(ahead: int) -> bool:
        job.start_clock()
        job.progress(f"Queued: waiting for a running job to end, with {ahead} more ahead")
        return job.stop_reason() is None

    work = kinds.load(request["kind"])
    place = queue.acquire_slot(store, job.id, request["places"], waiting)
    job.start_clock()
    if place is None or job.stop_reason():
        return {"status": "cancelled"}
    ended = threading.Event()
    threading.Thread(target=_give_up_if_stuck, args=(job, store, record, ended), daemon=True).start()
    try:
        return work(job, request["spec"])
    finally:
        ended.set()
        os.close(place)


def _give_up_if_stuck(job: RunningJob, store: JobStore, record: Record, ended: threading.Event) -> None:
    while not (reason := job.stop_reason()):
        if ended.wait(1):
            return
    if not ended.wait(GRACE_SECONDS):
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
    _send({"record": asdict(record), "fault": fault})


def _fail_if_root_missing(record: Record, gone: DevtoolsError) -> None:
    """Whatever failed or passed did so without the project's files. What was applied stays true."""
    if record.error:
        record.error = _describe(gone)
    elif not (record.result.get("applied") or record.result.get("deleted")):
        record.status = "failed"
        record.result.pop("passed", None)
        record.result |= {"code": gone.code, "retryable": False, "next": str(gone)}


def _describe(error: DevtoolsError) -> dict[str, Any]:
    return {"code": error.code, "message": error.message, "next": error.next, "retryable": error.retryable}


def _send(message: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):  # the server may be gone
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.flush()
