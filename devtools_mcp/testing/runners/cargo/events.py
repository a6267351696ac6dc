"""Turns what cargo and Rust's test harness print, as JSON or as text, into a report."""

import os
import posixpath
import re
from collections import deque
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.ids import file_of
from devtools_mcp.testing.report import MAX_TESTS, Failure, Report
from devtools_mcp.testing.runners.lines import LineResults, ends_of
from devtools_mcp.testing.runners.places import project_file, source_of
from devtools_mcp.testing.runners.runner import Selection, Suite

_OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_TALLY = "test result: {event}. {passed} passed; {failed} failed; {ignored} ignored\n"
_RUNNING = re.compile(r" +(?:Running .*\((.+)\)|Doc-tests \S+)$")
_RESULT = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)\b")
_DOCTEST = re.compile(r"(.+\.(?:rs|md)) - (.*\(line (\d{1,9})\))")
_PANIC = re.compile(
    r"(?m)^thread .* panicked at (.{1,1000}?):(\d{1,9}):\d+:\n((?:(?!note: run|stack backtrace:).+\n?)*)"
)
_OLD_PANIC = re.compile(r"(?s)panicked at '(.{0,5000}?)', ([^\n]{1,1000}?):(\d{1,9}):\d+")
_ARROW = re.compile(r"(?m)^error.*: .*\n *--> (.{1,1000}?):(\d{1,9}):\d+")
_NOT_DOWNLOADED = re.compile(r"offline mode|--offline was specified|using offline")


class CargoResults(LineResults):
    def __init__(self, sandbox: SandboxPaths, report: Report, suite: Suite, selection: Selection) -> None:
        super().__init__(sandbox, report)
        self._directory = suite.directory
        self._selection = selection
        self._roots: dict[str, str] = {}  # a test binary's name -> the first file of its crate
        self._root = ""
        self._built = False
        self._open: dict[str, None] = {}  # the tests of this binary that have started
        self._failed: dict[str, list[str] | None] = {}  # text only: its failures, with what they printed
        self._section: list[str] | None = None  # text only: the failure whose output is being read
        self._explained = False  # a test of this binary has failed, which explains its exit code
        self._loose: deque[str] = deque(maxlen=200)  # lines that belong to no test

    def on_event(self, event: dict[str, Any]) -> str:
        if "reason" in event and not self._built:
            return self._on_build(event)
        kind, what = event["type"], event["event"]
        if kind == "suite" and what == "started":
            self._expect(int(event["test_count"]))
            return f"running {int(event['test_count'])} tests\n"
        if kind == "suite":
            return _TALLY.format_map(event)
        name = re.sub(r" - (?:should panic|compile(?: fail)?)$", "", event["name"][:3000])
        if what == "started" and len(self._open) < MAX_TESTS:
            self._open[name] = None
            self.report.start(self._id(name))
        if what not in _OUTCOMES:
            return ""
        printed = str(event.get("stdout", ""))
        if what == "failed":
            printed += str(event.get("message", ""))
            self._fail(name, printed)
        self._open.pop(name, None)
        self.report.finish(self._id(name), _OUTCOMES[what])
        line = f"test {name} ... {what}\n"
        return f"{line}{printed}\n" if printed else line

    def on_line(self, line: str) -> None:
        if running := _RUNNING.match(line[:4000]):
            self._end_binary(stopped=False)
            self._root = self._roots.get(os.path.basename(running[1] or ""), "")
        elif line.startswith(("error: test failed, to rerun", "error: doctest failed, to rerun")):
            self._section = None
            self._loose.append(line)
        elif self._selection.list_only and line.endswith(": test"):
            self.report.add_listed(self._id(line.removesuffix(": test")[:3000]))
        elif heading := re.fullmatch(r"---- (.+) stdout ----", line):
            name = heading[1]
            self._section = [] if name in self._failed else None
            self._failed[name] = self._section
        elif line == "failures:" or line.startswith("test result: "):
            self._section = None
        elif self._section is not None:
            if len(self._section) < 2000:
                self._section.append(line[:10_000])
        elif count := re.fullmatch(r"running (\d{1,9}) tests?", line):
            self._expect(int(count[1]))
        elif result := _RESULT.match(line[:4000]):
            name, outcome = result.groups()
            if outcome == "FAILED":
                self._failed[name] = None  # counted once its output has come
            else:
                self.report.finish(self._id(name), _OUTCOMES[outcome])
        elif slow := re.fullmatch(r"test (.{1,3000}) has been running for over \d+ seconds", line):
            self.report.start(self._id(slow[1]))
        elif not line.startswith(("error: ", "    `")) or not self._built:
            self._loose.append(line[:10_000])

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        super().finish(status, recent_output)
        said = "\n".join(self._loose)
        if self._built or self.report.broken:
            self._end_binary(stopped=bool(status.stopped))
        elif status.exit_code and _NOT_DOWNLOADED.search(said):
            error = re.search(r"(?m)^error: (.{1,300})", said)
            folder = os.path.normpath(os.path.join(self.sandbox.policy.root, self._directory))
            raise DevtoolsError(
                "dependencies_missing",
                f"cargo lacks a crate, and may not download it: {error[1] if error else 'see its output'}.",
                f"A person can run `cargo fetch` in {folder}.",
            )
        elif status.exit_code and (error := re.search(r"(?ms)^error.*", said)):  # a manifest, a build script
            self.report.fail(self._failure("", error[0]))
            self.report.count("error")

    def _on_build(self, event: dict[str, Any]) -> str:
        if event["reason"] == "build-finished":
            self._built = event["success"] is True
        elif event["reason"] == "compiler-artifact" and event.get("executable"):
            binary = os.path.basename(event["executable"])
            self._roots[binary] = project_file(self.sandbox, event["target"]["src_path"])
        elif event["reason"] == "compiler-message":
            message = event["message"]
            if message["level"] == "error" and not message["message"].startswith("aborting due"):
                self._compile_error(message, project_file(self.sandbox, event["target"]["src_path"]))
            return str(message["rendered"])
        return ""

    def _compile_error(self, message: dict[str, Any], crate: str) -> None:
        span = next((each for each in message["spans"] if each["is_primary"]), None)
        label = f"\n{span['label']}" if span and span["label"] else ""
        while span and not self._file(span["file_name"]):  # inside a macro from elsewhere
            span = (span["expansion"] or {}).get("span")
        file, line = (self._file(span["file_name"]), int(span["line_start"])) if span else ("", 0)
        if file and ("build", file, line) in self.report.causes:
            return  # a crate is compiled twice: with its tests and without
        if crate not in self.report.failing:
            self.report.count("error")
        text = f"error: {message['message']}{label}"
        detail = ends_of(str(message["rendered"]))
        self.report.fail(Failure(crate, text, "build", file, line, detail=detail))

    def _expect(self, count: int) -> None:
        self.report.selected = (self.report.selected or 0) + min(max(count, 0), 1 << 32)

    def _end_binary(self, stopped: bool) -> None:
        for name, printed in self._failed.items():
            self._fail(name, "\n".join(printed or ()) + "\n")
            self.report.finish(self._id(name), "failed")
        if not stopped:
            self._explain_exit("\n".join(self._loose).strip())
        self._open = {}
        self._failed = {}
        self._section = None
        self._explained = False
        self._loose.clear()

    def _explain_exit(self, output: str) -> None:
        """Fail the tests that were running when their binary ended, or else a binary that failed."""
        died = re.search(r"\((signal: .*|exit status: \d+)\)", output)
        how = died[1] if died else "it exited"
        # After a stack overflow or an abort, Rust names the thread, which has its test's name.
        named = [name for name in self._open if f"thread '{name}'" in output]
        for name in self._open:
            self.report.running.pop(self._id(name), None)
        for name in named or self._open:
            self._fail(name, f"The test process ended ({how}) while it ran.\n{output}")
            self.report.finish(self._id(name), "failed")
        if "failed, to rerun" in output and not self._explained:
            self.report.fail(self._failure(self._root, output))
            self.report.count("error")

    def _fail(self, name: str, printed: str) -> None:
        self._explained = True
        failure = self._failure(self._id(name), printed)
        own_file = file_of(failure.test)
        doctest = _DOCTEST.fullmatch(name)
        # A panic in a doctest has a line of the code that rustdoc made from it.
        if doctest and failure.file in ("", own_file):
            failure.file, failure.line = own_file, int(doctest[3])
        elif not failure.file:
            failure.file, failure.line = own_file, self._line_of_function(own_file, name)
        self.report.fail(failure)

    def _line_of_function(self, file: str, name: str) -> int:
        source = source_of(self.sandbox, file)
        function = name.rpartition("::")[2]
        declared = re.search(rf"\bfn {re.escape(function)}\b", source)
        return source.count("\n", 0, declared.start()) + 1 if declared else 0

    def _failure(self, test: str, printed: str) -> Failure:
        printed = ends_of(printed)
        failure = Failure(test, printed.strip() or "It failed with no message.", "failed", detail=printed)
        path, line = "", "0"
        if panics := _PANIC.findall(printed):
            path, line, failure.message = panics[0]
        elif old := _OLD_PANIC.search(printed):
            failure.message, path, line = old.groups()
        elif arrow := _ARROW.search(printed):
            failure.message, path, line = printed[arrow.start() :], arrow[1], arrow[2]
        elif returned := re.search(r"(?ms)^Error: .*", printed):
            failure.message = returned[0]
        if file := self._file(path):
            failure.file, failure.line = file, int(line)
        return failure

    def _file(self, path: str) -> str:
        """Paths start at the workspace's top, which may lie above the suite's folder."""
        parts = self._directory.split("/")
        folders = ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]
        return project_file(self.sandbox, path, *folders)

    def _id(self, name: str) -> str:
        """The file of the test's module, then its whole name."""
        crate = self._root or posixpath.join(self._directory, "Cargo.toml")
        if doctest := _DOCTEST.fullmatch(name):
            return f"{self._file(doctest[1]) or crate}::{doctest[2]}"
        return f"{self._module_file(posixpath.dirname(crate), name) or crate}::{name}"

    def _module_file(self, folder: str, name: str) -> str:
        # Beside tests/a.rs, b.rs is another crate, and mod.rs may be shared among several.
        if posixpath.basename(folder) in ("tests", "bin", "examples"):
            return ""
        modules = name.split("::")[:-1][:20]
        for depth in range(len(modules), 0, -1):
            path = "/".join(modules[:depth])
            for file in (f"{path}.rs", f"{path}/mod.rs"):
                if found := project_file(self.sandbox, file, folder):
                    return found
        return ""
