"""The process that starts a sandbox's command, stays beside it, and leaves nothing running.

The worker sends a plan, then the command, then signals. When it dies its end of the control
socket closes, which ends the command too. Each backend's launcher adds its own confinement.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import resource
import select
import sys
import warnings  # noqa: F401 (os.execvpe imports it, and by then its file may be out of reach)

from devtools_mcp.launcher import channel

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

_EXIT_NOT_STARTED = 127


class OverlayRefused(OSError):
    """The project cannot be the lower layer of an overlay; a copy can still work."""


def run(descriptor: int, work: Callable[[_socket.socket, dict[str, Any]], None]) -> NoReturn:
    """Get the plan, do `work` with it, and exit. An error goes to the worker, never into the output."""
    control = _socket.socket(fileno=descriptor)
    os.set_inheritable(descriptor, False)
    try:
        plan, _ = channel.receive(control)
        work(control, plan)
    except (EOFError, BrokenPipeError):
        pass  # the worker is gone
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        reason = f"{error.strerror or error}{where}"
        channel.send(control, {"error": reason, "overlay": isinstance(error, OverlayRefused)})
    os._exit(0)


class Supervisor:
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        self.control = control
        self.plan = plan
        self.command = 0  # its pid, once it has started

    def confine(self) -> None:
        """Runs in the command's process, just before its program."""

    def start_broker(self) -> None:
        """Runs in the launcher meanwhile, since the call that starts the program may need an answer."""

    def signal_all(self, number: int) -> bool:
        """Signal every process of the command; False if there is none."""
        raise NotImplementedError

    def handle(self, message: dict[str, Any], descriptors: list[int]) -> None:
        if "signal" in message:
            self.signal_all(message["signal"])
        else:
            problem = self._start(message, descriptors)
            channel.send(self.control, {"problem": problem})

    def serve(self) -> None:
        """Handle the worker's messages until the command ends, then report its exit code."""
        # Python writes to this pipe on SIGCHLD, so that one select() can wait for children and messages.
        child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # a pid 1 gets only the signals that it handles
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        status = None
        try:
            while status is None:
                ready, _, _ = select.select([child_ended, self.control.fileno()], [], [])
                if child_ended in ready:
                    os.read(child_ended, 4096)
                    status = self._reap()
                else:
                    message, descriptors = channel.receive(self.control)
                    self.handle(message, descriptors)
        finally:
            self.end_all()
        channel.send(self.control, {"exit_code": os.waitstatus_to_exitcode(status)})

    def end_all(self) -> None:
        while self.signal_all(_signal.SIGKILL):  # again and again, since one may have forked meanwhile
            try:
                os.wait()
                while os.waitpid(-1, os.WNOHANG)[0]:  # collect the others that have ended
                    pass
            except ChildProcessError:
                return

    def _start(self, command: dict[str, Any], stdin: list[int]) -> str:
        """Start the command. Returns why it did not start, or an empty string."""
        # A successful exec closes this pipe with nothing in it.
        read_end, write_end = os.pipe()
        self.command = os.fork()
        if self.command == 0:
            try:
                for descriptor in stdin:
                    os.dup2(descriptor, 0)
                    os.close(descriptor)
                self._prepare_child()
                self.confine()
                os.chdir(command["directory"])
                os.execvpe(command["argv"][0], command["argv"], command["env"])
            except Exception as error:
                reason = getattr(error, "strerror", None) or error
                os.write(write_end, str(reason).encode())
            finally:
                os._exit(_EXIT_NOT_STARTED)
        for descriptor in (write_end, *stdin):
            os.close(descriptor)
        self.start_broker()
        with open(read_end, "rb") as file:
            return file.read().decode()

    def _prepare_child(self) -> None:
        os.setsid()
        # Undo Python's signal settings and ours. An ignored signal would stay ignored after exec.
        _signal.set_wakeup_fd(-1)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGCHLD):
            _signal.signal(number, _signal.SIG_DFL)
        for name, value in self.plan["rlimits"].items():
            limit = getattr(resource, name)
            _, hard = resource.getrlimit(limit)
            if hard != resource.RLIM_INFINITY:
                value = min(value, hard)
            resource.setrlimit(limit, (value, value))

    def _reap(self) -> int | None:
        """Collect ended processes; the command's status if it is among them."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return None
            if pid == 0:  # no other has ended
                return None
            if pid == self.command:
                return status
