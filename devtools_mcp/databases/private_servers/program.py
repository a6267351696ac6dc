"""Runs a private server's programs in the sandbox. They see its own folders, and nothing of the project."""

import contextlib
import functools
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.policy import Command, Limits, Policy
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.storage import private_folder
from devtools_mcp.toolchains import macos

if TYPE_CHECKING:  # a test run's worker starts services, and cannot afford pydantic
    from devtools_mcp.settings.project import Project

T = TypeVar("T")

START_SECONDS = 90
_REFUSES_ROOT = re.compile(r'as root|"root" execution')
_STOP_SECONDS = 5


class CannotStart(DevtoolsError):
    """`remedy` is the start of a sentence, so that the caller can add a way out of its own."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__("server_unavailable", message, f"{remedy}.")
        self.remedy = remedy


@dataclass(frozen=True)
class Site:
    """What a private server needs to know of its project."""

    root: Path
    state: Path
    backend: str
    limits: Limits

    @classmethod
    def of(cls, project: "Project") -> "Site":
        most = project.user.limits
        limits = Limits(most.memory_mb, most.processes, most.disk_mb, most.output_mb)
        return cls(project.root, project.state, project.user.sandbox, limits)


@dataclass(frozen=True)
class ServerHome:
    """Two private folders, which are removed afterwards whatever happens."""

    site: Site
    folder: Path
    sockets: Path  # its path is short enough for a socket

    @property
    def data(self) -> Path:
        """The part of `folder` that sandboxed programs may write to."""
        return private_folder(self.folder / "data")

    @property
    def cluster(self) -> Path:
        """A server's own files."""
        return self.data / "cluster"


class Program:
    def __init__(self, process: Process, name: str) -> None:
        self.process = process
        self.name = name
        self._tail = b""
        process.watch(self._keep_tail)

    def succeed(self) -> None:
        self.process.wait_until(lambda: None, START_SECONDS)
        if self.process.status is None or self.process.status.exit_code != 0:
            raise self.failure()

    def when_ready(self, attempt: Callable[[], T]) -> T:
        def try_once() -> T | None:
            with contextlib.suppress(DevtoolsError, TimeoutError):
                return attempt()
            return None

        value = self.process.wait_until(try_once, START_SECONDS)
        if value is None:
            raise self.failure()
        return value

    def stop(self, signal: int) -> None:
        """Let it end by itself, so that it can free what it holds outside its folder."""
        self.process.signal(signal)
        self.process.wait_until(lambda: None, _STOP_SECONDS)

    def failure(self) -> CannotStart:
        said = " ".join(self._tail.decode(errors="replace").split())[-500:]
        status = self.process.status
        if status and status.stopped:
            said = f"it went past the limit on {status.stopped}"
        message = f"`{self.name}` did not start in the sandbox: {said or 'it gave no reason'}"
        if _REFUSES_ROOT.search(said):  # only namespaces can show it another user
            return CannotStart(message, "A person can run devtools-mcp as a user other than root")
        return CannotStart(message, "Repair that installation")

    def _keep_tail(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk)[-2000:]


@contextlib.contextmanager
def start(home: ServerHome, argv: list[str], read: list[Path], input: bytes = b"") -> Iterator[Program]:
    policy = Policy(
        root=str(private_folder(home.folder / "empty")),
        cache=str(private_folder(home.folder / "cache")),
        backend=home.site.backend,
        read=[str(path) for path in read if os.path.exists(path)],
        write=[str(home.data), str(home.sockets)],
        never_root=True,
        env={"PATH": os.pathsep.join([os.path.dirname(argv[0]), os.defpath]), "LC_ALL": "C"},
        limits=home.site.limits,
    )
    try:
        process = sandboxed.start(Request(policy, lambda paths: Command(argv, input=input)))
    except DevtoolsError as error:
        raise CannotStart(error.message, error.next.rstrip(".")) from None
    with process:
        yield Program(process, os.path.basename(argv[0]))


def run(home: ServerHome, argv: list[str], read: list[Path], input: bytes = b"") -> None:
    with start(home, argv, read, input) as program:
        program.succeed()


def installation(program: Path) -> list[Path]:
    """What a program needs beside the system's folders. Never its prefix, which may be a home folder."""
    if libraries := macos.homebrew_libraries(program):
        return libraries
    prefix = program.parent.parent
    shared: list[Path] = []
    for name in ("postgres*", "mysql*", "mariadb*", "zoneinfo"):
        shared += prefix.glob(f"share/{name}")
    if prefix.name != ".local":
        shared.append(prefix / "share")
    return [program.parent, prefix / "lib", prefix / "lib64", prefix / "scripts", *shared]


@functools.cache
def ask(program: Path, option: str) -> str:
    """What an installed program prints for an option such as `--version`. Empty if it does not run."""
    try:
        done = subprocess.run([program, option], capture_output=True, timeout=20, input=b"")
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip()
