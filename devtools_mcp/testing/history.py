"""What failed and what passed in earlier runs, and how long they took."""

import contextlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import check_version, locked, read_json, write_json
from devtools_mcp.testing.ids import containers_of

HISTORY_VERSION = 1
WHOLE_SUITE = "."  # stands for a failure that no test is to blame for, such as that of a build step
EVERYTHING = ""  # in place of a selection's ids, if it has none
_TIMED_SELECTIONS = 50
_MAX_PASSED = 50_000  # the latest; a test that is forgotten is not called newly failing


@dataclass
class History:
    failing: dict[str, list[str]] = field(default_factory=dict)  # by suite; redacted
    seconds: dict[str, float] = field(default_factory=dict)  # by a digest of the selection
    passed: list[int] = field(default_factory=list)  # checksums of the tests and files that last passed
    # By suite and failing test: the digest of the variables and services that it failed with, if it had any.
    conditions: dict[str, dict[str, str]] = field(default_factory=dict)
    # By suite: the selections that failed before their first test. Only while WHOLE_SUITE stands for no more.
    unstarted: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Update:
    """What one run has shown of its suite."""

    suite: str
    failing: list[str] = field(default_factory=list)
    settled: set[str] = field(default_factory=set)  # failed before, and no longer do
    timed: dict[str, float] = field(default_factory=dict)
    passed: list[str] = field(default_factory=list)
    not_passed: list[str] = field(default_factory=list)
    conditions: str = ""
    unstarted: list[str] = field(default_factory=list)  # its selection, if it failed before its first test
    started: list[str] = field(default_factory=list)  # its selection, if it got well past that point


def load(state: Path) -> History:
    """A history that cannot be read counts as empty."""
    with contextlib.suppress(DevtoolsError, OSError, ValueError, KeyError, TypeError, AttributeError):
        if data := read_json(state / "tests.json"):
            check_version(data["version"], HISTORY_VERSION, "The history of tests")
            failing = {suite: [str(test) for test in tests] for suite, tests in data["failing"].items()}
            seconds = {key: float(value) for key, value in data["seconds"].items()}
            passed = [each for each in data.get("passed", []) if isinstance(each, int)]
            conditions = {suite: dict(tests) for suite, tests in data.get("conditions", {}).items()}
            unstarted = {suite: list(map(str, ids)) for suite, ids in data.get("unstarted", {}).items()}
            return History(failing, seconds, passed, conditions, unstarted)
    return History()


def load_regrouped(state: Path, regroup: Callable[[dict[str, list[str]]], dict[str, list[str]]]) -> History:
    """With its failures moved to the suites that hold them now, also on disk."""
    history = load(state)
    if regroup(history.failing) != history.failing:
        with contextlib.suppress(DevtoolsError, OSError), locked(state / "tests.lock"):
            history = load(state)
            # WHOLE_SUITE may now stand for lost tests too.
            _save(state, replace(history, failing=regroup(history.failing), unstarted={}))
        history.failing = regroup(history.failing)
    return history


def checksum(suite: str, test: str, conditions: str) -> int:
    return zlib.crc32(f"{conditions}{suite}\0{test}".encode(errors="replace"))


def update(state: Path, news: Update) -> None:
    with contextlib.suppress(DevtoolsError, OSError), locked(state / "tests.lock"):
        history = load(state)  # another job may have ended since this one began
        _update_failures(history, news)
        timings = list((history.seconds | news.timed).items())
        history.seconds = dict(timings[-_TIMED_SELECTIONS:])
        latest = {checksum(news.suite, test, news.conditions) for test in news.passed}
        outdated = {checksum(news.suite, test, news.conditions) for test in news.not_passed}
        earlier = [each for each in history.passed if each not in latest and each not in outdated]
        history.passed = [*earlier, *(latest - outdated)][-_MAX_PASSED:]
        _save(state, history)


def _update_failures(history: History, news: Update) -> None:
    suite = news.suite
    kept = [test for test in history.failing.get(suite, []) if test not in news.settled]
    unstarted = history.unstarted.pop(suite, [])
    if WHOLE_SUITE not in kept:
        unstarted = []
    elif unstarted:
        unstarted = [each for each in unstarted if not _takes_in(news.started, each)]
        if not unstarted:
            kept.remove(WHOLE_SUITE)
    failed_later_before = WHOLE_SUITE in kept and not unstarted
    failed_later_now = WHOLE_SUITE in news.failing and not news.unstarted
    if not (failed_later_before or failed_later_now):  # only a whole run can settle those
        history.unstarted[suite] = list(dict.fromkeys([*unstarted, *news.unstarted]))

    failing = history.failing[suite] = list(dict.fromkeys([*kept, *news.failing]))
    conditions = history.conditions.get(suite, {}) | dict.fromkeys(news.failing, news.conditions)
    history.conditions[suite] = {test: conditions[test] for test in failing if conditions.get(test)}


def _takes_in(selection: list[str], target: str) -> bool:
    return any(each in selection for each in (EVERYTHING, *containers_of(target)))


def _save(state: Path, history: History) -> None:
    write_json(state / "tests.json", {"version": HISTORY_VERSION, **vars(history)})
