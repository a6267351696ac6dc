"""The work of run_tests and list_tests, inside their worker."""

import os
import time

from devtools_mcp.changes.ignored import all_ignored
from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.report import report as report_changes
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.testing import history, memory, options, shared_servers, suite_run, suites, summary
from devtools_mcp.testing.ids import files_of
from devtools_mcp.testing.report import Failure, Report
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.registry import is_javascript
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.testing.spec import ListTestsSpec, RunTestsSpec, TestListFields, TestRunFields
from devtools_mcp.testing.verdict import SuiteRun, refuse_unknown_ids
from devtools_mcp.testing.without_script import without_script
from devtools_mcp.text import few
from devtools_mcp.workspace.state import changed_since

_CHANGES_CHARACTERS = 600
_EDIT_CHECK_SECONDS = 2  # runs longer than this are checked for edits made meanwhile

Selected = list[tuple[Suite, list[str]]]  # each suite with its part of the request; none: all of it


def run_tests(job: RunningJob, spec: RunTestsSpec) -> TestRunFields:
    notes = list(spec.notes)
    with shared_servers.take_turn(job, spec.policy, spec.user_state):
        if job.stop_reason():
            return {"status": "cancelled"}
        started_ns = time.time_ns()
        rounds = _Rounds(job, spec, list_only=False)
        runs = _rerun_failures(rounds, notes) if spec.only_failed else rounds.run(rounds.selected)
        if len(spec.targets) > 1 and not spec.only_failed:
            refuse_unknown_ids(runs)
        if spec.compare_with:
            from devtools_mcp.testing.comparison import compare  # late, to keep other runs quick

            notes.append(compare(job, spec, spec.compare_with, runs))
    check_for_edits = job.elapsed > _EDIT_CHECK_SECONDS
    if check_for_edits and (edited := changed_since(str(job.root), started_ns)):
        notes.append(f"`{edited}` changed during the run, which may have seen the old version or the new.")
    notes += [_left_out_note(suite) for suite in rounds.left_out]
    if not spec.script and any(is_javascript(run.suite.runner) for run in runs):
        notes.append("The runner ran alone, without the test script's options, builds and other steps.")
    if not runs:
        notes.append('No test is known to be failing here, so none was run. Use only="all".')
    changes: TestRunFields = {}
    reported = report_changes(changes, job, rounds.recorder, spec.policy, _CHANGES_CHARACTERS)
    how_to_apply = reported.how_to_apply
    if changes.get("changes_count") and options.updates_snapshots(spec.args):
        notes.append("This result is with the updated snapshots, which the project does not have yet.")
    elif how_to_apply and all_ignored(job.root, rounds.recorder.changes.entries):
        how_to_apply = ""  # reports, such as coverage: they stay listed, and can still be applied
    last_notes = [note for note in (*reported.notes, how_to_apply) if note]
    result = summary.of_run(job, runs, [*notes, *last_notes], changes)
    if result["failures"] and not spec.script:
        result["next"] += " Pass script=false again."
    if result["failures"] and spec.has_env:
        result["next"] += " Pass `env` again."
    if result["failures"] and spec.shared_services:
        result["next"] += " Pass shared_services=true again."
    return result


def list_tests(job: RunningJob, spec: ListTestsSpec) -> TestListFields:
    rounds = _Rounds(job, spec, list_only=True)
    return summary.of_listing(
        job, rounds.run(rounds.selected), [*spec.notes, *map(_left_out_note, rounds.left_out)]
    )


def _left_out_note(suite: Suite) -> str:
    return (
        f"""The test script leaves Playwright's tests out, as this did. Give suite="{suite.name}" for them."""
    )


class _Rounds:
    """Runs the suites of one request. only="failed" may need several rounds, of which the last counts."""

    def __init__(self, job: RunningJob, spec: RunTestsSpec, list_only: bool) -> None:
        self.job = job
        self.spec = spec
        self.recorder = Recorder(job, spec.scope)
        self._list_only = list_only
        found = suites.find_suites(job.root, spec.settings, spec.policy.hide)
        self.selected = suites.choose_all(job.root, found, spec.suite, spec.targets)
        if not spec.script:
            self.selected = [(without_script(job.root, suite, ids), ids) for suite, ids in self.selected]
        if spec.args:
            options.check([suite for suite, _ in self.selected], spec.args)
        self.past = history.load_regrouped(job.state, lambda stored: memory.regroup(stored, found))
        self.left_out = [suite for suite in found if suite.on_request and self._would_hold(suite)]
        if spec.only_failed:
            self.selected += [(suite, []) for suite in self.left_out if self.past.failing.get(suite.name)]
            self.left_out = []

    def _would_hold(self, suite: Suite) -> bool:
        """Whether the request takes in a suite that runs only on request, and has left it out."""
        if self.spec.suite or any(suite.name == chosen.name for chosen, _ in self.selected):
            return False
        return any(holds(target, suite.directory) for target in self.spec.targets)

    def run(self, selected: Selected, why_wider: str = "") -> list[SuiteRun]:
        runs: list[SuiteRun] = []
        for suite, ids in selected:
            run = self._new_run(suite, ids)
            run.why_wider = why_wider
            run.is_last = len(runs) + 1 == len(selected)
            runs.append(run)
            try:
                suite_run.run_last(self.job, self.spec, runs, None if self._list_only else self.recorder)
            except DevtoolsError as error:
                if len(selected) == 1:
                    raise
                run.refused = True  # the other suites still run
                run.report.lacks_package = error.lacks_package
                message = f"The suite {suite.name} could not run: {error}"
                run.report.fail(Failure("", message, error.code), urgent=True)
            if not self._list_only:
                memory.remember(self.job, run, self.past, self.spec.conditions)
            if self.must_stop([run]):
                last_suite, _ = selected[-1]
                run.cut_short = suite is not last_suite
                break
        return runs

    def must_stop(self, runs: list[SuiteRun]) -> bool:
        has_failed = any(run.report.broken for run in runs)
        return bool(self.job.stop_reason()) or (self.spec.fail_fast and has_failed)

    def _new_run(self, suite: Suite, ids: list[str]) -> SuiteRun:
        selection = Selection(ids, self.spec.name, self.spec.fail_fast, self._list_only, self.spec.args)
        failed_before = self.past.failing.get(suite.name)
        report = Report(self.job.output.detail)
        report.clean = self.job.clean
        report.keep_image = self.job.output.image
        seconds_before = self.past.seconds.get(memory.timing_key(suite, selection))
        return SuiteRun(suite, selection, report, failed_before, seconds_before)


def _rerun_failures(rounds: _Rounds, notes: list[str]) -> list[SuiteRun]:
    """Runs the known failures. For one whose id is gone: its file, and then, rather than pass, everything."""
    job, spec = rounds.job, rounds.spec
    known: memory.Known = {}
    first: Selected = []
    for suite, ids in rounds.selected:
        failures = known[suite.name] = memory.among(rounds.past.failing.get(suite.name, []), ids, spec.name)
        if failures and (again := memory.ids_to_rerun(job, suite, failures, ids)) is not None:
            first.append((suite, again))
    why_wider = ""
    if any(history.WHOLE_SUITE in failures for failures in known.values()):
        why_wider = "An earlier failure belonged to no single test, so this run takes all the selected tests."
        notes.append(why_wider)
    runs = rounds.run(first, why_wider)
    unaccounted = _unaccounted(known, runs)
    gone = [test for tests in unaccounted.values() for test in tests]
    if not gone or rounds.must_stop(runs) or not all(run.ran_everything for run in runs):
        return runs

    wider = [(run.suite, _with_files(job, run, unaccounted[run.suite.name])) for run in runs]
    not_found = f"Known failures were not found under their ids ({few(gone, 2)}), so this run takes"
    why_wider = f"{not_found} their files."
    if wider != first:
        runs = rounds.run(wider, why_wider)
    still_gone = _unaccounted(known, runs)
    if any(still_gone.values()) and all(run.passed or run.is_empty for run in runs):
        why_wider = f"{not_found} all the selected tests."
        runs = rounds.run(rounds.selected, why_wider)
        for run in runs:
            if run.passed and not (run.selection.ids or spec.name or spec.args):
                history.update(
                    job.state, history.Update(run.suite.name, settled=set(still_gone[run.suite.name]))
                )
    elif wider == first:
        return runs
    notes.append(why_wider)
    return runs


def _unaccounted(known: memory.Known, runs: list[SuiteRun]) -> memory.Known:
    return known | {run.suite.name: memory.unaccounted(run, known[run.suite.name]) for run in runs}


def _with_files(job: RunningJob, run: SuiteRun, gone: list[str]) -> list[str]:
    """The run's selection, and the files of these tests."""
    if not run.selection.ids:
        return []
    files = [file for file in files_of(gone) if os.path.exists(job.root / file)]
    return list(dict.fromkeys([*run.selection.ids, *files]))
