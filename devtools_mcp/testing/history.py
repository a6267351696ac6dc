"""What failed and what passed in earlier runs, and how long they took."""

import contextlib
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import check_version, locked, read_json, write_json

HISTORY_VERSION = 1
_TIMED_SELECTIONS = 50
_MAX_PASSED = 50_000  # the latest; a test that is forgotten is not called newly failing


@dataclass
class History:
    failing: dict[str, list[str]] = field(default_factory=dict)  # by suite; redacted
    seconds: dict[str, float] = field(default_factory=dict)  # by a digest of the selection
    passed: list[int] = field(default_factory=list)  # checksums of the tests and files that last passed


def load(state: Path) -> History:
    """A history that cannot be read counts as empty."""
    with contextlib.suppress(DevtoolsError, OSError, ValueError, KeyError, TypeError, AttributeError):
        if data := read_json(state / "tests.json"):
            check_version(data["version"], HISTORY_VERSION, "The history of tests")
            failing = {suite: [str(test) for test in tests] for suite, tests in data["failing"].items()}
            seconds = {key: float(value) for key, value in data["seconds"].items()}
            passed = [each for each in data.get("passed", []) if isinstance(each, int)]
            return History(failing, seconds, passed)
    return History()


def load_regrouped(state: Path, regroup: Callable[[dict[str, list[str]]], dict[str, list[str]]]) -> History:
    """With its failures moved to the suites that hold them now, also on disk."""
    history = load(state)
    if regroup(history.failing) != history.failing:
        with contextlib.suppress(DevtoolsError, OSError), locked(state / "tests.lock"):
            history = load(state)
            _save(state, replace(history, failing=regroup(history.failing)))
        history.failing = regroup(history.failing)
    return history


def checksum(suite: str, test: str) -> int:
    return zlib.crc32(f"{suite}\0{test}".encode(errors="replace"))


def update(
    state: Path,
    suite: str,
    failing: list[str],
    settled: set[str],
    timed: dict[str, float],
    passed: Iterable[str] = (),
    not_passed: Iterable[str] = (),
) -> None:
    """`settled` holds the tests that failed before and no longer do."""
    with contextlib.suppress(DevtoolsError, OSError), locked(state / "tests.lock"):
        history = load(state)  # another job may have ended since this one began
        kept = [test for test in history.failing.get(suite, []) if test not in settled]
        history.failing[suite] = list(dict.fromkeys([*kept, *failing]))
        timings = list((history.seconds | timed).items())
        history.seconds = dict(timings[-_TIMED_SELECTIONS:])
        latest = {checksum(suite, test) for test in passed}
        outdated = {checksum(suite, test) for test in not_passed}
        earlier = [each for each in history.passed if each not in latest and each not in outdated]
        history.passed = [*earlier, *(latest - outdated)][-_MAX_PASSED:]
        _save(state, history)


def _save(state: Path, history: History) -> None:
    write_json(state / "tests.json", {"version": HISTORY_VERSION, **vars(history)})
