"""The one place that starts a sandboxed command, whether it runs to its end or stays up."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from devtools_mcp.sandbox import home
from devtools_mcp.sandbox.backends.registry import import_likely, open_sandbox
from devtools_mcp.sandbox.base import Sandbox
from devtools_mcp.sandbox.caches import bytecode, cargo, go
from devtools_mcp.sandbox.environment import environment_for
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.toolchains.toolchain import Toolchain

TICK_SECONDS = 0.05
LIMIT_CHECK_SECONDS = 0.2
_RETRY_SECONDS = 0.01
_CONNECT_SECONDS = 10

T = TypeVar("T")
OnOutput = Callable[[bytes], object]
ShouldStop = Callable[[], StopReason | None]


@dataclass(frozen=True)
class Request:
    policy: Policy
    command: Callable[[SandboxPaths], Command]  # a function, since the paths differ by backend
    toolchain: Toolchain | None = None  # its folders are shown, and its variables set

    @property
    def full_policy(self) -> Policy:
        if self.toolchain is None:
            return self.policy
        return replace(self.policy, read=[*self.policy.read, *self.toolchain.read])


def never() -> None:
    """A `ShouldStop` for a command that has no deadline."""


def after(seconds: float) -> ShouldStop:
    deadline = time.monotonic() + seconds
    return lambda: StopReason.TIMEOUT if time.monotonic() > deadline else None


class Process:
    """A command and its sandbox. Leaving the `with` block ends the one and removes the other."""

    def __init__(self, sandbox: Sandbox, builds: cargo.BuildFolders | None = None) -> None:
        self.paths = sandbox.paths
        self.view = sandbox.view
        self.backend = sandbox.backend
        self.sandbox_name = sandbox.name
        self.lacks = sandbox.lacks
        self.can_prestart = sandbox.can_prestart
        self.status: ExitStatus | None = None  # once it has ended
        self._sandbox = sandbox
        self._watcher: threading.Thread | None = None
        self._stopping = False
        self._builds = builds
        self._go_since_ns: int | None = None
        self._caches_bytecode = False

    def start(self, command: Command, toolchain: Toolchain | None = None) -> None:
        command = self._with_environment(command, toolchain)
        if "PYTHONPYCACHEPREFIX" in command.env:
            bytecode.drop_stale(self.paths)
        if "GOCACHE" in command.env and not self.view.is_copy:
            self._go_since_ns = time.time_ns()
        self._sandbox.start(command)
        self._caches_bytecode = "PYTHONPYCACHEPREFIX" in command.env

    def prestart(self, command: Command, folders: list[str], toolchain: Toolchain | None = None) -> None:
        """Start it with only empty `folders` of the project. It must then wait for its input to end.

        The policy must say `prestarted`.
        """
        self._sandbox.prestart(self._with_environment(command, toolchain), folders)

    def resume(self) -> None:
        """Show a prestarted command the project. Raises Unavailable if it has to start afresh."""
        bytecode.drop_stale(self.paths)
        self._sandbox.resume()
        self._caches_bytecode = True

    def wait(self, on_output: OnOutput, should_stop: ShouldStop = never) -> ExitStatus:
        """Pass the output on until the command ends, passes a limit, or `should_stop` gives a reason."""
        sandbox = self._sandbox
        output_left = sandbox.policy.limits.output_mb << 20
        next_tick = time.monotonic() + TICK_SECONDS
        next_limit_check = next_tick + LIMIT_CHECK_SECONDS
        stopped = None
        while True:
            exit_code = sandbox.poll()
            if exit_code is not None or stopped:
                break
            if chunk := sandbox.read(TICK_SECONDS):
                on_output(chunk)
                output_left -= len(chunk)
            now = time.monotonic()
            if output_left < 0:
                stopped = StopReason.OUTPUT
            elif self._stopping:
                stopped = StopReason.DONE
            elif now >= next_tick:
                stopped = should_stop()
                next_tick = time.monotonic() + TICK_SECONDS / 2
            if not stopped and now >= next_limit_check:
                stopped = sandbox.exceeded()
                cost = time.monotonic() - now  # measuring must take at most a tenth of the time
                next_limit_check = time.monotonic() + max(LIMIT_CHECK_SECONDS, 10 * cost)
        if stopped:
            sandbox.kill()
        while chunk := sandbox.read(0):
            on_output(chunk)
        self.status = ExitStatus(None if stopped else exit_code, stopped)
        return self.status

    def watch(self, on_output: OnOutput, should_stop: ShouldStop = never) -> None:
        """`wait` in a thread, so that the limits hold while the caller talks to the command."""
        self._watcher = threading.Thread(target=self.wait, args=(on_output, should_stop), daemon=True)
        self._watcher.start()

    @property
    def is_running(self) -> bool:
        if self._watcher:
            return self._watcher.is_alive()
        return self._sandbox.poll() is None

    def wait_until(self, ready: Callable[[], T | None], seconds: float) -> T | None:
        """Ask `ready` until it gives a value. None if the watched command ends, or the time is up, first."""
        deadline = time.monotonic() + seconds
        while self.is_running and time.monotonic() < deadline:
            if (value := ready()) is not None:
                return value
            time.sleep(_RETRY_SECONDS)
        return None

    def read(self, timeout: float) -> bytes:
        """Output that `wait` has not taken. Never call it while a thread watches."""
        return self._sandbox.read(timeout)

    def ports(self) -> list[int]:
        """The TCP ports on which the command listens."""
        return sorted({listener.port for listener in self._sandbox.listeners()})

    def connect(self, port: int) -> socket.socket:
        """To one of `ports`, and to nothing else that listens in the same network. Raises OSError."""
        own = [listener for listener in self._sandbox.listeners() if listener.port == port]
        if not own:
            raise ConnectionRefusedError(f"it does not listen on port {port}")
        listener = own[0]
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(self._sandbox.new_socket(listener.family))
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect((listener.host, port))
            connection.settimeout(None)
            on_failure.pop_all()
        return connection

    def signal(self, number: int) -> None:
        self._sandbox.signal(number)

    def stop(self) -> None:
        """Returns when every process is gone."""
        self._stopping = True
        if self._watcher:
            self._sandbox.signal(9)  # SIGKILL, which Windows has no name for; it also wakes the thread
            self._watcher.join()
        self._sandbox.kill()

    def close(self) -> None:
        self.stop()
        try:
            if self._go_since_ns:
                go.drop_if_edited(self.paths.policy, self._go_since_ns)
            if self._builds:
                self._builds.release(self.view.touched())
            if self._caches_bytecode:
                bytecode.drop_rewritten(self.paths, self.view)
        finally:
            self._caches_bytecode = False
            self._builds = self._go_since_ns = None
            self._sandbox.close()

    def _with_environment(self, command: Command, toolchain: Toolchain | None) -> Command:
        env = environment_for(self.paths, command, toolchain)
        return replace(command, env=self._sandbox.adapt_environment(env))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def import_backends() -> None:
    """For a standby, so that its job need not wait for that."""
    import_likely()


def open_process(policy: Policy) -> Process:
    """A sandbox with no command yet. Setting one up is also the only way to learn which backend works."""
    with contextlib.ExitStack() as on_failure:
        builds = cargo.BuildFolders(policy) if policy.cached else None
        try:
            sandbox = open_sandbox(builds.policy if builds else policy)
        except BaseException:
            if builds:
                builds.release(())
            raise
        process = on_failure.enter_context(Process(sandbox, builds))
        home.furnish(process.paths)
        on_failure.pop_all()
    return process


def start(request: Request) -> Process:
    with contextlib.ExitStack() as on_failure:
        process = on_failure.enter_context(open_process(request.full_policy))
        process.start(request.command(process.paths), request.toolchain)
        on_failure.pop_all()
    return process


def prestart(request: Request, folders: list[str]) -> Process | None:
    """None where the backend cannot do it."""
    with contextlib.ExitStack() as on_failure:
        policy = replace(request.full_policy, prestarted=True)
        process = on_failure.enter_context(open_process(policy))
        if not process.can_prestart:
            return None
        process.prestart(request.command(process.paths), folders, request.toolchain)
        on_failure.pop_all()
    return process
