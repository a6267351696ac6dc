"""A sandbox whose command is started and ended by a launcher from launcher/: every backend but Windows."""

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from devtools_mcp.launcher import channel
from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.base import Sandbox, Unavailable, cannot_start
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.views import copy, relocated

assert sys.platform != "win32"

_BOOT = (
    "import sys; sys.path.append(sys.argv[1]);"
    " from devtools_mcp.launcher.{} import main; main(int(sys.argv[2]))"
)
_PACKAGE_PARENT = str(Path(__file__).resolve().parents[3])
_SETUP_SECONDS = 30


class OverlayRefused(Unavailable):
    pass


class LaunchedSandbox(Sandbox):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._cleanup = contextlib.ExitStack()
        self._exit_code: int | None = None
        self._started = False
        self._sending = threading.Lock()  # once the command runs, several threads may send messages
        self._unsent = b""  # output that may be the start of a path
        self._disk = disk.DiskWatch(policy)
        try:
            self._set_up()
        except BaseException:
            self._cleanup.close()
            raise

    def _set_up(self) -> None:
        """Spawn the launcher and send it its plan. Whatever must be undone goes on `_cleanup`."""
        raise NotImplementedError

    def start(self, command: Command) -> None:
        self.view.prepare()
        self._disk.restart()
        self._start(command)

    def prestart(self, command: Command, folders: list[str]) -> None:
        self._withhold_project(folders)
        waiting, gate = os.pipe()
        self._gate = self._cleanup.enter_context(open(gate, "wb"))  # noqa: SIM115
        self._start(command, [waiting])

    def resume(self) -> None:
        try:
            self._release_project()
        except OSError as error:
            raise Unavailable(error) from None
        self._disk.restart()
        self._gate.close()

    def _withhold_project(self, folders: list[str]) -> None:
        raise NotImplementedError

    def _release_project(self) -> None:
        raise NotImplementedError

    def _note_outline(self) -> None:
        """Call it after the scan, and before anything is mounted or allowed."""
        self._outline = self.view.outline() if self.policy.prestarted else None

    def _scan_again(self) -> None:
        self.view.scan_project()
        if self.view.outline() != self._outline:
            raise Unavailable("what the sandbox shows or hides has changed")

    def read(self, timeout: float) -> bytes:
        """With the project's real paths in place of a relocated copy's."""
        if not self.paths.is_relocated:
            return self._read_pipe(timeout)
        prefix = os.fsencode(self.paths.root.removesuffix(self.policy.root))
        while True:
            chunk = self._read_pipe(timeout)
            text, self._unsent = relocated.without_prefix(self._unsent + chunk, prefix)
            if not chunk and (timeout or self._exit_code is not None):  # no more is coming soon
                text, self._unsent = text + self._unsent, b""
            if text or not chunk:
                return text

    def _read_pipe(self, timeout: float) -> bytes:
        watched = [self._output]
        if self._exit_code is None:
            watched.append(self._control.fileno())  # the command's end also ends the wait
        if self._output not in _readable(watched, timeout):
            return b""
        return os.read(self._output, 1 << 20)

    def poll(self) -> int | None:
        if self._exit_code is None and _readable([self._control.fileno()], 0):
            try:
                message, _ = channel.receive(self._control)
                self._exit_code = message["exit_code"]
            except (EOFError, KeyError):
                self._exit_code = -signal.SIGKILL  # the launcher itself was killed
        return self._exit_code

    def signal(self, number: int) -> None:
        with contextlib.suppress(OSError), self._sending:
            channel.send(self._control, {"signal": int(number)})

    def kill(self) -> None:
        if self._started and self.poll() is None:
            self.signal(signal.SIGKILL)
            _readable([self._control.fileno()], 10)
            if self.poll() is None:
                self._launcher.kill()
                self._exit_code = -signal.SIGKILL

    def close(self) -> None:
        self.kill()
        self._started = False
        self._cleanup.close()
        self._disk.trim_cache()

    def _spawn(self, launcher: str, wrapper: Sequence[str] = (), python: str = sys.executable) -> None:
        self._control, theirs = socket.socketpair()
        self._cleanup.enter_context(self._control)
        self._control.settimeout(_SETUP_SECONDS)
        self._output, output = os.pipe()
        self._cleanup.callback(os.close, self._output)
        boot = ["-I", "-S", "-c", _BOOT.format(launcher), _PACKAGE_PARENT, str(theirs.fileno())]
        with theirs, open(output, "wb") as sink:
            self._launcher = subprocess.Popen(
                [*wrapper, python, *boot],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH", "LANG") if name in os.environ},
                start_new_session=True,
            )
        self._cleanup.callback(_reap_later, self._launcher)

    def _make_scratch(self) -> disk.Scratch:
        scratch = self._cleanup.enter_context(disk.Scratch(self.policy))
        self._disk.add(scratch.path)
        return scratch

    def _use_copy(self, view: copy.CopyView) -> None:
        self.view = view
        self._cleanup.callback(view.close)
        self._disk.add(view.folder)
        view.scan_project()
        self._note_outline()

    def _rlimits(self, processes: int | None) -> dict[str, int]:
        limits = self.policy.limits
        rlimits = {"RLIMIT_FSIZE": limits.disk_mb << 20, "RLIMIT_CORE": 0}
        if sys.platform == "linux":  # DATA, since AS breaks WebAssembly and the JVM
            rlimits["RLIMIT_DATA"] = limits.memory_mb << 20
        if processes:
            rlimits["RLIMIT_NPROC"] = processes
        return rlimits

    def _take_over(self, answer: dict[str, Any], descriptors: list[int]) -> list[str]:
        """A pid 1 sends folders, then a listener for each port. Relays those, and returns the folders."""
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        folder_count = len(descriptors) - len(answer["ports"])
        folders = descriptors[:folder_count]
        listeners = descriptors[folder_count:]
        for descriptor in folders:
            self._cleanup.callback(os.close, descriptor)
        relays = {each.port: each for each in self.policy.relays}
        for port, descriptor in zip(answer["ports"], listeners, strict=True):
            listener = socket.socket(fileno=descriptor)
            self._cleanup.callback(relay.stop, listener)
            relay.serve(listener, relays[port])
        return [f"/proc/self/fd/{descriptor}" for descriptor in folders]

    def _start(self, command: Command, stdin: Sequence[int] = ()) -> None:
        """`stdin` is handed over, and closed here."""
        message = {
            "argv": self._argv(command),
            "directory": self.paths.directory(command.directory),
            "env": self.view.sandbox_environment(command.env),
        }
        if command.input:
            stdin = [self._feed(command.input)]
        self._started = True
        try:
            answer, _ = self._ask(message, stdin)
        finally:
            for descriptor in stdin:
                os.close(descriptor)
        if answer["problem"]:
            raise cannot_start(command, answer["problem"])

    def _feed(self, data: bytes) -> int:
        """The reading end of a pipe that gets `data` and then ends."""
        reading, writing = os.pipe()

        def write() -> None:
            with contextlib.suppress(BrokenPipeError), open(writing, "wb") as pipe:
                pipe.write(data)

        threading.Thread(target=write, daemon=True).start()
        return reading

    def _argv(self, command: Command) -> list[str]:
        return [self.view.to_sandbox_paths(word) for word in command.argv]

    def _ask(self, message: dict[str, Any], handed: Sequence[int] = ()) -> tuple[dict[str, Any], list[int]]:
        try:
            channel.send(self._control, message, handed)
            answer, received = channel.receive(self._control)
        except (EOFError, OSError):
            said = os.read(self._output, 1 << 16) if _readable([self._output], 1) else b""
            last_line = said.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(last_line or "the launcher ended early") from None
        if "error" in answer or "exit_code" in answer:
            kind = OverlayRefused if answer.get("overlay") else Unavailable
            raise kind(answer.get("error", "the prestarted command has ended"))
        return answer, received


def _readable(descriptors: list[int], timeout: float) -> list[int]:
    # select() fails on descriptors from 1024 up, and some builds for macOS have no poll().
    selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
    with selector() as watch:
        for descriptor in descriptors:
            watch.register(descriptor, selectors.EVENT_READ)
        return [key.fd for key, _ in watch.select(timeout)]


def _reap_later(launcher: subprocess.Popen[bytes]) -> None:
    """The kernel takes tens of milliseconds to take namespaces down, and nobody need wait."""
    launcher.kill()
    threading.Thread(target=launcher.wait, daemon=True).start()
