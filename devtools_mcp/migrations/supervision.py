"""Reports a run's progress to its job, and stops the run when the job is cancelled or out of time."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.splitter import Statement
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import set_status
from devtools_mcp.migrations.model import Failure, Watcher
from devtools_mcp.migrations.spec import FailureFields, MigrationRunFields
from devtools_mcp.text import shorten

_POLL_SECONDS = 0.1


class Supervisor(Watcher):
    def __init__(self, job: RunningJob, verb: str, names: list[str]) -> None:
        self.job = job
        self.ran: list[str] = []
        self._verb = verb
        self._names = names
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._in_statement = False

    def starting(self, migration: str) -> None:
        self.check()
        self.progress(f"{self._verb} {migration}")

    def execute(self, statement: Statement, send: Callable[[], object]) -> None:
        if self._stop.is_set():
            self.check()
        self._in_statement = True
        try:
            send()
        finally:
            with self._lock:  # so that a cancel cannot land on a commit or a history row
                self._in_statement = False

    def finished(self, migration: str) -> None:
        self.ran.append(migration)

    def progress(self, message: str, **more: Any) -> None:
        self.job.progress(message, len(self.ran), len(self._names), **more)

    def check(self) -> None:
        reason = self.job.stop_reason()
        if reason == "cancelled":
            raise SqlError("cancelled", "The job was cancelled.")
        if reason:
            raise SqlError("cancelled", f"The job ran for over {self.job.timeout:g} s.")

    @contextlib.contextmanager
    def watching(self, connection: Connection) -> Iterator[None]:
        """Meanwhile, a cancel or the deadline stops the running statement."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_POLL_SECONDS):
                if self.job.stop_reason():
                    self._stop.set()
                    with self._lock, contextlib.suppress(DevtoolsError):
                        if self._in_statement:
                            connection.cancel()

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def stopped(job: RunningJob) -> MigrationRunFields:
    """The result's fields for a job that was cancelled or ran out of time; none for any other."""
    fields: MigrationRunFields = {}
    if reason := job.stop_reason():
        set_status(fields, reason)
    return fields


def describe_failure(job: RunningJob, failure: Failure) -> FailureFields:
    def cut(text: str) -> str:
        return shorten(job.redactor.redact(text), 1500)

    detail = failure.detail
    if "syntax" in failure.message and "\u00a0" in failure.statement:
        detail += " The statement holds a no-break space, which SQL does not take for a space."
    return {
        "migration": failure.migration,
        "code": failure.code,
        "message": cut(failure.message),
        "detail": cut(detail),
        "path": failure.path,
        "line": failure.line,
        "statement": cut(failure.statement),
        "left": failure.left,
        "partial": failure.partial,
    }
