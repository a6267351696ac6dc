"""`compare_with`: runs the failing tests on another revision, to tell which causes were there already.

Nothing of that run is kept: not its output, its changes or its failures.
"""

import os
from dataclasses import replace

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import restoring
from devtools_mcp.git.restoring import Differences
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.caches import bytecode
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.services import for_tests
from devtools_mcp.testing.ids import all_containers, file_of
from devtools_mcp.testing.report import Cause, CauseKey, Failure, Report
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.spec import Revision, RunTestsSpec
from devtools_mcp.testing.verdict import SuiteRun, explain_ending
from devtools_mcp.text import few, shorten

_RECENT_BYTES = 64 << 10
_COMPILED = ("go", "cargo")


def compare(job: RunningJob, spec: RunTestsSpec, revision: Revision, runs: list[SuiteRun]) -> str:
    """Sets `already_failing` on the causes of `runs`. Returns a note on how that was found."""
    failed = [run for run in runs if run.report.causes]
    if not failed:
        return ""
    for run in failed:
        for cause in run.report.causes.values():
            cause.compared = True
    name = f"{revision.name} ({revision.commit[:10]})"
    remarks = []
    try:
        _check_time(job)
        differences = restoring.find_differences(
            revision.checkout, revision.commit, spec.policy.hide, job.stop_reason
        )
        for run in failed:
            remarks += _compare_suite(job, spec, run, differences)
    except DevtoolsError as error:
        return f"The comparison with {name} is incomplete. {error.message}"
    if differences.left:
        remarks.append(f"These differ too, but were left as they are: {few(differences.left)}.")
    basis = f"Compared with {name}, using today's installed packages and ignored files."
    return " ".join([basis, *list(dict.fromkeys(remarks))[:2]])


def _compare_suite(job: RunningJob, spec: RunTestsSpec, run: SuiteRun, differences: Differences) -> list[str]:
    """Returns why some causes could not be judged."""
    if run.refused:
        return []
    tests_of = _tests_by_cause(run.report)
    # A failure of no test, such as that of a build, can only be had again by the same request.
    has_unnamed = not all(tests_of.values())
    did_not_compile = run.suite.runner in _COMPILED and any("::" not in test for test in run.report.failing)
    ids = run.selection.ids if has_unnamed or did_not_compile else list(run.report.failing)
    removed = set(differences.remove)
    kept = [test for test in ids if file_of(test) not in removed and os.path.exists(job.root / file_of(test))]
    if ids and not kept:
        return ["The failing tests' files are new."]
    old = SuiteRun(run.suite, replace(run.selection, ids=kept, fail_fast=False), _new_report(), None, None)
    _run_on_revision(job, spec, old, differences)

    before = _Before(old, [test for test in run.report.failing if file_of(test) not in removed])
    remarks = []
    for key, cause in run.report.causes.items():
        cause.already_failing, other = before.judge(cause, tests_of[key])
        if other:
            headline = shorten(job.clean(other.message).partition("\n")[0], 160)
            remarks.append(f"Another failure there kept a cause from being judged: {headline}")
    return remarks


def _new_report() -> Report:
    return Report(lambda test, detail: None)


def _tests_by_cause(report: Report) -> dict[CauseKey, set[str]]:
    """A cause lists only its first tests."""
    tests = {key: set(cause.tests) for key, cause in report.causes.items()}
    for test, key in report.failing.items():
        tests[key].add(test)
    return tests


class _Before:
    """What the run on the revision has shown."""

    def __init__(self, run: SuiteRun, failing_now: list[str]) -> None:
        self._failures: dict[str, list[Failure]] = {}  # by test; "" has those of no test
        for key, tests in _tests_by_cause(run.report).items():
            for test in tests or [""]:
                self._failures.setdefault(test, []).append(run.report.causes[key].first)
        outcomes = run.report.outcomes
        self._passed = {test for test, outcome in outcomes.items() if outcome == "passed"}
        # A file or a group fails as a whole when it does not load. If a test in it ran, it did load.
        loaded = all_containers(outcomes)
        self._passed |= loaded - set(outcomes)
        if run.ended_well and run.report.ran:
            self._passed.add("")
            if all("::" in test for test in self._failures):  # everything loaded, also what holds no test
                self._passed |= {test for test in failing_now if "::" not in test and test not in outcomes}
        self._passed -= set(self._failures)

    def judge(self, cause: Cause, tests: set[str]) -> tuple[bool | None, Failure | None]:
        """Whether it was there already. If that is unknown, also the failure that is in the way, if any."""
        tests = tests or {""}
        if not self._passed.isdisjoint(tests):
            return False, None
        failures = [failure for test in sorted(tests) for failure in self._failures.get(test, [])]
        unlike = [failure for failure in failures if not _is_alike(failure, cause.first)]
        if failures and not unlike:
            return True, None
        around = {"", *all_containers(tests)}
        in_the_way = unlike or [each for name in sorted(around) for each in self._failures.get(name, [])]
        return None, next(iter(in_the_way), None)


def _is_alike(one: Failure, other: Failure) -> bool:
    """Lines move, and messages hold values that change from run to run."""
    if not one.file:  # of "exit", nothing is known but the exit code
        return one.kind != "exit" and one.message.partition("\n")[0] == other.message.partition("\n")[0]
    return (one.kind, one.file) == (other.kind, other.file)


def _run_on_revision(job: RunningJob, spec: RunTestsSpec, run: SuiteRun, differences: Differences) -> None:
    _check_time(job)
    runner = runner_named(run.suite.runner)
    toolchain = runner.toolchain(job.root, run.suite)
    read = [*spec.policy.read, *toolchain.read, *own_python()[1]]
    policy = for_tests.take(job.afterwards, spec.policy, spec.services)
    policy = replace(policy, read=read, keep=[], cached=runner.cached(run.suite))
    suite = replace(run.suite, name=f"{run.suite.name}.compared")  # so pytest keeps another cache
    recent = bytearray()
    with sandboxed.open_process(policy) as process:
        command = runner.command(process.paths, suite, toolchain, run.selection)
        process.start(restoring.after_restoring(process, differences, command), toolchain)
        parser = runner.parser(process.paths, suite, toolchain, run.selection, run.report)

        def take(chunk: bytes) -> None:
            shown = parser.feed(chunk)
            recent.extend(chunk if shown is None else shown)
            del recent[:-_RECENT_BYTES]

        def should_stop() -> StopReason | None:
            parser.poll()
            job.progress(f"Comparing: {run.report.finished:,} of the failing tests have run on the revision")
            return StopReason.DONE if run.report.complete else job.stop_reason()

        run.status = process.wait(take, should_stop)
        bytecode.drop_stale(process.paths, everything=True)  # it is of the revision's files
        _check_time(job)
        if not restoring.was_restored(process):
            raise DevtoolsError("git_failed", "Its files could not be written into the sandbox.")
        run.output = recent.decode(errors="replace")
        parser.finish(run.status, run.output)
        explain_ending(job, run, policy.limits)


def _check_time(job: RunningJob) -> None:
    if reason := job.stop_reason():
        what = "The job was cancelled." if reason is StopReason.CANCELLED else "The job's time was used up."
        raise DevtoolsError(reason, what)
