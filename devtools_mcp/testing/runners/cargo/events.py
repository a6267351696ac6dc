"""Turns what cargo and Rust's test harness print, as JSON or as text, into a report."""

import os
import posixpath
import re
from collections import deque
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.report import MAX_TESTS, Failure, Report
from devtools_mcp.testing.runners.lines import LineResults, ends_of
from devtools_mcp.testing.runners.places import project_file, source_of
from devtools_mcp.testing.runners.runner import Selection, Suite

_OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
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
        self._section: list[str] | None = None
        self._explained = False
        self._loose: deque[str] = deque(maxlen=200)

    def on_event(self, event: dict[str, Any]) -> str:
        if "reason" in event and not self._built:
            return self._on_build(event)
        kind, what = event["type"], event["event"]
        if kind == "suite" and what == "started":
            self._expect(int(event["test_count"]))
            return f"running {int(event['test_count'])} tests\n"
        if kind == "suite":
            return "test result: {event}. {passed} passed; {failed} failed; {ignored} ignored\n".format_map(
                event
            )
        name = re.sub(r" - (?:should panic|compile(?: fail)?)$", "", event["name"][:3000])
        if what == "started" and len(self._open) < MAX_TESTS:
            self._open[name] = None
            self.report.start(self._id(name))
        if what not in _OUTCOMES:
            return ""
        printed = f"{event.get('stdout', '')}{event.get('message', '') if what == 'failed' else ''}"
        if what == "failed":
            self._fail(name, printed)
        self._open.pop(name, None)
        self.report.finish(self._id(name), _OUTCOMES[what])
        return f"test {name} ... {what}\n" + (f"{printed}\n" if printed else "")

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
            self._section = self._failed[heading[1]] = [] if heading[1] in self._failed else None
        elif line == "failures:" or line.startswith("test result: "):
            self._section = None
        elif self._section is not None:
            if len(self._section) < 2000:
                self._section.append(line[:10_000])
        elif count := re.fullmatch(r"running (\d{1,9}) tests?", line):
            self._expect(int(count[1]))
        elif result := _RESULT.match(line[:4000]):
            self._failed |= {result[1]: None} if result[2] == "FAILED" else {}
            if result[2] != "FAILED":
                self.report.finish(self._id(result[1]), _OUTCOMES[result[2]])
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
            self._roots[os.path.basename(event["executable"])] = project_file(
                self.sandbox, event["target"]["src_path"]
            )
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
        if not file or ("build", file, line) not in self.report.causes:  # compiled with its tests and without
            if crate not in self.report.failing:
                self.report.count("error")
            text = f"error: {message['message']}{label}"
            self.report.fail(
                Failure(crate, text, "build", file, line, detail=ends_of(str(message["rendered"])))
            )

    def _expect(self, count: int) -> None:
        self.report.selected = (self.report.selected or 0) + min(max(count, 0), 1 << 32)

    def _end_binary(self, stopped: bool) -> None:
        said = "\n".join(self._loose).strip()
        for name, printed in self._failed.items():
            self._fail(name, "\n".join(printed or ()) + "\n")
            self.report.finish(self._id(name), "failed")
        if not stopped:
            died = re.search(r"\((signal: .*|exit status: \d+)\)", said)
            how = f"The test process ended ({died[1] if died else 'it exited'})"
            # After a stack overflow or an abort, Rust names the thread, which has its test's name.
            named = [name for name in self._open if f"thread '{name}'" in said]
            for name in self._open:
                self.report.running.pop(self._id(name), None)
            for name in named or self._open:
                self._fail(name, f"{how} while it ran.\n{said}")
                self.report.finish(self._id(name), "failed")
            if "failed, to rerun" in said and not self._explained:
                self.report.fail(self._failure(self._root, said))
                self.report.count("error")
        self._open, self._failed, self._section, self._explained = {}, {}, None, False
        self._loose.clear()

    def _fail(self, name: str, printed: str) -> None:
        self._explained = True
        failure = self._failure(self._id(name), printed)
        own, doctest = failure.test.partition("::")[0], _DOCTEST.fullmatch(name)
        # A panic in a doctest has a line of the code that rustdoc made from it.
        if not failure.file or (doctest and failure.file == own):
            failure.file = own
            source = source_of(self.sandbox, failure.file)
            declared = re.search(rf"\bfn {re.escape(name.rpartition('::')[2])}\b", source)
            failure.line = (
                int(doctest[3]) if doctest else source.count("\n", 0, declared.start()) + 1 if declared else 0
            )
        self.report.fail(failure)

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
        return project_file(self.sandbox, path, *("/".join(parts[:at]) for at in range(len(parts), -1, -1)))

    def _id(self, name: str) -> str:
        """The file of the test's module, then its whole name."""
        fallback = self._root or posixpath.join(self._directory, "Cargo.toml")
        if doctest := _DOCTEST.fullmatch(name):
            return f"{self._file(doctest[1]) or fallback}::{doctest[2]}"
        modules = name.split("::")[:-1][:20]
        for end in range(len(modules), 0, -1):
            path = "/".join(modules[:end])
            for file in (f"{path}.rs", f"{path}/mod.rs"):
                # Beside tests/a.rs, b.rs is another crate, and mod.rs may be shared among several.
                shared = posixpath.basename(posixpath.dirname(fallback)) in ("tests", "bin", "examples")
                if not shared and (found := project_file(self.sandbox, file, posixpath.dirname(fallback))):
                    return f"{found}::{name}"
        return f"{fallback}::{name}"
