"""One suite's run, and what may be claimed of it."""

import time
from dataclasses import dataclass, field

from devtools_mcp.guest.selection import Wanted
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason, limit_reached, signal_name
from devtools_mcp.sandbox.policy import Limits
from devtools_mcp.testing.ids import all_containers, file_of, files_of, without_parameters
from devtools_mcp.testing.report import Failure, Report
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.text import plural


@dataclass
class SuiteRun:
    suite: Suite
    selection: Selection
    report: Report
    failed_before: list[str] | None  # None: the suite has not run before
    seconds_before: float | None
    started: float = field(default_factory=time.monotonic)
    seconds: float = 0
    interpreter: str = ""
    sandbox: str = ""
    lacks: list[str] = field(default_factory=list)
    status: ExitStatus | None = None
    output: str = ""  # the last of it
    failing: list[str] = field(default_factory=list)  # redacted, as are the next three
    newly_failing: list[str] = field(default_factory=list)  # passed before, and failed now
    fixed: list[str] = field(default_factory=list)  # failed before, and passed now
    settled: set[str] = field(default_factory=set)  # the fixed, the skipped and the removed
    why_wider: str = ""  # why only="failed" runs more than the known failures
    refused: bool = False  # it could not be started
    runner_broke: bool = False  # it gave up for a reason of its own, such as a bad option
    is_last: bool = True  # no other suite is to follow
    cut_short: bool = False  # later suites were not run
    too_long: bool = False  # the time ran out while it was making progress
    stuck: list[str] = field(default_factory=list)  # tests that had been running for long by then

    @property
    def suite_names(self) -> list[str]:
        """Its own, or in a workspace those of the packages that the selection concerns."""
        suite = self.suite
        paths = files_of(self.selection.ids) or [suite.directory]
        members = [
            member.name
            for member in suite.members
            if any(holds(path, member.directory) or holds(member.directory, path) for path in paths)
        ]
        return [suite.name, *members] if suite.has_own_tests or not members else members

    @property
    def exit_code(self) -> int | None:
        if self.status is None:
            return None
        if self.status.stopped is StopReason.DONE:  # it had finished, and we ended its process
            return self.report.exit_code
        return self.status.exit_code

    @property
    def ended_well(self) -> bool:
        """The runner reached its own end, whatever it found."""
        return self.status is not None and self.status.problem is None and self.report.complete

    @property
    def ran_everything(self) -> bool:
        """Nothing that was selected was left out."""
        report = self.report
        stopped = report.stopped_early or self.runner_broke or (self.selection.fail_fast and report.broken)
        return self.ended_well and not stopped and not report.unaccounted

    @property
    def passed(self) -> bool:
        """Exit 0, at least one test ran, and every selected test is accounted for."""
        report = self.report
        if not self.ended_well or self.exit_code != 0 or report.broken:
            return False
        return self.selection.list_only or (report.ran > 0 and not report.unaccounted)

    @property
    def is_empty(self) -> bool:
        """Nothing was selected and nothing went wrong."""
        report = self.report
        return (
            self.ended_well
            and self.exit_code in (0, report.empty_code)
            and not (report.broken or report.ran or report.unaccounted)
        )

    @property
    def problem(self) -> str | None:
        """Why the job failed, as opposed to its tests."""
        if self.status is None or self.ended_well:
            return "runner_error" if self.runner_broke else None
        return self.status.problem or "crashed"  # it exited before it had finished its report

    @property
    def total(self) -> int | None:
        """For progress. None while more tests may turn up, or it would look like the end too soon."""
        return self.report.selected if self.report.selected_is_final and self.is_last else None

    def seconds_left(self) -> float | None:
        if not self.is_last:
            return None
        elapsed, report = time.monotonic() - self.started, self.report
        has_tests_left = not self.total or report.finished < self.total
        if has_tests_left and self.seconds_before and self.seconds_before > elapsed:
            return round(self.seconds_before - elapsed, 1)
        if self.total:
            return report.pace.seconds_left(report.finished, self.total, time.monotonic())
        return None

    def note_timeout(self, timeout: float) -> None:
        """Decide whether anything may be hanging. Call it when the time is up, before the run is stopped."""
        report = self.report
        long_ago = time.monotonic() - report.pace.patience(timeout)
        self.stuck = [test for test, since in report.running.items() if since < long_ago]
        self.too_long = not self.stuck and report.pace.last_step >= long_ago


def explain_ending(job: RunningJob, run: SuiteRun, limits: Limits) -> None:
    """Add a cause for whatever kept the run from passing and is not a failed test."""
    name = run.suite.runner
    stopped = run.status.stopped if run.status else None
    if stopped is StopReason.DONE:
        run.report.notes.append(
            f"{name} had reported all its results but not yet exited, so its process was ended. "
            "It was slow to shut down, or something was left running."
        )
    if run.too_long:  # no test is to blame
        return
    if stopped is StopReason.TIMEOUT:
        _blame_running(run, f"Timed out after {job.timeout:g} s", timed=True)
    elif stopped and stopped.is_limit:
        _blame_running(run, limit_reached(stopped, limits))
    elif run.problem == "crashed":
        if not _has_said_why_it_died(run):
            _blame_running(run, f"The {name} process {_how_it_died(run.exit_code or 0)}")
    elif not run.problem:
        _explain_exit(run)


def refuse_unknown_ids(runs: list[SuiteRun]) -> None:
    """Among several ids, a misspelt one must not pass with the others."""
    if not all(run.passed or run.is_empty for run in runs):
        return
    reported = [test for run in runs for test in run.report.outcomes]
    known = all_containers(reported)
    for run in runs:
        for asked in run.selection.ids:
            wanted = Wanted([asked], "")
            if "::" in asked and asked not in known and not any(test in wanted for test in reported):
                message = f"No test ran for {asked}. list_tests shows what there is."
                run.report.fail(Failure("", message, "not_found"))


def _explain_exit(run: SuiteRun) -> None:
    report, name = run.report, run.suite.runner
    exited_badly = run.exit_code not in (0, report.empty_code)
    if gave_up := _why_pytest_gave_up(run):
        run.runner_broke = True
        message = f"pytest stopped with {gave_up}; its output says why."
        report.fail(Failure("", message, "exit"), urgent=True)
    elif report.broken or (run.selection.list_only and not exited_badly):
        return
    elif exited_badly and not report.unaccounted:
        run.runner_broke = not report.finished
        message = f"{name} exited with code {run.exit_code} though no test failed; its output says why."
        report.fail(Failure("", message, "exit"))
    elif report.unaccounted:
        gap = f"no result for {plural(report.unaccounted, 'selected test')}"
        _blame_running(run, f"{name} ended early (exit code {run.exit_code}, {gap})")


def _why_pytest_gave_up(run: SuiteRun) -> str:
    if run.suite.runner != "pytest":
        return ""
    if run.exit_code == 3:
        return "an internal error (exit code 3)"
    # A conftest.py that does not load is a usage error to pytest, and to us a failure with its line.
    if run.exit_code == 4 and not run.report.broken:
        return "a usage error (exit code 4)"
    return ""


def _blame_running(run: SuiteRun, what: str, timed: bool = False) -> None:
    report = run.report
    places = list(report.places)
    running = [(test, since) for test, since in report.running.items() if test in run.stuck]
    running = (running or list(report.running.items()))[:8]
    for test, since in running or [("", 0.0)]:
        if test and timed:
            message = f"{what} in {test}, which had been running for {time.monotonic() - since:.0f} s"
        elif test:
            message = f"{what} in {test}"
        elif timed and not report.finished:
            message = f"{what} while building or loading, before any test"
        elif not report.finished:
            message = f"{what} before any test gave a result"
        else:
            message = f"{what} outside any test"
        file, line, stack = _take_place_of(test, places, alone=len(running) <= 1)
        detail = f"{stack}\n{message}".strip()
        report.fail(Failure(test, message, "stopped", file, line, detail=detail), urgent=True)


def _take_place_of(test: str, places: list[tuple[str, int, str]], alone: bool) -> tuple[str, int, str]:
    """In a parallel run each process has a stack: take the one that names the test's function."""
    function = without_parameters(test).rpartition("::")[2]
    candidates = [(file, line, stack) for file, line, stack in places if f" in {function}\n" in f"{stack}\n"]
    if alone and not candidates:
        candidates = places
    if not candidates:
        return file_of(test), 0, ""
    place = candidates[0]
    places.remove(place)
    return place


def _has_said_why_it_died(run: SuiteRun) -> bool:
    """It reported an exception of no test, and then left with the code that Python gives for one."""
    causes = run.report.causes.values()
    has_exception = any(not cause.first.test and cause.first.detail for cause in causes)
    return run.suite.runner == "pytest" and run.exit_code == 1 and has_exception and not run.report.running


def _how_it_died(exit_code: int) -> str:
    if exit_code >= 0:
        return f"exited unexpectedly with code {exit_code}"
    return f"crashed with {signal_name(exit_code)}"
