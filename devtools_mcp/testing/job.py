"""The work of run_tests and list_tests, inside their worker."""

import contextlib
import importlib
import os
import sys
import time
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.redaction import Redactor
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.backends.registry import open_sandbox
from devtools_mcp.sandbox.base import Sandbox, Unavailable
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.testing import history, standby, suites, summary
from devtools_mcp.testing.report import Failure, Report
from devtools_mcp.testing.runners import pytest
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.testing.verdict import SuiteRun, explain_ending
from devtools_mcp.toolchains.toolchain import Toolchain
from devtools_mcp.workspace.scan import changed_since

LINGER_SECONDS = 3  # after the runner's own end, for a thread or a socket that keeps it alive
_EDIT_CHECK_SECONDS = 2  # runs longer than this are checked for edits made meanwhile


def run_tests(job: RunningJob, spec: dict[str, Any]) -> dict[str, Any]:
    started_ns = time.time_ns()
    runs = _run_all(job, spec, list_only=False)
    notes = list(spec["notes"])
    worth_a_look = job.elapsed > _EDIT_CHECK_SECONDS and not any(run.writes.kept for run in runs)
    if worth_a_look and (edited := changed_since(str(job.root), started_ns)):
        notes.append(f"`{edited}` changed during the run, which may have seen the old version or the new.")
    for run in runs:
        _remember(job, run)
    if not runs:
        notes.append('No test is known to be failing here, so none was run. Use only="all".')
    return summary.of_run(job, runs, notes)


def list_tests(job: RunningJob, spec: dict[str, Any]) -> dict[str, Any]:
    return summary.of_listing(job, _run_all(job, spec, list_only=True), spec["notes"])


def warm_up(spec: dict[str, Any]) -> None:
    """In a worker that waits for its job: import and compile what any runner's run would. Nothing is kept."""
    policy = Policy.from_json(spec["policy"])
    with contextlib.suppress(DevtoolsError, OSError):  # the run itself will report it
        found = suites.find_suites(Path(policy.root), spec["tests"], policy.hide)
        for suite in {suite.runner: suite for suite in found}.values():
            runner_named(suite.runner).toolchain(Path(policy.root), suite)
    Redactor([]).redact("1 passed, 1 failed: KeyError: token")  # its patterns are compiled when first needed
    if sys.platform == "linux":
        importlib.import_module("devtools_mcp.sandbox.backends.namespaces")


def _run_all(job: RunningJob, spec: dict[str, Any], list_only: bool) -> list[SuiteRun]:
    past = history.load(job.state)
    found = suites.find_suites(job.root, spec["tests"], spec["policy"]["hide"])
    chosen = suites.named(job.root, found, spec["suite"])
    shares = suites.select_suites(job.root, chosen, spec["target"])
    runs: list[SuiteRun] = []
    for suite, ids in shares:
        before = past.failing.get(suite.name)
        if spec["only"] == "failed" and not (ids := _still_there(job, before or [], ids)):
            continue
        selection = Selection(ids, spec["name"], spec["fail_fast"], list_only)
        report = Report(job.output.detail, set(before or ()))
        runs.append(
            run := SuiteRun(suite, selection, report, before, past.seconds.get(_timing_key(suite, selection)))
        )
        try:
            _run_suite(job, spec, run, runs)
        except DevtoolsError as error:
            if len(shares) == 1:
                raise
            run.refused = True  # one suite's missing tools do not cost the others' results
            report.fail(
                Failure("", f"The suite {suite.name} could not run: {error}", error.code), urgent=True
            )
        if job.stop_reason() or (spec["fail_fast"] and report.broken):
            run.cut_short = suite is not shares[-1][0]
            break
    return runs


def _run_suite(job: RunningJob, spec: dict[str, Any], run: SuiteRun, runs: list[SuiteRun]) -> None:
    runner = runner_named(run.suite.runner)
    toolchain = runner.toolchain(job.root, run.suite)
    policy = standby.with_toolchain(Policy.from_json(spec["policy"]), toolchain, runner.cached(run.suite))
    run.interpreter = toolchain.description
    run.report.notes += toolchain.notes
    with contextlib.ExitStack() as stack:
        sandbox, parser = _start(stack, policy, run, toolchain)
        run.sandbox, run.lacks = sandbox.name, sandbox.lacks
        run.ending = job.watch(sandbox, parser.feed, _Ticker(job, run, runs, parser))
        run.output = job.output.recent
        parser.finish(run.ending, run.output)
        run.seconds = time.monotonic() - run.started
        explain_ending(job, run, policy.limits)
        if policy.keep or not run.selection.list_only:
            run.writes = sandbox.writes()
        evidence = "" if run.passed else summary.evidence(run)
        run.report.notes += hints.explain_failure(
            sandbox, run.writes, evidence, spec["trust_command"], failed=not run.passed
        )


def _start(
    stack: contextlib.ExitStack, policy: Policy, run: SuiteRun, toolchain: Toolchain
) -> tuple[Sandbox, ResultParser]:
    arguments = run.suite, toolchain, run.selection, run.report
    if sandbox := standby.take(policy, run.suite, toolchain):
        stack.enter_context(sandbox)
        with contextlib.suppress(Unavailable):
            return sandbox, pytest.resume(sandbox, *arguments)
        sandbox.close()
    sandbox = stack.enter_context(open_sandbox(policy))
    return sandbox, runner_named(run.suite.runner).start(sandbox, *arguments)


class _Ticker:
    def __init__(self, job: RunningJob, run: SuiteRun, runs: list[SuiteRun], parser: ResultParser) -> None:
        self._job, self._run, self._runs, self._parser = job, run, runs, parser
        self._complete_since: float | None = None

    def __call__(self) -> str | None:
        job, run, report = self._job, self._run, self._run.report
        self._parser.poll()
        now = time.monotonic()
        if report.complete:
            self._complete_since = self._complete_since or now
            if now - self._complete_since > LINGER_SECONDS:
                return "lingering"
        if (reason := job.stop_reason()) == "timeout":
            self._parser.locate_hang()
        if now - run.started > 0.2:
            job.progress(
                summary.progress_line(run),
                report.finished,
                report.selected,
                result=lambda: summary.so_far(job, self._runs),
                seconds_left=run.seconds_left(),
            )
        return reason


def _still_there(job: RunningJob, failing: list[str], within: list[str]) -> list[str]:
    present = [test for test in failing if os.path.exists(job.root / test.partition("::")[0])]
    return [test for test in present if not within or any(_covers(each, test) for each in within)]


def _covers(selected: str, test: str) -> bool:
    return test == selected or test.startswith(
        (f"{selected}/", f"{selected}::", f"{selected}[", f"{selected} > ")
    )


def _remember(job: RunningJob, run: SuiteRun) -> None:
    report, selection = run.report, run.selection
    run.failing = job.redactor.redact_data(list(report.failing))
    settled = set(report.fixed)
    whole = (
        run.ended_well and not report.unaccounted and not selection.name and (report.finished or run.passed)
    )
    if whole:  # what it covered and did not report as failing has been mended, renamed or deleted
        unloaded = [test for test in run.failing if "::" not in test]
        ids = set(selection.ids)
        for test in set(run.failed_before or ()) - set(run.failing):
            covered = not ids or test in ids or any(_covers(each, test) for each in selection.ids[:100])
            if covered and not any(_covers(file, test) for file in unloaded):
                settled.add(test)
                if "::" not in test:  # a file that now loads
                    report.fixed[test] = True
    timed = {_timing_key(run.suite, selection): round(run.seconds, 2)} if whole else {}
    history.update(job.state, run.suite.name, run.failing, settled, timed)


def _timing_key(suite: Suite, selection: Selection) -> str:
    return f"{zlib.crc32(ascii([suite.name, asdict(selection)]).encode()):x}"
