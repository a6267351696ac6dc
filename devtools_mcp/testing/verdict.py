"""One suite's run, and what may be claimed of it."""

import time
from dataclasses import dataclass, field

from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason, limit_reached, signal_name
from devtools_mcp.sandbox.policy import Limits
from devtools_mcp.sandbox.views.keep import Writes
from devtools_mcp.testing.report import Failure, Report
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.text import plural

_PYTEST_EXITS = {3: "an internal error (exit code 3)", 4: "a usage error (exit code 4)"}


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
    writes: Writes = field(default_factory=Writes)
    failing: list[str] = field(default_factory=list)  # redacted
    refused: bool = False  # it could not be started
    runner_broke: bool = False  # it gave up for a reason of its own, such as a bad option
    cut_short: bool = False  # later suites were not run

    @property
    def exit_code(self) -> int | None:
        if self.status is None:
            return None
        return self.report.exit_code if self.status.stopped is StopReason.DONE else self.status.exit_code

    @property
    def ended_well(self) -> bool:
        """The runner reached its own end, whatever it found."""
        return self.status is not None and self.status.problem is None and self.report.complete

    @property
    def passed(self) -> bool:
        """Exit 0, at least one test ran, and every selected test is accounted for."""
        report = self.report
        clean = self.ended_well and self.exit_code == 0 and not report.broken
        return clean and (self.selection.list_only or (report.ran > 0 and not report.unaccounted))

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

    def seconds_left(self) -> float | None:
        elapsed, report = time.monotonic() - self.started, self.report
        if self.seconds_before and self.seconds_before > elapsed:
            return round(self.seconds_before - elapsed, 1)
        if report.selected and report.finished:
            return round(elapsed * max(report.selected - report.finished, 0) / report.finished, 1)
        return None


def explain_ending(job: RunningJob, run: SuiteRun, limits: Limits) -> None:
    """Add a cause for whatever kept the run from passing and is not a failed test."""
    name = run.suite.runner
    stopped = run.status.stopped if run.status else None
    if stopped is StopReason.DONE:
        run.report.notes.append(
            f"{name} finished, but a thread or handle kept its process alive; it was ended."
        )
    if stopped is StopReason.TIMEOUT:
        _blame_running(run, f"Timed out after {job.timeout:g} s", timed=True)
    elif stopped and stopped.is_limit:
        _blame_running(run, limit_reached(stopped, limits))
    elif run.problem == "crashed":
        _blame_running(run, f"The {name} process {_how_it_died(run.exit_code or 0)}")
    elif not run.problem:
        _explain_exit(run)


def _explain_exit(run: SuiteRun) -> None:
    report, name = run.report, run.suite.runner
    exited_badly = run.exit_code not in (0, report.empty_code)
    # A conftest.py that does not load is a usage error to pytest, and to us a failure with its line.
    if name == "pytest" and (run.exit_code == 3 or (run.exit_code == 4 and not report.broken)):
        run.runner_broke = True
        message = f"pytest stopped with {_PYTEST_EXITS[run.exit_code]}; its output says why."
        report.fail(Failure("", message, "exit"), urgent=True)
    elif report.broken or (run.selection.list_only and not exited_badly):
        return
    elif exited_badly and not report.unaccounted:
        run.runner_broke = not report.finished
        message = f"{name} exited with code {run.exit_code} though no test failed; its output says why."
        report.fail(Failure("", message, "exit"))
    elif report.unaccounted:
        gap = f"{plural(report.unaccounted, 'selected test')} gave no result"
        _blame_running(run, f"{name} ended early, with exit code {run.exit_code}: {gap}")


def _blame_running(run: SuiteRun, what: str, timed: bool = False) -> None:
    report = run.report
    places = list(report.places)
    for test, since in list(report.running.items())[:8] or [("", 0.0)]:
        starting = timed and not report.finished
        outside = " while building or loading, before any test" if starting else " outside any test"
        where = f" in {test}" if test else outside
        if test and timed:
            where += f", which had been running for {time.monotonic() - since:.0f} s"
        file, line, stack = _place_of(test, places, alone=len(report.running) <= 1)
        message = f"{what}{where}"
        report.fail(
            Failure(test, message, "stopped", file, line, detail=f"{stack}\n{message}".strip()), urgent=True
        )


def _place_of(test: str, places: list[tuple[str, int, str]], alone: bool) -> tuple[str, int, str]:
    """In a parallel run each process has a stack: take the one that names the test's function."""
    function = test.partition("[")[0].rpartition("::")[2]
    named = [place for place in places if f" in {function}\n" in place[2] + "\n"]
    for place in named or (places if alone else []):
        places.remove(place)
        return place
    return test.partition("::")[0], 0, ""


def _how_it_died(exit_code: int) -> str:
    if exit_code >= 0:
        return f"exited with code {exit_code} before it had finished"
    return f"crashed with {signal_name(exit_code)}"
