"""What a test runner provides. Each is a module named in registry.py."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process
from devtools_mcp.testing.report import Report
from devtools_mcp.toolchains.toolchain import Toolchain

# What reading an event can raise, when a test printed something that only looks like one.
BAD_JSON = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError, OverflowError)


@dataclass(frozen=True)
class Suite:
    name: str
    runner: str
    directory: str = ""  # relative to the root
    python: str = ""
    preload: list[str] = field(default_factory=list)
    argv: list[str] = field(default_factory=list)
    report: str = ""
    nested: list[str] = field(default_factory=list)  # the folders of suites inside it, in the same language
    script: str = "test"  # in package.json; empty: the runner is started directly
    skips_steps: bool = False  # it has a script, which this run was asked to leave out
    is_declared: bool = False
    # For the top of a workspace: the suites of its packages, which its own script runs.
    members: list["Suite"] = field(default_factory=list)
    has_own_tests: bool = True
    on_request: bool = False  # the project's test script leaves it out, and so does a run of everything


@dataclass(frozen=True)
class Selection:
    # Folders, files or ids (`file::rest`), relative to the root; their paths exist. Empty: all.
    ids: list[str] = field(default_factory=list)
    name: str = ""
    fail_fast: bool = False
    list_only: bool = False
    args: list[str] = field(default_factory=list)  # for the runner, as they are


class ResultParser:
    """Turns what a started runner does into a report."""

    def __init__(self, sandbox: SandboxPaths, report: Report) -> None:
        self.sandbox = sandbox
        self.report = report

    def feed(self, output: bytes) -> bytes | None:
        """Some of the command's output. May return what people should see in its place."""
        return None

    def poll(self) -> None:
        """Called many times a second while the command runs."""

    def locate_hang(self, process: Process) -> None:
        """The time is up and the command is about to be killed: find out where it is."""

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        """The command has ended. May raise DevtoolsError, as when the runner is not installed."""


class Runner(Protocol):
    def toolchain(self, root: Path, suite: Suite) -> Toolchain:
        """Raises DevtoolsError, with the install command, if something is missing."""

    def cached(self, suite: Suite) -> list[str]:
        """Project folders, such as build output, that last between runs in a private place."""

    def command(
        self, sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection
    ) -> Command:
        """What to start. The toolchain's variables and PATH are added to it."""

    def parser(
        self, sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
    ) -> ResultParser:
        """What reads that command's results into `report`."""
