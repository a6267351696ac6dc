"""Turns the events of `go test -json` into a report."""

import os
import re
import signal
import textwrap
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.guest.selection import Wanted
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.process import Process
from devtools_mcp.testing.report import MAX_RUNNING, Failure, Report
from devtools_mcp.testing.runners.go.sources import Module
from devtools_mcp.testing.runners.lines import LineResults, ends_of
from devtools_mcp.testing.runners.places import project_file
from devtools_mcp.testing.runners.runner import Selection

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: )|(?:PASS|FAIL|exit status \d+)$|(?:FAIL|ok  )\t")
_VERDICT = re.compile(r"--- (?:PASS|FAIL|SKIP): \S+ \([\d.]+s\)$")
_LOGGED = re.compile(r"(?m)^ +(\S[^\n:]{0,1000}\.go):(\d{1,9}): ?(.*(?:\n {8}.*)*)")
_CRASH = re.compile(r"(?m)^(?:panic: |fatal error: |WARNING: DATA RACE).*")
_FRAME = re.compile(r"(?m)^(.*)\n\s+(\S.{0,1000}\.go):(\d{1,9})(?: .*)?$")
_COMPILER = re.compile(r"(?:vet: )?(\S[^:]{0,1000}\.(?:go|mod)):(\d{1,9})(?::\d+)?: (.*)")
_NOT_DOWNLOADED = re.compile(
    r".*(?:module lookup disabled by GOPROXY=off|missing go\.sum entry|updates to go\.mod needed).*"
)
_KEPT_LINES = 2000
_DUMP_SECONDS = 1.0

_Frame = tuple[str, int, str]  # file, line, function


@dataclass
class _Package:
    folder: str
    printed: dict[str, deque[str]] = field(default_factory=dict)  # by open test; "" is outside any
    seen: set[str] = field(default_factory=set)  # top-level tests
    judged: set[str] = field(default_factory=set)  # open tests whose `--- PASS` or the like was printed
    silent: list[str] = field(default_factory=list)  # failed with no message, so far
    blamed: str = ""  # the last test that was given a cause
    crashed: bool = False


class GoResults(LineResults):
    def __init__(self, sandbox: SandboxPaths, report: Report, module: Module, selection: Selection) -> None:
        super().__init__(sandbox, report)
        self._module = module
        self._selection = selection
        self._wanted = Wanted(selection.ids, selection.name)
        self._packages: dict[str, _Package] = {}
        self._dropped = 0  # tests that never started, because their package crashed
        self._not_downloaded = ""
        self._dump: list[str] | None = None

    def on_event(self, event: dict[str, Any]) -> str:
        action, text = event["Action"], str(event.get("Output", ""))
        if self._dump is not None:
            if len(self._dump) < 100_000:
                self._dump.append(text)
        elif action == "build-output":
            self.on_line(text.rstrip("\n"))
        elif "Package" in event:
            path = event["Package"]
            if path not in self._packages:
                self._packages[path] = _Package(self._module.folder_of(path))
            name = str(event.get("Test", ""))[:3000]
            self._apply(self._packages[path], action, name, text)
        return "" if text.startswith("=== ") else text

    def on_line(self, line: str) -> None:
        """What the compiler and go itself say."""
        if line == "no packages to test":
            self.report.empty_code = 1
        elif found := _NOT_DOWNLOADED.match(line[:2000]):
            self._not_downloaded = self._not_downloaded or found[0].strip()
        elif found := _COMPILER.match(line):
            self._compile_error(found[1], int(found[2]), found[3], line)

    def _compile_error(self, path: str, line: int, message: str, printed: str) -> None:
        file = project_file(self.sandbox, path, self._module.directory)
        # A package is compiled twice: with its tests and without.
        if not file or ("build", file, line) in self.report.causes:
            return
        test = os.path.dirname(file) or file
        if test not in self.report.failing:
            self.report.count("error")
        self.report.fail(Failure(test, message, "build", file, line, detail=printed))

    def locate_hang(self, process: Process) -> None:
        """Go answers SIGQUIT with the stack of every goroutine."""
        if not hasattr(signal, "SIGQUIT") or not self.report.running:
            return
        self._dump = []
        process.signal(signal.SIGQUIT)
        deadline = time.monotonic() + _DUMP_SECONDS
        while time.monotonic() < deadline:
            if chunk := process.read(0.1):
                self.feed(chunk)
            elif not process.is_running:
                break
        goroutines = "".join(self._dump).split("\n\n")
        stacks = [self._frames(goroutine) for goroutine in goroutines]
        for test in list(self.report.running)[:8]:
            self._note_place(test.partition("::")[2], stacks)

    def _note_place(self, name: str, stacks: list[list[_Frame]]) -> None:
        function = name.partition("/")[0]
        its_call = re.compile(rf"\.{re.escape(function)}\b")
        own = [frames for frames in stacks if any(its_call.search(call) for _, _, call in frames)]
        if not own:
            return
        frames = own[-1]  # a parent waits in t.Run, and its subtests' goroutines are younger
        stack = [f"{file}:{line} in {call}" for file, line, call in reversed(frames)]
        file, line, _ = frames[0]
        self.report.places.append((file, line, "\n".join([f"Stopped in {name}", *stack])))

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        super().finish(status, recent_output)
        if self._not_downloaded:
            folder = os.path.normpath(os.path.join(self.sandbox.policy.root, self._module.directory))
            command = "download" if "GOPROXY" in self._not_downloaded else "tidy"
            raise DevtoolsError(
                "dependencies_missing",
                f"Go lacks a module, and tests may not download one: {self._not_downloaded[:300]}",
                f"A person can run `go mod {command}` in {folder}.",
            )
        if self._dropped:
            self.report.selected = self.report.finished + self._dropped
        if self._selection.ids or self._selection.name:
            self.report.suggest(self._selection.ids, self._selection.name, self._all_tests())

    def _all_tests(self) -> Iterator[str]:
        for package in self._packages.values():
            for name, file in self._module.tests_in(package.folder).items():
                yield f"{file}::{name}"

    def _on_output(self, package: _Package, name: str, text: str) -> None:
        if self._selection.list_only and re.fullmatch(r"(?:Test|Example|Fuzz)\w*\n", text):
            test = self._module.id_of(package.folder, text.strip())
            if test in self._wanted:
                self.report.add_listed(test)
        elif name in package.printed and _VERDICT.search(text):
            package.judged.add(name)
        elif not _FRAMING.match(text):
            outside_any_test = package.printed.setdefault("", deque(maxlen=_KEPT_LINES))
            package.printed.get(name, outside_any_test).append(text)

    def _apply(self, package: _Package, action: str, name: str, text: str) -> None:
        report = self.report
        if action == "output":
            self._on_output(package, name, text)
            return
        # If a test exits, Go hands it the verdict of the package: for exit code 0, a pass.
        if action in _OUTCOMES and name not in package.judged:
            self._end_package(package, failed=action == "fail")
            return
        if not name:
            return
        test = self._module.id_of(package.folder, name)
        if action in ("run", "cont"):
            package.seen.add(name.partition("/")[0])
            if len(package.printed) < 100 * MAX_RUNNING:
                package.printed.setdefault(name, deque(maxlen=_KEPT_LINES))
            report.running.pop(self._parent(package, name), None)  # a parent only waits
            report.start(test)
        elif action == "pause":
            report.running.pop(test, None)
        elif action in _OUTCOMES:
            package.judged.remove(name)
            printed = "".join(package.printed.pop(name, ()))
            if action == "fail":
                self._fail(package, name, printed)
            report.finish(test, _OUTCOMES[action])
            parent = self._parent(package, name)
            if parent and not any(each.startswith(f"{parent}/") for each in report.running):
                report.start(parent)

    def _parent(self, package: _Package, name: str) -> str:
        """The id of a subtest's parent, or "". A subtest's own name can hold a slash too."""
        while "/" in name:
            name = name.rpartition("/")[0]
            if name and name in package.printed:
                return self._module.id_of(package.folder, name)
        return ""

    def _fail(self, package: _Package, name: str, printed: str) -> None:
        """A parent fails with its subtest, and is handed that subtest's panic."""
        inner = [each for each in package.silent if each.startswith(f"{name}/")]
        if _CRASH.search(printed) and inner:
            name = inner[-1]
            package.silent.remove(name)
        elif not printed.strip():
            if not inner and not package.blamed.startswith(f"{name}/"):
                package.silent.append(name)
            return
        package.blamed = name
        self.report.fail(self._failure(package, self._module.id_of(package.folder, name), printed))

    def _end_package(self, package: _Package, failed: bool) -> None:
        report = self.report
        outside = "".join(package.printed.pop("", ()))  # printed outside any test
        # A crash or an exit leaves tests with no verdict.
        for name in sorted(package.printed, reverse=True):
            printed = "".join(package.printed.pop(name)) + outside
            if not package.blamed.startswith(f"{name}/"):
                self._fail(package, name, printed if printed.strip() else "The test process exited.")
            report.finish(self._module.id_of(package.folder, name), "failed")
            package.crashed = True
        for name in package.silent:
            test = self._module.id_of(package.folder, name)
            report.fail(self._failure(package, test, outside if _CRASH.search(outside) else ""))
        if failed and not (package.blamed or package.silent) and outside.strip():  # in TestMain or init
            test = package.folder or next(iter(self._module.tests_in("").values()), "")
            report.fail(self._failure(package, test, outside))
            report.count("error")
        elif package.crashed:
            for name, file in self._module.tests_in(package.folder).items():
                if name not in package.seen and f"{file}::{name}" in self._wanted:
                    self._dropped += 1
        package.silent.clear()

    def _failure(self, package: _Package, test: str, printed: str) -> Failure:
        printed = ends_of(printed)
        failure = Failure(test, printed.strip() or "It failed with no message.", "failed", detail=printed)
        if crash := _CRASH.search(printed):
            if "DATA RACE" not in crash[0]:
                package.crashed = True
            failure.kind = "panic"
            failure.message = re.sub(r" \[recovered.*\]$", "", crash[0])
            if frames := self._frames(printed[crash.end() :]):
                failure.file, failure.line, _ = frames[0]
        elif logged := _LOGGED.findall(printed):
            # Go does not tell a log from an error. The last is the likeliest to be the error.
            path, line, _ = logged[-1]
            messages = [_message(text) for _, _, text in reversed(logged[-10:])]
            failure.message = "\n".join(messages).strip() or "It failed with an empty message."
            failure.file, failure.line = project_file(self.sandbox, path, package.folder), int(line)
        return failure

    def _frames(self, stack: str) -> list[_Frame]:
        """Those in the project's own files, innermost first."""
        frames = []
        for call, path, line in _FRAME.findall(stack):
            file = project_file(self.sandbox, path)
            if file and "vendor/" not in file and not call.startswith("created by"):
                function = call.rpartition("(")[0] or call
                frames.append((file, int(line), function))
        return frames


def _message(logged: str) -> str:
    first, _, rest = logged.partition("\n")
    if testify := re.search(r"(?s)\tError: +\t(.*?)(?:\n\s*\tTest: |\Z)", rest):
        return re.sub(r"\n\s*\t +\t", "\n", testify[1])
    return f"{first}\n{textwrap.dedent(rest)}".strip()
