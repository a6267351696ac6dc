"""Builds the results of run_tests and list_tests from the suites' runs."""

import contextlib
import re
import time
from collections import Counter
from collections.abc import Iterable

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import RunFields, set_status
from devtools_mcp.sandbox import guarantees
from devtools_mcp.testing import advice, causes, merging
from devtools_mcp.testing.ids import without_parameters
from devtools_mcp.testing.report import Cause
from devtools_mcp.testing.spec import FailureFields, TestListFields, TestRunFields
from devtools_mcp.testing.verdict import SuiteRun
from devtools_mcp.text import decode_plain, plural, replace_surrogates, shorten, strip_ansi
from devtools_mcp.workspace.paths import open_file

# Characters, without the fields that the tool adds. Detail stops at the soft limit, names at the hard one.
SOFT_LIMIT = 3600
HARD_LIMIT = 7200
_CHANGES_SHOWN = 3
# The line with the counts, for runners whose last line is something else.
_TALLY = re.compile(r" *Tests:? +(?:\d|no tests)|Ran \d+ test| *\d+ (?:passing|passed) \(|\u2139 tests \d")
_DEFAULT_NEXT = "What had finished is shown. Fix the cause, or run a narrower test_path."
_MORE_TIME = "a narrower test_path. A person can raise `timeout_seconds` under [tests] in devtools.toml."
_NEXT = {
    "timeout": f"What had finished is shown. If it hangs, fix that. If it is only slow, run {_MORE_TIME}",
    "runner_error": "The runner itself failed, and `output` says why. Check its settings and plugins.",
    "cancelled": "What had finished is shown.",
}


def of_run(job: RunningJob, runs: list[SuiteRun], notes: list[str], changes: TestRunFields) -> TestRunFields:
    # Among several suites, one that the selection left empty does not spoil the others' pass.
    none_failed = all((run.passed or run.is_empty) and not run.cut_short for run in runs)
    result: TestRunFields = {
        "passed": none_failed and any(run.passed for run in runs),
        "suites": [name for run in runs for name in run.suite_names][:20],
        "standby": any(run.report.standby for run in runs),
    }
    _describe_runs(result, job, runs, notes)
    result.update(_tally(runs))
    result.update(_since_last_run(job, runs))
    result.update(changes)
    found = _causes(runs)
    if found and not result["next"]:
        result["next"] = advice.on_snapshots(runs) + _how_to_read_more(job, found)
    elif runs and all(run.is_empty for run in runs):
        result["next"] = _why_nothing_ran(job, runs, result["counts"]["skipped"])
    elif result["passed"]:
        result["next"] = advice.on_prints(job, runs)
    result["printed"] = advice.printed(job, runs)
    job.output.overview(_overview(found))
    result["failures"], result["truncated"] = _fit_causes(job, result, found)
    return result


def of_listing(job: RunningJob, runs: list[SuiteRun], notes: list[str]) -> TestListFields:
    tests = [test for run in runs for test in run.report.listed]
    total = sum(max(run.report.selected or 0, len(run.report.listed)) for run in runs)
    result: TestListFields = {"total": total, "tests": []}
    _describe_runs(result, job, runs, notes)
    result["failures"], result["truncated"] = _fit_causes(job, result, _causes(runs), SOFT_LIMIT)
    job.output.overview("".join(f"{test}\n" for test in tests) + "\n")
    chars_left = HARD_LIMIT - 200 - causes.size(result)
    for test in map(job.clean, tests[:500]):
        chars_left -= causes.size(test) + 2
        if chars_left < 0:
            break
        result["tests"].append(test)
    if len(result["tests"]) < total:
        result["truncated"] = True
        next_line = len(result["tests"]) + 1
        rest = f'read_job_output(job_id="{job.id}", start_line={next_line})'
        result["next"] = f"Narrow it with test_path or name, or read on with {rest}."
    elif not tests:
        result["next"] = _near(job, runs) or result["next"]
    return result


def so_far(job: RunningJob, runs: list[SuiteRun]) -> TestRunFields:
    last = runs[-1]
    result: TestRunFields = {"sandbox": last.sandbox, "interpreter": last.interpreter, "root": str(job.root)}
    if last.why_wider:
        result["notes"] = [shorten(job.clean(last.why_wider), 600)]
    if not last.selection.list_only:
        result.update(_tally(runs))
    result["failures"], result["truncated"] = _fit_causes(job, result, _causes(runs))
    return result


def progress_line(run: SuiteRun) -> str:
    report = run.report
    if not (report.finished or report.running):
        return report.preparing or f"Loading the {run.suite.runner} tests"
    done = f"{report.finished:,} of {run.total:,}" if run.total else f"{report.finished:,}"
    so_far = "" if run.total else " so far"
    failed = report.counts["failed"] + report.counts["error"]
    line = f"{done} tests done{so_far}, {failed:,} failed"
    if report.running:
        test, since = next(iter(report.running.items()))
        line += f"; in {without_parameters(test)[:200]} for {time.monotonic() - since:.0f} s"
    return strip_ansi(replace_surrogates(line))


def evidence(job: RunningJob, run: SuiteRun) -> str:
    """The text in which to look for signs that the sandbox caused a failure."""
    texts = []
    for cause in _causes([run])[:30]:
        texts += [_source(job, cause), cause.first.message, cause.first.detail]
    return "\n".join([*texts, run.output[-4000:]])


def _near(job: RunningJob, runs: list[SuiteRun]) -> str:
    near = [shorten(job.clean(test), 150) for run in runs for test in run.report.near][:3]
    return f"Close to what you asked for: {', '.join(near)}" if near else ""


def _how_to_read_more(job: RunningJob, found: list[Cause]) -> str:
    if any(cause.tests for cause in found):
        what = "tracebacks and screenshots" if job.output.image_count else "tracebacks"
        return f'read_job_output(job_id="{job.id}", test=ID) has {what}. After a fix, use only="failed".'
    return f'read_job_output(job_id="{job.id}") has the whole output.'


def _why_nothing_ran(job: RunningJob, runs: list[SuiteRun], skipped: int) -> str:
    why = f": all {skipped} were skipped." if skipped else ". list_tests shows what there is."
    return f"No tests ran{why} {_near(job, runs)}".rstrip()


def _tally(runs: list[SuiteRun]) -> TestRunFields:
    counts = sum((run.report.counts for run in runs), Counter[str]())
    return {
        "counts": {
            "passed": counts["passed"],
            "failed": counts["failed"],
            "errors": counts["error"],
            "skipped": counts["skipped"],
        },
        "xfailed": counts["xfailed"],
        "xpassed": counts["xpassed"],
        "not_run": sum(run.report.unaccounted for run in runs),
        "extra_errors": sum(run.report.extra_errors for run in runs),
    }


def _describe_runs(result: RunFields, job: RunningJob, runs: list[SuiteRun], notes: list[str]) -> None:
    notes = list(notes)
    problem = next((run.problem for run in runs if run.problem), None)
    if runs and runs[-1].cut_short:
        problem = problem or job.stop_reason()
        notes.append(f"The suites after {runs[-1].suite.name} were not run.")
    notes += guarantees.notes(each for run in runs for each in run.lacks)
    notes += [note for run in runs for note in run.report.notes]
    set_status(result, problem)
    result |= {
        "next": _after_problem(job, runs, problem) if problem else "",
        "exit_code": _exit_code(runs),
        "seconds": round(job.elapsed, 2),
        "root": str(job.root),
        "interpreter": shorten("; ".join(_distinct(run.interpreter for run in runs)), 500),
        "sandbox": ", ".join(_distinct(run.sandbox for run in runs)),
        "notes": [shorten(job.clean(note), 600) for note in _distinct(notes)[:6]],
        "output": _output(runs),
    }
    if any(run.report.lacks_package for run in runs):
        result["lacks_package"] = True


def _after_problem(job: RunningJob, runs: list[SuiteRun], problem: str) -> str:
    if problem == "timeout" and (runs[-1].too_long or not runs[-1].problem):
        return (
            f"The tests need more than the {job.timeout:g} s allowed, and showed no sign of a hang. "
            f"What had finished is shown. Run {_MORE_TIME}"
        )
    if problem == "timeout" and runs[-1].report.preparing:
        return f"{runs[-1].report.preparing}, and the time ran out. read_job_output shows what it was doing."
    stopped = next((run.report for run in runs if run.problem), None)
    if problem == "crashed" and stopped and not (stopped.finished or stopped.running):
        return (
            "The runner stopped before any test. Fix what it needs to start and to load the project. "
            f'read_job_output(job_id="{job.id}") has the whole output.'
        )
    return _NEXT.get(problem, _DEFAULT_NEXT)


def _distinct(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def _exit_code(runs: list[SuiteRun]) -> int | None:
    """The first that is not 0. A suite that the selection left empty counts only if all are."""
    if not runs:
        return None
    counted = [run for run in runs if not run.is_empty] or runs
    for run in counted:
        if run.exit_code != 0:
            return run.exit_code
    return 0


def _output(runs: list[SuiteRun]) -> str:
    """The runner's closing line, or more of them where no failure explains the outcome."""
    for run in runs:
        unexplained = any(not cause.first.file or cause.urgent for cause in run.report.causes.values())
        if unexplained and not run.refused:
            tail = run.output.strip()
            return tail if len(tail) <= 1200 else "..." + tail[-1200:]
    summed_up = [run for run in runs if run.output and run.report.sums_up and not run.selection.list_only]
    if len(runs) == 1:
        return _summary_line(summed_up[0]) if summed_up else ""
    with_tests = [run for run in summed_up if not run.is_empty]
    failed_first = sorted(with_tests, key=lambda run: run.passed)
    return "\n".join(
        run.report.summary or f"{run.suite.name}: {_summary_line(run)}" for run in failed_first[:5]
    )


def _summary_line(run: SuiteRun) -> str:
    if run.report.summary:
        return run.report.summary
    lines = run.output.strip().splitlines() or [""]
    tallies = [line for line in lines if _TALLY.match(line)]
    last = tallies[-1] if tallies else lines[-1]
    return shorten(last.strip("= "), 160)


def _since_last_run(job: RunningJob, runs: list[SuiteRun]) -> TestRunFields:
    failing = [test for run in runs for test in run.newly_failing]
    fixed = [test for run in runs for test in run.fixed]

    def few(tests: list[str]) -> list[str]:
        return [job.clean(test) for test in tests if len(test) <= 160][:_CHANGES_SHOWN]

    return {
        "newly_failing": few(failing),
        "newly_failing_count": len(failing),
        "newly_fixed": few(fixed),
        "newly_fixed_count": len(fixed),
    }


def _causes(runs: list[SuiteRun]) -> list[Cause]:
    found = [cause for run in runs for cause in run.report.causes.values()]
    return causes.in_order(merging.merge(found))


def _fit_causes(
    job: RunningJob, result: RunFields, found: list[Cause], hard: int = HARD_LIMIT
) -> tuple[list[FailureFields], bool]:
    """As much of them as fits beside the rest of `result`, and whether any was cut."""
    used = causes.size(result)
    soft_left = SOFT_LIMIT - used
    hard_left = max(hard - used, 1500)
    return causes.fit(found, soft_left, hard_left, job.clean, lambda cause: _source(job, cause))


def _source(job: RunningJob, cause: Cause) -> str:
    """The line at fault. The runner named the file, so it is opened like any caller's path."""
    failure = cause.first
    if not failure.source and failure.file and failure.line:
        with contextlib.suppress(DevtoolsError), open_file(job.root, failure.file, job.hide) as file:
            text = decode_plain(file.read(2 << 20))
            lines = job.redactor.redact(text).split("\n")
            if failure.line <= len(lines):
                failure.source = lines[failure.line - 1].strip()
    return failure.source


def _overview(found: list[Cause]) -> str:
    if not found:
        return ""
    lines = [
        f"{plural(len(found), 'cause')} of failure; then the runner's output; then each failure in full."
    ]
    for number, cause in enumerate(found, 1):
        first = cause.first
        headline = strip_ansi(first.message).partition("\n")[0]
        lines.append(f"{number}. {first.file}:{first.line} ({plural(cause.count, 'test')}) {headline}")
        lines += [f"    {test}" for test in cause.tests[:3]]
    return "\n".join(lines) + "\n\n"
