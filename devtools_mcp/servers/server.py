"""Keeps a server up to date: before a request, a stale launch is replaced."""

import socket
import threading
import time

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.servers import causes
from devtools_mcp.servers.launch import REOPEN_SECONDS, Launch
from devtools_mcp.servers.spec import REQUEST_SECONDS, ServerSpec

_POLL_SECONDS = 0.02


class Server:
    """Threads share it. Hold `lock` to use or replace `launch`."""

    def __init__(self, job: RunningJob, spec: ServerSpec) -> None:
        self.surroundings = spec.surroundings
        self.lock = threading.RLock()
        self.launch = Launch(job, spec, spec.surroundings, [])
        self.ports: list[int] = []  # of the last launch that listened
        self.last_used = time.monotonic()
        self._job = job
        self._spec = spec
        self._restarted = ""  # why, until a result has said so
        self._is_closed = False

    def look_for_ports(self) -> None:
        with self.lock:
            if not self._is_closed and self.launch.process.is_running:
                self.launch.look_for_ports()
                self.ports = self.launch.ports or self.ports

    def fresh(self, deadline: float) -> Launch:
        """A launch that listens, and shows the project as it is now. Raises DevtoolsError."""
        self.last_used = time.monotonic()
        with self.lock:
            if self._is_closed:
                raise causes.ended(self._job.id)
            reason = self.launch.why_stale(self.surroundings)
            if not reason and self.ports and not self.launch.ports and not self.launch.process.is_running:
                reason = "its last restart failed"
            if reason:
                self._restart(reason)
        while True:
            with self.lock:
                launch = self.launch
                if not launch.ports:
                    self.look_for_ports()
                if launch.ports:
                    return launch
                if not launch.process.is_running or launch.is_stalled():
                    raise causes.did_not_start(launch, self._spec, self._restarted)
            if time.monotonic() > deadline:
                raise causes.still_starting(self._restarted)
            time.sleep(_POLL_SECONDS)

    def connect_fresh(self, port: int) -> socket.socket:
        """For the gateway. Raises OSError."""
        try:
            launch = self.fresh(time.monotonic() + REQUEST_SECONDS)
        except DevtoolsError as error:
            raise ConnectionRefusedError(error.message) from None
        return self.connect(launch, port)

    def connect(self, launch: Launch, port: int) -> socket.socket:
        """0 is the main port. Raises OSError."""
        main = self.ports[0]
        port = port or main
        deadline = time.monotonic() + REOPEN_SECONDS
        while True:
            with self.lock:
                if not launch.process.is_running:
                    raise ConnectionRefusedError("it has ended, or is being restarted")
                try:
                    return launch.process.connect(port)
                except ConnectionRefusedError:
                    if port != main or time.monotonic() > deadline:
                        raise
            time.sleep(_POLL_SECONDS)

    def take_restart_reason(self) -> str:
        with self.lock:
            reason, self._restarted = self._restarted, ""
        return reason

    def close(self) -> None:
        with self.lock:
            self._is_closed = True
            self.launch.close()

    def _restart(self, reason: str) -> None:
        self.launch.close()
        self._restarted = reason
        self._job.output.write(f"[Restarting, as {reason}]\n".encode(errors="replace"))
        self.launch = Launch(self._job, self._spec, self.surroundings, self.ports)
