"""The work of run_tests and list_tests, inside their worker."""

import os
import time
import zlib
from dataclasses import asdict, replace

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.report import report as report_changes
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.testing import history, standby, suites, summary
from devtools_mcp.testing.ids import covers, file_of
from devtools_mcp.testing.report import Failure, Report
from devtools_mcp.testing.runners.python import PythonResults
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.testing.spec import ListTestsSpec, RunTestsSpec, TestListFields, TestRunFields
from devtools_mcp.testing.verdict import SuiteRun, explain_ending
from devtools_mcp.workspace.state import changed_since

LINGER_SECONDS = 3  # after the runner's own end, for a thread or a socket that keeps it alive
_CHANGES_CHARACTERS = 600
_EDIT_CHECK_SECONDS = 2  # runs longer than this are checked for edits made meanwhile


def run_tests(job: RunningJob, spec: RunTestsSpec) -> TestRunFields:
    started_ns = time.time_ns()
    recorder = Recorder(job, spec.scope)
    runs = _run_all(job, spec, recorder)
    notes = list(spec.notes)
    check_for_edits = job.elapsed > _EDIT_CHECK_SECONDS
    if check_for_edits and (edited := changed_since(str(job.root), started_ns)):
        notes.append(f"`{edited}` changed during the run, which may have seen the old version or the new.")
    for run in runs:
        _remember(job, run)
    if not runs:
        notes.append('No test is known to be failing here, so none was run. Use only="all".')
    changes: TestRunFields = {}
    reported = report_changes(changes, job, recorder, spec.policy, _CHANGES_CHARACTERS)
    notes += filter(None, [*reported.notes, reported.how_to_apply])
    return summary.of_run(job, runs, notes, changes)


def list_tests(job: RunningJob, spec: ListTestsSpec) -> TestListFields:
    return summary.of_listing(job, _run_all(job, spec, recorder=None), spec.notes)


def _run_all(job: RunningJob, spec: RunTestsSpec, recorder: Recorder | None) -> list[SuiteRun]:
    """Without a recorder the tests are only listed."""
    list_only = recorder is None
    past = history.load(job.state)
    found = suites.find_suites(job.root, spec.settings, spec.policy.hide)
    selected = suites.choose(job.root, found, spec.suite, spec.target)
    runs: list[SuiteRun] = []
    for suite, ids in selected:
        failed_before = past.failing.get(suite.name)
        if spec.only_failed:
            ids = _failing_among(job, failed_before or [], ids)
            if not ids:
                continue
        selection = Selection(ids, spec.name, spec.fail_fast, list_only)
        report = Report(job.output.detail, set(failed_before or ()))
        report.clean = job.clean
        seconds_before = past.seconds.get(_timing_key(suite, selection))
        run = SuiteRun(suite, selection, report, failed_before, seconds_before)
        runs.append(run)
        try:
            _run_suite(job, spec, run, runs, recorder)
        except DevtoolsError as error:
            if len(selected) == 1:
                raise
            run.refused = True  # the other suites still run
            message = f"The suite {suite.name} could not run: {error}"
            report.fail(Failure("", message, error.code), urgent=True)
        if job.stop_reason() or (spec.fail_fast and report.broken):
            last_suite, _ = selected[-1]
            run.cut_short = suite is not last_suite
            break
    return runs


def _run_suite(
    job: RunningJob, spec: RunTestsSpec, run: SuiteRun, runs: list[SuiteRun], recorder: Recorder | None
) -> None:
    process, parser = _start(job, spec, run)
    with process:
        run.sandbox, run.lacks = process.sandbox_name, process.lacks
        job.output.recent = ""  # or an earlier suite's last line could pass for this one's
        monitor = _Monitor(job, runs, process, parser)
        run.status = job.watch(process, parser.feed, monitor.should_stop)
        run.output = job.output.recent
        parser.finish(run.status, run.output)
        run.seconds = time.monotonic() - run.started
        explain_ending(job, run, spec.policy.limits)
        if recorder and run.status.problem is None:  # a killed run leaves files half written
            recorder.add(process.view)
        found = [] if run.passed else hints.explain_failure(process, summary.evidence(run))
        run.report.notes += hints.as_notes(found, spec.trust_command)


def _start(job: RunningJob, spec: RunTestsSpec, run: SuiteRun) -> tuple[Process, ResultParser]:
    suite, report = run.suite, run.report
    runner = runner_named(suite.runner)
    toolchain = runner.toolchain(job.root, suite)
    run.interpreter = toolchain.description
    report.notes += toolchain.notes
    if process := standby.resume(spec.policy, suite, toolchain, run.selection):
        return process, PythonResults(process.paths, report, suite, toolchain)

    def command(paths: SandboxPaths) -> Command:
        return runner.command(paths, suite, toolchain, run.selection)

    policy = replace(spec.policy, cached=runner.cached(suite))
    process = sandboxed.start(Request(policy, command, toolchain))
    return process, runner.parser(process.paths, suite, toolchain, run.selection, report)


class _Monitor:
    """Follows the last of `runs` while its command is running."""

    def __init__(self, job: RunningJob, runs: list[SuiteRun], process: Process, parser: ResultParser) -> None:
        self._job = job
        self._runs = runs
        self._process = process
        self._parser = parser
        self._complete_since: float | None = None

    def should_stop(self) -> StopReason | None:
        job, run = self._job, self._runs[-1]
        self._parser.poll()
        now = time.monotonic()
        if run.report.complete:
            self._complete_since = self._complete_since or now
            if now - self._complete_since > LINGER_SECONDS:
                return StopReason.DONE
        reason = job.stop_reason()
        if reason is StopReason.TIMEOUT:
            self._parser.locate_hang(self._process)
        if now - run.started > 0.2:
            job.progress(
                summary.progress_line(run),
                run.report.finished,
                run.report.selected,
                result=lambda: summary.so_far(job, self._runs),
                seconds_left=run.seconds_left(),
            )
        return reason


def _failing_among(job: RunningJob, failing: list[str], selected: list[str]) -> list[str]:
    """Those of the known failures that are selected, and whose file is still there."""
    present = [test for test in failing if os.path.exists(job.root / file_of(test))]
    if not selected:
        return present
    return [test for test in present if any(covers(each, test) for each in selected)]


def _remember(job: RunningJob, run: SuiteRun) -> None:
    report, selection = run.report, run.selection
    run.failing = [job.redactor.redact_plainly(test) for test in report.failing]
    settled = set(report.fixed)
    timed = {}
    ran_to_its_end = run.ended_well and not report.unaccounted and (report.finished or run.passed)
    if ran_to_its_end and not selection.name:
        for test in _no_longer_failing(run):
            settled.add(test)
            if "::" not in test:  # a file that now loads
                report.fixed[test] = True
        timed[_timing_key(run.suite, selection)] = round(run.seconds, 2)
    history.update(job.state, run.suite.name, run.failing, settled, timed)


def _no_longer_failing(run: SuiteRun) -> list[str]:
    """Known failures that the run covered and did not report: they were fixed, renamed or deleted."""
    selected = run.selection.ids
    exact = set(selected)
    unloaded_files = [test for test in run.failing if "::" not in test]
    found = []
    for test in set(run.failed_before or ()) - set(run.failing):
        covered = not selected or test in exact or any(covers(each, test) for each in selected[:100])
        if covered and not any(covers(file, test) for file in unloaded_files):
            found.append(test)
    return found


def _timing_key(suite: Suite, selection: Selection) -> str:
    description = ascii([suite.name, asdict(selection)])
    return f"{zlib.crc32(description.encode()):x}"
