"""Reads the events of a test script's runners, and says what became of its other steps."""

import re
import signal
import time
from collections import Counter
from pathlib import Path

from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.process import Process
from devtools_mcp.testing.report import OUTCOMES, Failure, Report
from devtools_mcp.testing.runners.events import EventResults
from devtools_mcp.testing.runners.javascript import scripts
from devtools_mcp.testing.runners.javascript.script_log import FailedStep, ScriptLog, read_log
from devtools_mcp.testing.runners.places import first_error, holds
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.text import few, shorten
from devtools_mcp.toolchains import node
from devtools_mcp.toolchains.installs import project_folders
from devtools_mcp.toolchains.package_json import dependencies_of, manifest_of

_UNRESOLVED = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to resolve import) ['\"]((?:@[\w.-]+/)?[\w-][\w.-]*)"
)
_NO_ENTRY = re.compile(r'Failed to resolve entry for package "([\w@/.-]{1,100})"')
_NO_TESTS = re.compile(r"No test files found|No tests found")
_NOT_FOUND = "127"  # the shell's exit code for a missing program
_PACKAGES_SHOWN = 8
_LOOKUP_SECONDS = 5
_SLOW_STEPS_SECONDS = 10


class JavaScriptResults(EventResults):
    def __init__(self, sandbox: SandboxPaths, report: Report, suite: Suite, selection: Selection) -> None:
        super().__init__(sandbox, report)
        self._suite = suite
        self._selection = selection
        self._started = time.monotonic()
        self._manifest = scripts.own_manifest(Path(sandbox.policy.root, suite.directory))
        self._has_script = scripts.has_script(self._manifest, suite.script)
        if self._has_script:
            report.preparing = (
                f"The `{suite.script}` script has started no test runner yet (script=false skips its steps)"
            )

    def poll(self) -> None:
        super().poll()
        if self.report.preparing and read_log(self.sandbox).runners:
            self.report.preparing = ""

    def locate_hang(self, process: Process) -> None:
        """bun_main.cjs then looks up which test is running. The other runners have said so."""
        is_bun = any(runner.runner == "bun" for runner in read_log(self.sandbox).runners.values())
        if is_bun and hasattr(signal, "SIGURG"):
            process.signal(signal.SIGURG)
            deadline = time.monotonic() + _LOOKUP_SECONDS
            while not self.report.running and time.monotonic() < deadline:
                time.sleep(0.05)
                self.poll()

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        super().finish(status, recent_output)
        report, log = self.report, read_log(self.sandbox)
        report.complete = status.problem is None and _runners_reached_their_ends(log)
        if status.exit_code and report.complete:
            self._explain_exit(log, status.exit_code, recent_output)
        if len(log.runners) > 1 or self._suite.members:
            report.summary = self._summary(log)
        report.suggest(self._selection.ids, self._selection.name, self.parser.others)
        self._note_what_was_left_out(log, failed=status.exit_code != 0)
        self._note_missing_dependency(recent_output)
        self._note_missing_build()
        if self._has_script and (self._selection.ids or self._selection.name):
            self._note_slow_steps(log)

    def _explain_exit(self, log: ScriptLog, exit_code: int, output: str) -> None:
        report = self.report
        is_alone = len(log.runners) == 1 and not self._suite.members
        if is_alone and not log.files and _NO_TESTS.search(output):
            report.empty_code = exit_code
        has_more_runners = scripts.count_runners(self._manifest, self._suite.script) > len(log.runners)
        steps_at_fault = log.steps_at_fault()
        report.stopped_early = has_more_runners or bool(steps_at_fault)
        for step in steps_at_fault:
            report.fail(self._step_failure(step, output, log), urgent=True)
        for run, runner in log.runners.items():
            counts = self.parser.counts_by_run.get(run, Counter())
            if runner.code and not is_alone and not (counts["failed"] or counts["error"]):
                what = f"{runner.runner}{_where(runner.folder)} exited with code {runner.code}"
                report.fail(Failure("", f"{what} though no test failed; its output says why.", "exit"))

    def _step_failure(self, step: FailedStep, output: str, log: ScriptLog) -> Failure:
        command = f"`{shorten(step.command, 200)}`"
        what = f"The `{step.name[:60]}` script{_where(step.folder)} ({command})" if step.name else command
        message = f"{what} exited with code {step.code[:4]}"
        failure = Failure("", message, "step", detail=f"{message}\n{output[-20_000:]}")
        # Once a runner has started, the output is full of places that have nothing to do with this step.
        if not log.runners and (error := first_error(self.sandbox, output, step.folder)):
            failure.file, failure.line = error.file, error.line
            failure.message += f"\n{error.message}"
        return failure

    def _summary(self, log: ScriptLog) -> str:
        """A line for each package, from our own counts: the runners' lines are mixed in the output."""
        names = {member.directory: member.name for member in (self._suite, *self._suite.members)}
        totals: dict[str, Counter[str]] = {}
        for run, runner in log.runners.items():
            name = names.get(runner.folder, runner.folder)
            totals.setdefault(name, Counter()).update(self.parser.counts_by_run.get(run, ()))
        failed_first = sorted(totals, key=lambda name: not (totals[name]["failed"] or totals[name]["error"]))
        lines = []
        for name in failed_first[:_PACKAGES_SHOWN]:
            parts = [f"{totals[name][outcome]:,} {outcome}" for outcome in OUTCOMES if totals[name][outcome]]
            lines.append(f"{name[:60]}: {', '.join(parts) or 'no tests'}")
        return "\n".join(lines)

    def _note_what_was_left_out(self, log: ScriptLog, failed: bool) -> None:
        notes, script = self.report.notes, f"The `{self._suite.script}` script"
        lacks_program = any(step.code == _NOT_FOUND for step in log.failed_steps)  # installing comes first
        if self._has_script and log.failed_steps and not (log.runners or lacks_program):
            notes.append(f"{script} failed before any runner started. script=false starts the runner alone.")
        if log.direct:
            notes.append(f"{script} started no runner that can be followed, so that was run by itself too.")
        if log.uncounted:
            runners = list(dict.fromkeys(f"{runner}{_where(folder)}" for runner, folder in log.uncounted))
            notes.append(f"{script} also ran {few(runners)}. A failure there counts, but its tests do not.")
        if self._selection.ids or not (unreached := self._unreached(log)):
            return
        if failed:
            notes.append(f"{script} ran no tests in {few(unreached)}; it may have stopped first.")
        else:
            notes.append(f"{script} runs no tests in {few(unreached)}. To run those, give their test_path.")

    def _unreached(self, log: ScriptLog) -> list[str]:
        """The packages that have a test script of their own, and none of whose tests were run."""
        root = Path(self.sandbox.policy.root)
        reached = {*log.files, *(runner.folder for runner in log.runners.values())}
        folders = []
        for member in self._suite.members:
            has_script = scripts.has_script(scripts.own_manifest(root / member.directory), member.script)
            if has_script and not any(holds(member.directory, path) for path in reached):
                folders.append(member.directory)
        return folders

    def _note_slow_steps(self, log: ScriptLog) -> None:
        runners = list(log.runners.values())
        if not runners or any(runner.code is None for runner in runners):  # a killed one's time is unknown
            return
        total = time.monotonic() - self._started
        steps = total - sum(runner.seconds for runner in runners)
        if steps < max(_SLOW_STEPS_SECONDS, total / 2):
            return
        self.report.notes.append(
            f"The `{self._suite.script}` script's other steps took {steps:.0f} of {total:.0f} s. "
            "If the tests do not need them, script=false skips them."
        )

    def _messages(self) -> list[str]:
        return [cause.first.message for cause in list(self.report.causes.values())[:50]]

    def _note_missing_build(self) -> None:
        if package := _NO_ENTRY.search("\n".join(self._messages())):
            self.report.notes.append(
                f"If {package[1]} is this project's own package, it may need building. "
                "Run its build with run_program, if you have that tool, and apply the changes."
            )

    def _note_missing_dependency(self, recent_output: str) -> None:
        unresolved = set(_UNRESOLVED.findall("\n".join([*self._messages(), recent_output])))
        if not unresolved:
            return
        root = Path(self.sandbox.policy.root)
        for suite in (self._suite, *self._suite.members):
            folders = project_folders(root, suite.directory)
            listed = {name for folder in folders for name in dependencies_of(manifest_of(folder))}
            modules = node.module_folders(root, folders)
            installed = {name for name in unresolved for each in modules if (each / name).exists()}
            if missing := (unresolved & listed) - installed:
                advice = node.install_advice(root, suite.directory)
                self.report.notes.append(f"{min(missing)} is not installed. A person can run {advice}.")
                self.report.lacks_package = node.is_installable(root, suite.directory)
                return


def _runners_reached_their_ends(log: ScriptLog) -> bool:
    """A runner that gives up says so by its exit code. A task runner may kill the others after a failure."""
    runners = list(log.runners.values())
    if any(runner.code for runner in runners):
        return True
    return all(runner.finished and runner.code == 0 for runner in runners)


def _where(folder: str) -> str:
    return f" in {folder}" if folder else ""
