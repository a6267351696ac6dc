"""Runs a copy's programs in the sandbox. They see the copy's own folders, and nothing of the project."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.rehearsal.copy import CopyRequest, NoRehearsal
from devtools_mcp.sandbox.backends.registry import open_sandbox
from devtools_mcp.sandbox.base import Sandbox
from devtools_mcp.sandbox.policy import Command, Limits, Policy
from devtools_mcp.sandbox.run import ExitStatus, supervise
from devtools_mcp.storage import private_folder

T = TypeVar("T")

START_SECONDS = 90
USE_SCRATCH_SERVER = "set the database's `rehearsal_url` to a scratch server, such as one in Docker."


class Program:
    """A running program, watched by a thread so that its limits hold while we wait for its answers."""

    def __init__(self, sandbox: Sandbox, name: str) -> None:
        self.sandbox = sandbox
        self.name = name
        self.ending: ExitStatus | None = None
        self._tail = b""
        self._stopping = False
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def succeed(self) -> None:
        self._watcher.join(START_SECONDS)
        if self.ending is None or self.ending.exit_code != 0:
            raise self.failure()

    def when_ready(self, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + START_SECONDS
        while self._watcher.is_alive() and time.monotonic() < deadline:
            with contextlib.suppress(DevtoolsError, TimeoutError):
                return attempt()
            time.sleep(0.01)
        raise self.failure()

    def failure(self) -> NoRehearsal:
        said = " ".join(self._tail.decode(errors="replace").split())[-500:]
        if self.ending and self.ending.stopped:
            said = f"it went past the limit on {self.ending.stopped}"
        return NoRehearsal(
            f"`{self.name}` did not start in the sandbox: {said or 'it gave no reason'}",
            f"Repair that installation, or {USE_SCRATCH_SERVER}",
        )

    def stop(self) -> None:
        self._stopping = True
        self.sandbox.signal(9)
        self._watcher.join()

    def _watch(self) -> None:
        def keep(chunk: bytes) -> None:
            self._tail = (self._tail + chunk)[-2000:]

        self.ending = supervise(self.sandbox, keep, lambda: "cancelled" if self._stopping else None)


@contextlib.contextmanager
def start(order: CopyRequest, argv: list[str], read: list[Path]) -> Iterator[Program]:
    ceilings = order.project.user.limits
    policy = Policy(
        root=str(private_folder(order.folder / "empty")),
        cache=str(private_folder(order.folder / "cache")),
        backend=order.project.user.sandbox,
        read=[str(path) for path in read if os.path.exists(path)],
        write=[str(data_folder(order)), str(order.sockets)],
        never_root=True,
        env={"PATH": os.pathsep.join([os.path.dirname(argv[0]), os.defpath]), "LC_ALL": "C"},
        limits=Limits(ceilings.memory_mb, ceilings.processes, ceilings.disk_mb, ceilings.output_mb),
    )
    with contextlib.ExitStack() as stack:
        try:
            sandbox = stack.enter_context(open_sandbox(policy))
            sandbox.start(Command(argv))
        except DevtoolsError as error:
            raise NoRehearsal(error.message, error.next) from None
        program = Program(sandbox, os.path.basename(argv[0]))
        stack.callback(program.stop)
        yield program


def run(order: CopyRequest, argv: list[str], read: list[Path]) -> None:
    with start(order, argv, read) as program:
        program.succeed()


def data_folder(order: CopyRequest) -> Path:
    return private_folder(order.folder / "data")


def installation(program: Path) -> list[Path]:
    """What a program needs beside the system's folders. Never its prefix, which may be a home folder."""
    if "Cellar" in program.parts:  # Homebrew keeps each library in a keg of its own
        brew = Path(*program.parts[: program.parts.index("Cellar")])
        return [brew / name for name in ("Cellar", "opt", "lib", "share")]
    prefix = program.parent.parent
    shared = [
        path
        for name in ("postgres*", "mysql*", "mariadb*", "zoneinfo")
        for path in prefix.glob(f"share/{name}")
    ]
    if prefix.name != ".local":
        shared.append(prefix / "share")
    return [program.parent, prefix / "lib", prefix / "lib64", prefix / "scripts", *shared]
