"""Runs a tool's work as a job, and waits for one."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import anyio
from pydantic import ValidationError

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.pool import Worker
from devtools_mcp.jobs.spec import JobRequest, JobSpec, StandbySpec
from devtools_mcp.jobs.store import JobStore, Record, damaged
from devtools_mcp.redaction import Secret
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.job_result import JobResult, Progress

POLL_SECONDS = 0.25
START_SECONDS = 30
PIPE_SECONDS = 1

J = TypeVar("J", bound=JobResult)
log = logging.getLogger(__name__)


class JobError(DevtoolsError):
    """A job that ended in a refusal or a fault, not in a result."""

    job_id = ""


async def start_job(
    call: Call,
    spec: JobSpec,
    result: type[J],
    *,
    timeout: float,
    summary: str = "",
    secrets: Iterable[Secret] = (),
    standby: type[StandbySpec] | None = None,
    on_start: Callable[[str, Worker], None] | None = None,
) -> J:
    """Start a job, and wait for it as long as a call may. A cancelled call cancels the job."""
    store = JobStore(call.project.state)
    job_id = store.new_id()
    limits = call.project.user.limits
    request = JobRequest(
        id=job_id,
        tool=call.tool,
        summary=summary[:4096],
        spec=spec,
        root=call.project.root,
        state=store.state,
        secrets=[*call.redactor.secrets, *secrets],
        timeout=min(timeout, limits.timeout_seconds),
        slots=limits.parallel_jobs,
        services_named=call.project.services_named,
    )
    worker = call.session.workers.start(request, standby)
    if on_start:
        on_start(job_id, worker)
    try:
        await _wait_for_start(store, job_id, worker)
        record = await wait_for(call, job_id, call.seconds_left, worker)
        return result_of(record, result)
    except anyio.get_cancelled_exc_class():
        with contextlib.suppress(DevtoolsError):
            store.cancel(job_id)
        raise


def keep_standby(call: Call, spec: StandbySpec) -> None:
    """Have a worker of this kind ready for the next job, unless the user has turned that off."""
    workers = call.session.workers
    if call.project.user.standby and not workers.has_standby(type(spec)):
        workers.prepare(spec)


async def _wait_for_start(store: JobStore, job_id: str, worker: Worker) -> None:
    await _wait_at_most(START_SECONDS, worker.started)
    if worker.record is not None or store.path(job_id, "job.json").exists():
        return
    if not worker.ended.is_set():  # it is only slow, and must not start after this answer
        store.cancel(job_id)
    raise DevtoolsError("worker_died", "The job's process did not start.", "Try again.", retryable=True)


async def _wait_at_most(seconds: float, event: asyncio.Event) -> None:
    with anyio.move_on_after(seconds):
        await event.wait()


async def wait_for(
    call: Call, job_id: str, seconds: float, worker: Worker | None = None, *, to_its_end: bool = False
) -> Record:
    """The job's record once it has ended or settled, or `seconds` have passed. Sends progress meanwhile."""
    store = JobStore(call.project.state)
    deadline = time.monotonic() + seconds
    while True:
        seconds_left = max(deadline - time.monotonic(), 0)
        pause = min(POLL_SECONDS, seconds_left)
        if worker and not worker.ended.is_set():
            await _wait_at_most(pause, worker.ended)
        # Prefer the result from the worker's pipe: job.json may be missing if the disk is full.
        if worker and worker.record:
            if worker.fault:
                log.error("Fault in a worker, reference %s\n%s", job_id, worker.fault)
            return Record.from_json(worker.record)

        open_pipe = worker if worker and not worker.ended.is_set() else None
        try:
            record = store.load(job_id)
        except DevtoolsError:
            if open_pipe and time.monotonic() < deadline:
                continue
            raise
        if open_pipe and record.status == "failed":  # the real result may still be on its way
            await _wait_at_most(PIPE_SECONDS, open_pipe.ended)
            if open_pipe.record:
                continue

        if record.status != "working" or time.monotonic() >= deadline:
            return record
        if record.is_settled and not to_its_end:
            return record
        progress = _progress(record)
        await call.caller.progress(progress.done, progress.total, progress.message)
        if worker is None or worker.ended.is_set():
            await anyio.sleep(pause / 2)


def result_of(record: Record, result: type[J]) -> J:
    try:
        if record.error:
            error = JobError(**record.error)
            error.job_id = record.id
            raise error
        fields = {**record.result, "status": record.status, "job_id": record.id}
        if record.status == "working" and not record.is_settled:
            fields["progress"] = _progress(record)
            fields["poll_after_seconds"] = 1
            fields["next"] = f'Call get_job(job_id="{record.id}") to wait for it, or cancel_job to end it.'
        return result.model_validate(fields)
    except (ValidationError, TypeError) as problem:
        raise damaged(record.id, problem) from problem


def _progress(record: Record) -> Progress:
    try:
        elapsed = round(time.time() - record.created, 1)
        return Progress(**record.progress, elapsed_seconds=elapsed)
    except (ValidationError, TypeError) as problem:
        raise damaged(record.id, problem) from problem
