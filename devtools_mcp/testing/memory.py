"""Which tests are known to fail. A failure is forgotten only when a run has accounted for it."""

import os
import re
import zlib
from dataclasses import asdict

from devtools_mcp.guest.selection import Wanted
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.testing import history
from devtools_mcp.testing.history import EVERYTHING, WHOLE_SUITE, History
from devtools_mcp.testing.ids import all_containers, containers_of, file_of, files_of, function_of
from devtools_mcp.testing.options import updates_snapshots
from devtools_mcp.testing.report import MAX_TESTS
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.registry import RUNNERS
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.testing.verdict import SuiteRun

# With the others, two tests can have one id, and a pass says nothing until all of them have run.
_UNIQUE_IDS = ("pytest", "unittest", "django", "go")
_LOAD_ALL_FIRST = ("pytest", "unittest", "django")
# pytest numbers the parameters that have no name, as in `test_a[case2]`. Adding one renumbers the rest.
_NUMBERED = re.compile(r"[\[-][A-Za-z_]\w*\d[\]-]")
_MASK = "[REDACTED"

Known = dict[str, list[str]]  # by the suite's name


def regroup(stored: Known, suites: list[Suite]) -> Known:
    """Each failure under the suite that holds it now. A suite's name changes when another is added."""
    by_name = {suite.name: suite for suite in suites}
    known: Known = {name: [] for name in stored if name in by_name}
    for name, tests in stored.items():
        for test in tests:
            if name in by_name and (test == WHOLE_SUITE or _holds(by_name[name], test)):
                known[name].append(test)
            elif owner := _owner(suites, test):
                known.setdefault(owner.name, []).append(test)
            else:  # it could be anywhere now
                for suite in suites:
                    known.setdefault(suite.name, []).append(WHOLE_SUITE)
    return {name: list(dict.fromkeys(tests)) for name, tests in known.items()}


def among(known: list[str], selected: list[str], name: str = "") -> list[str]:
    """The known failures that a selection concerns."""
    wanted = set(selected)
    around = all_containers(selected)
    named = Wanted([], name)
    found = []
    for test in known:
        is_selected = not wanted or test in around or not wanted.isdisjoint(containers_of(test))
        if test == WHOLE_SUITE or (is_selected and (test in named or "::" not in test)):
            found.append(test)
    return found


def ids_to_rerun(job: RunningJob, suite: Suite, failures: list[str], selected: list[str]) -> list[str] | None:
    """The selection that runs these failures again. None if none of their files is left."""
    around = all_containers(selected)
    if WHOLE_SUITE in failures or not around.isdisjoint(failures):
        return selected
    ids = []
    for test in failures:
        if os.path.exists(job.root / file_of(test)):
            is_numbered = suite.runner == "pytest" and _NUMBERED.search(test.partition("::")[2])
            ids.append(function_of(test) if is_numbered else test)
    return list(dict.fromkeys(ids)) or None


def remember(job: RunningJob, run: SuiteRun, past: History, conditions: str) -> None:
    """Store what the run has shown, and fill in its `failing`, `newly_failing`, `fixed` and `settled`."""
    report = run.report
    run.failing = [job.redactor.redact_plainly(test) for test in report.failing]
    run.newly_failing = _newly_failing(run, set(past.passed), conditions)
    known = set(run.failed_before or ()) - set(run.failing)
    outcomes = report.outcomes
    if any(_MASK in test for test in known):  # ids are stored as they are shown
        outcomes = {job.redactor.redact_plainly(test): outcome for test, outcome in outcomes.items()}
    args = run.selection.args
    is_hypothetical = updates_snapshots(args)  # the project gets them only when they are applied
    passed = []
    if (run.ran_everything or run.suite.runner in _UNIQUE_IDS) and not is_hypothetical:
        settling = ("passed",) if args else ("passed", "skipped")  # an option may have skipped it
        run.settled = {test for test in known if outcomes.get(test) in settling}
        run.fixed = [test for test, outcome in outcomes.items() if outcome == "passed" and test in known]
        passed = [test for test, outcome in report.outcomes.items() if outcome == "passed"]
    timed = {}
    if run.ran_everything and not (run.selection.name or args):
        _settle_unreported(job, run, known - outcomes.keys(), set(outcomes))
        timed[timing_key(run.suite, run.selection)] = round(run.seconds, 2)
    is_unnamed = any(not cause.first.test for cause in report.causes.values())
    failing = [*run.failing, WHOLE_SUITE] if is_unnamed or len(run.failing) >= MAX_TESTS else run.failing
    passed += files_of(passed)  # a file fails as a whole when it no longer loads
    failed_with = past.conditions.get(run.suite.name, {})
    run.fixed = [test for test in run.fixed if failed_with.get(test, "") == conditions]

    news = history.Update(run.suite.name, failing, run.settled, timed, passed, [*report.failing], conditions)
    selected = [job.redactor.redact_plainly(each) for each in run.selection.ids] or [EVERYTHING]
    if is_unnamed and not (report.finished or report.running):
        news.unstarted = selected
    elif _has_started_well(run):
        news.started = selected
    history.update(job.state, news)


def _has_started_well(run: SuiteRun) -> bool:
    """Whether it got past every point at which this selection could fail before its first test."""
    if run.selection.name or run.selection.args or run.suite.skips_steps or not run.report.finished:
        return False
    return run.ran_everything or run.suite.runner in _LOAD_ALL_FIRST


def _newly_failing(run: SuiteRun, passed_before: set[int], conditions: str) -> list[str]:
    """Only what is known to have passed. A test that never ran here may always have failed."""
    failed_before = set(run.failed_before or ())
    return [
        shown
        for test, shown in zip(run.report.failing, run.failing, strict=True)
        if history.checksum(run.suite.name, test, conditions) in passed_before and shown not in failed_before
    ]


def unaccounted(run: SuiteRun, failures: list[str]) -> list[str]:
    """Those of these known failures that the run neither saw fail nor settled."""
    seen = {*run.failing, *run.settled, *run.report.outcomes, WHOLE_SUITE}
    return [test for test in failures if test not in seen]


def timing_key(suite: Suite, selection: Selection) -> str:
    description = ascii([suite.name, asdict(selection)])
    return f"{zlib.crc32(description.encode()):x}"


def _settle_unreported(job: RunningJob, run: SuiteRun, unreported: set[str], reported: set[str]) -> None:
    """Such an id is a file or a group that had failed as a whole, or a test that was renamed or removed."""
    if not unreported:
        return
    selected = set(run.selection.ids)
    ran_in = all_containers(reported)
    # A file that does not load may hide any test, and a conftest.py or a crate those of other files.
    all_loaded = reported.issuperset(run.failing)
    new_failures = [file_of(test) for test in set(run.failing) - set(run.failed_before or ())]

    def was_run(path: str) -> bool:
        return not selected or not selected.isdisjoint(containers_of(path))

    for test in sorted(unreported):
        file = file_of(test)
        exists = os.path.exists(job.root / file)
        if test == WHOLE_SUITE:
            is_settled = not (selected or run.suite.skips_steps)
        elif was_run(test) and (test in ran_in or (test == file and exists and all_loaded)):
            is_settled = True
            if run.passed or test == file:
                run.fixed.append(test)
        elif was_run(function_of(test)) and function_of(test) in ran_in:
            is_settled = True  # its parameters have changed
        elif was_run(file) and file in new_failures:
            is_settled = True
            new_failures.remove(file)  # which has taken its place
        else:  # it may have moved to any other file
            is_settled = not selected and all_loaded and (file in ran_in or not exists)
        if is_settled:
            run.settled.add(test)


def _holds(suite: Suite, test: str) -> bool:
    file = file_of(test)
    return holds(suite.directory, file) and not any(holds(inner, file) for inner in suite.nested)


def _owner(suites: list[Suite], test: str) -> Suite | None:
    suffix = os.path.splitext(file_of(test))[1]
    holding = [suite for suite in suites if test != WHOLE_SUITE and _holds(suite, test)]
    fitting = [suite for suite in holding if suffix in RUNNERS.get(suite.runner, ())]
    return max(fitting or holding, key=lambda suite: len(suite.directory), default=None)
