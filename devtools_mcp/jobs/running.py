"""A job as the work inside its worker sees it."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.output import OutputWriter
from devtools_mcp.jobs.spec import JobFields
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.redaction import Redactor, Secret
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason
from devtools_mcp.sandbox.process import Process, ShouldStop
from devtools_mcp.text import replace_surrogates, strip_ansi
from devtools_mcp.workspace.secret_values import secrets_of

PROGRESS_SECONDS = 0.25


class RunningJob:
    def __init__(
        self, store: JobStore, record: Record, root: Path, redactor: Redactor, timeout: float
    ) -> None:
        self.id = record.id
        self.root = root
        self.state = store.state
        self.redactor = redactor
        self.timeout = timeout
        self.hide: list[str] = []  # of the last command that was watched
        self.services_named: dict[str, Any] = {}  # as in the request
        self.output = OutputWriter(store.folder / record.id, redactor)
        self.afterwards = contextlib.ExitStack()  # slow tidying that the result need not wait for
        self._store = store
        self._record = record
        self._saved_at = 0.0
        self.start_clock()

    def start_clock(self) -> None:
        """Time spent in the queue does not count."""
        self._started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def stop_reason(self) -> StopReason | None:
        """Set once the job is cancelled or past its deadline. The work must ask often."""
        if not os.path.isdir(self.root):  # then no server could be asked to cancel it
            return StopReason.CANCELLED
        if os.path.exists(self._store.path(self.id, "cancel")):
            return StopReason.CANCELLED
        return StopReason.TIMEOUT if self.elapsed > self.timeout else None

    def add_secrets(self, secrets: Iterable[Secret]) -> None:
        if new := set(secrets) - set(self.redactor.secrets):
            knowing = Redactor([*self.redactor.secrets, *sorted(new)])
            self.redactor = knowing.with_numbering(self.redactor.numbering)
            self.output.use(self.redactor)

    def learn_secrets(self, process: Process) -> None:
        """Mask the values in the secret files that the command's view has found."""
        policy = process.paths.policy
        self.hide = policy.hide
        self.add_secrets(secrets_of(policy.root, process.view.scan.secret_files))

    def clean(self, text: str) -> str:
        """Text from project code, made fit for a result. Cut it only afterwards: a cut can split a secret."""
        return self.redactor.redact(strip_ansi(replace_surrogates(text)))

    def progress(
        self,
        message: str,
        done: float = 0,
        total: float | None = None,
        *,
        result: Callable[[], JobFields] | None = None,
        seconds_left: float | None = None,
        now: bool = False,
        settled: bool = False,
    ) -> None:
        """Record how far the work is, a few times a second unless `now`. `result` gives the result so far.

        `settled` says that this result is the answer, though the job goes on.
        """
        if not now and time.monotonic() - self._saved_at < PROGRESS_SECONDS:
            return
        progress = {"message": message, "done": done, "total": total, "seconds_left": seconds_left}
        self._record.progress = self.redactor.redact_data(progress)
        if settled:
            self._record.progress["settled"] = True
        if result is not None:
            self._record.result = self.redactor.redact_data(result())
        with contextlib.suppress(DevtoolsError):  # the disk may be full; the work goes on
            self._store.save(self._record)
        self._saved_at = time.monotonic()

    def watch(
        self,
        process: Process,
        on_output: Callable[[bytes], bytes | None] | None = None,
        should_stop: ShouldStop | None = None,
    ) -> ExitStatus:
        """Follow a started command: store its output, and end it when the job must end.

        `on_output` sees the raw output, and may return what to store in its place.
        `should_stop` replaces `stop_reason`, and should call it.
        """
        self.learn_secrets(process)

        def take(chunk: bytes) -> None:
            shown = on_output(chunk) if on_output else None
            self.output.write(chunk if shown is None else shown)

        try:
            return process.wait(take, should_stop or self.stop_reason)
        finally:
            self.output.flush()
