"""Starts workers from a server or a command, and keeps one of each kind on standby."""

import asyncio
import contextlib
import itertools
import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import devtools_mcp
from devtools_mcp.jobs.spec import JobRequest, StandbySpec

STANDBY_IDLE_SECONDS = 600

# The extra fork leaves the worker with no parent, so a host that kills the server's tree misses it.
# Imports make many objects and no garbage, so the collector is told to look less often.
_BOOT = """\
import gc, os, sys
gc.set_threshold(100_000)
if hasattr(os, "fork") and os.fork(): os._exit(0)
sys.path[:] = sys.argv[1:]
from devtools_mcp.jobs.worker import main
main()
"""


class Worker:
    def __init__(self) -> None:
        self.ready = asyncio.Event()  # a standby has been set up
        self.started = asyncio.Event()  # the job is in the store, or the worker is gone
        self.ended = asyncio.Event()
        self.record: dict[str, Any] | None = None
        self.fault: str | None = None
        self.state: dict[str, Any] = {}  # what a job that stays attached last said of itself
        self._answers: dict[int, asyncio.Future[dict[str, Any] | None]] = {}
        self._numbers = itertools.count()
        self._loop = asyncio.get_running_loop()
        self._process = _spawn()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, request: object) -> bool:
        """False if the worker is no longer there to take it."""
        assert self._process.stdin
        try:
            self._process.stdin.write(pickle.dumps(request))
            self._process.stdin.flush()
        except (OSError, ValueError):  # ValueError: it was detached
            return False
        return True

    async def ask(self, question: object) -> dict[str, Any] | None:
        """For a job that stays attached. None if it ends without an answer."""
        number = next(self._numbers)
        answer: asyncio.Future[dict[str, Any] | None] = self._loop.create_future()
        self._answers[number] = answer
        try:
            if self.ended.is_set() or not self.send((number, question)):
                return None
            return await answer
        finally:
            del self._answers[number]

    def detach(self) -> None:
        """End its input: a standby exits, and a job goes on by itself."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines, contextlib.suppress(RuntimeError):  # the loop has closed
            for line in lines:
                with contextlib.suppress(ValueError):
                    self._loop.call_soon_threadsafe(self._on_message, json.loads(line))
            # Its output has closed, so it has ended, even if it sent no record.
            self._loop.call_soon_threadsafe(self._on_message, {"record": None})
        self._process.wait()

    def _on_message(self, message: dict[str, Any]) -> None:
        self.ready.set()
        if "ready" not in message:
            self.started.set()
        if "record" in message and not self.ended.is_set():
            self.record = message["record"]
            self.fault = message.get("fault")
            self.ended.set()
        self.state = message.get("state", self.state)
        for number, answer in self._answers.items():
            if not answer.done() and (self.ended.is_set() or number == message.get("number")):
                answer.set_result(message.get("answer"))


class Workers:
    def __init__(self, keeps_standby: bool = False) -> None:
        self.keeps_standby = keeps_standby
        self._standbys: dict[type[StandbySpec], tuple[Worker, asyncio.TimerHandle]] = {}

    def start(self, request: JobRequest, standby: type[StandbySpec] | None = None) -> Worker:
        """Use the standby of that kind, or else a new worker.

        A standby checks for itself whether what it has prepared still fits the request.
        """
        worker = self._take(standby) if standby else None
        if worker is not None:
            took_it = not worker.ended.is_set() and worker.send(request)
            worker.detach()
            if took_it:
                return worker
        worker = Worker()
        worker.send(request)
        if not request.spec.stays_attached:
            worker.detach()
        return worker

    def prepare(self, spec: StandbySpec) -> None:
        """Replace the standby of this kind."""
        kind = type(spec)
        self.dismiss(kind)
        if not self.keeps_standby:
            return
        try:
            worker = Worker()
        except OSError:  # no processes or descriptors to spare: the next run starts cold
            return
        worker.send(spec)
        timer = asyncio.get_running_loop().call_later(STANDBY_IDLE_SECONDS, self.dismiss, kind)
        self._standbys[kind] = worker, timer

    def dismiss(self, kind: type[StandbySpec]) -> None:
        if worker := self._take(kind):
            worker.detach()

    def has_standby(self, kind: type[StandbySpec]) -> bool:
        return kind in self._standbys

    def _take(self, kind: type[StandbySpec]) -> Worker | None:
        if kind not in self._standbys:
            return None
        worker, timer = self._standbys.pop(kind)
        timer.cancel()
        return worker


def _spawn() -> subprocess.Popen[bytes]:
    # The worker starts without `site`, which is quicker, and is handed our import path instead.
    # The working folder is left out of that, as it may be the project.
    folder_exists = os.path.isdir(".") and os.stat(".").st_nlink > 0
    here = os.getcwd() if folder_exists else ""
    path = [entry for entry in sys.path if os.path.isabs(entry) and entry != here]
    path.append(str(Path(devtools_mcp.__file__).parent.parent))
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _BOOT, *path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        **detached,
    )
