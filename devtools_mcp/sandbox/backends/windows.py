"""Windows, by the user's own choice: no confinement, but a Job Object for the caps and the tree kill."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
from typing import IO

from devtools_mcp.sandbox import disk, guarantees
from devtools_mcp.sandbox.backends import job_object
from devtools_mcp.sandbox.base import Sandbox, Unavailable, cannot_start
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.programs import windows_program
from devtools_mcp.sandbox.views.view import DirectView

assert sys.platform == "win32"

_SUSPENDED = 0x4
_SIGKILL = 9


class WindowsSandbox(Sandbox):
    backend = "off"
    name = "off (unconfined, in a Job Object)"

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self.view = DirectView(policy)
        self.lacks = guarantees.lacks(self.backend)
        self._process: subprocess.Popen[bytes] | None = None
        self._chunks: queue.Queue[bytes] = queue.Queue(64)
        self._ended = False  # whether all the output has been read
        self._disk = disk.DiskWatch(policy)
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(disk.Scratch(policy))
            self.paths = disk.paths_in(scratch, policy, policy.root)
            self._disk.add(scratch.path)
            self._disk.add(self.paths.temp)
            try:
                self._job = job_object.Job(policy.limits)
            except OSError as error:
                raise Unavailable(f"no Job Object: {error}") from None
            stack.callback(self._job.close)
            relay.serve_on_host(stack, policy.relays)
            self._cleanup = stack.pop_all()

    def adapt_environment(self, env: dict[str, str]) -> dict[str, str]:
        homes = dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), self.paths.home)
        temps = dict.fromkeys(("TEMP", "TMP"), self.paths.temp)
        system = {"SYSTEMROOT": os.environ.get("SYSTEMROOT", r"C:\Windows")}  # sockets fail without it
        return {**system, **homes, **temps, **env}

    def start(self, command: Command) -> None:
        self.view.prepare()
        env = command.env
        directory = self.paths.directory(command.directory)
        try:
            # Suspended, so that it cannot start another process before it is in the job.
            self._process = subprocess.Popen(
                [windows_program(command, directory, env["PATH"]), *command.argv[1:]],
                cwd=directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                creationflags=_SUSPENDED | subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP,
            )
            threading.Thread(target=self._pump, args=(self._process.stdout,), daemon=True).start()
            self._job.adopt_and_resume(self._process.pid)
        except (OSError, ValueError) as error:
            if self._process:
                self._process.kill()
            raise cannot_start(command, getattr(error, "strerror", None) or str(error)) from None

    def read(self, timeout: float) -> bytes:
        if self._process is None or self._ended:
            time.sleep(min(timeout, 0.005))
            return b""
        try:
            # After the end, the last chunk may still be on its way from the pipe.
            chunk = self._chunks.get(timeout=timeout if self._process.returncode is None else 2)
        except queue.Empty:
            return b""
        self._ended = not chunk
        return chunk

    def poll(self) -> int | None:
        if self._process is None or self._process.poll() is None:
            return None
        self._job.terminate()
        return self._process.returncode

    def signal(self, number: int) -> None:
        if number == _SIGKILL:  # Windows has no others to send
            self.kill()

    def kill(self) -> None:
        self._job.terminate()
        if self._process:
            self._process.wait()

    def exceeded(self) -> StopReason | None:
        return self._job.exceeded() or self._disk.exceeded()

    def close(self) -> None:
        self.kill()
        while self.read(0):  # lets the pump end
            pass
        self._cleanup.close()
        self._disk.trim_cache()

    def _pump(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while chunk := pipe.read(1 << 16):
                self._chunks.put(chunk)
        self._chunks.put(b"")
