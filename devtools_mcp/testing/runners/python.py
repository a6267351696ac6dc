"""What the runners for Python share: the guest's entry point, and reading its stack dumps."""

import re
import signal
import time
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.process import Process
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.events import EventResults
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.toolchains.python import install_advice
from devtools_mcp.toolchains.toolchain import Toolchain

_FRAME = re.compile(r'(?m)^  File "(.{1,1000})", line (\d{1,9}) in (.*)$')
_DUMP_SECONDS = 0.5


class PythonResults(EventResults):
    def __init__(self, sandbox: SandboxPaths, report: Report, suite: Suite, python: Toolchain) -> None:
        super().__init__(sandbox, report)
        self._suite = suite
        self._python = python

    def locate_hang(self, process: Process) -> None:
        if not hasattr(signal, "SIGURG"):
            return
        process.signal(signal.SIGURG)
        time.sleep(_DUMP_SECONDS)
        xdist_workers = [f"gw{number}" for number in range(64)]
        for name in ("main", *xdist_workers):
            if dump := self.sandbox.get(f"stack-{name}.txt", 1 << 20):
                self._note_place(dump.decode(errors="replace"), main_thread_first=True)

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        super().finish(status, recent_output)
        if self.parser.missing:
            root = Path(self.sandbox.policy.root)
            advice = install_advice(root, self._suite.directory, self._python, self._suite.runner)
            raise DevtoolsError(
                "runner_missing",
                " ".join([f"{self.parser.missing} in {self._python.description}.", *self._python.notes]),
                f"If you have install_packages, try that. A person can run {advice}, "
                "or name another interpreter as `python` under [tests] in devtools.toml.",
                lacks_package=True,
            )
        if not self.report.complete and "Fatal Python error" in recent_output:
            self._note_place(recent_output.rpartition("Fatal Python error")[2], main_thread_first=False)

    def _note_place(self, dump: str, main_thread_first: bool) -> None:
        """faulthandler lists the main thread last, and each thread's innermost frame first."""
        threads = dump.split("\n\n")
        if main_thread_first:
            threads.reverse()
        else:
            threads.sort(key=lambda text: "Current thread" not in text)
        for thread in threads:
            if place := self._place_in(thread):
                self.report.places.append(place)
                return

    def _place_in(self, thread: str) -> tuple[str, int, str] | None:
        """The innermost project line of a thread, and its stack from the outermost project frame on."""
        relative = self.sandbox.relative
        frames = _FRAME.findall(thread)
        own = [at for at, (path, _, _) in enumerate(frames) if relative(path) and "site-packages" not in path]
        if not own:
            return None
        stack = [f"{relative(path) or path}:{line} in {name}" for path, line, name in frames[: own[-1] + 1]]
        path, line, _ = frames[own[0]]
        return relative(path) or "", int(line), "\n".join(reversed(stack))
