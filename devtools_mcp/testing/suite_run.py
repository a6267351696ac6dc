"""Runs one suite in its sandbox, and follows it to its end."""

import time
from dataclasses import replace

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.caches import bytecode
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.services import for_tests
from devtools_mcp.testing import django_settings, standby, summary
from devtools_mcp.testing.runners.python import PythonResults
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.runners.runner import ResultParser
from devtools_mcp.testing.spec import RunTestsSpec
from devtools_mcp.testing.verdict import SuiteRun, explain_ending

LINGER_SECONDS = 3  # after the runner's own end, for its process to exit


def run_last(job: RunningJob, spec: RunTestsSpec, runs: list[SuiteRun], recorder: Recorder | None) -> None:
    """Fills in the last of `runs`. The others are part of the result so far."""
    run = runs[-1]
    spec = replace(spec, policy=for_tests.take(job.afterwards, spec.policy, spec.services))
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
            if any(entry.path.endswith(".py") for entry in recorder.changes.entries):
                bytecode.drop_stale(process.paths, everything=True)  # of edits that may never be applied
        evidence = ""
        if run.passed or run.is_empty:
            found = hints.explain_pass(process)
        else:
            abort = hints.memory_abort(job.output.stored())
            evidence = f"{summary.evidence(job, run)}\n{abort}"
            found = hints.explain_failure(process, evidence, takes_env=True, of_tests=True)
            run.report.notes += django_settings.notes(spec.policy, run, evidence)
        if spec.shared_services:
            run.report.notes += for_tests.notes_on_shared(evidence)
        run.report.notes += [*for_tests.notes(evidence), *hints.as_notes(found, spec.trust_command)]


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
            run.note_timeout(job.timeout)
            if not run.too_long:
                self._parser.locate_hang(self._process)
        if now - run.started > 0.2:
            job.progress(
                summary.progress_line(run),
                run.report.finished,
                run.total,
                result=lambda: summary.so_far(job, self._runs),
                seconds_left=run.seconds_left(),
            )
        return reason
