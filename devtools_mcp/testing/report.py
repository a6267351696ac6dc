"""The results of one suite's run. They come from project code, so every collection here has a limit."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from devtools_mcp.guest.selection import Wanted
from devtools_mcp.testing import variables
from devtools_mcp.testing.pace import Pace

OUTCOMES = ("passed", "failed", "error", "skipped", "xfailed", "xpassed")
MAX_CAUSES = 2000
MAX_TESTS = 200_000  # failing or listed ids that are remembered
MAX_ID_CHARACTERS = 20 << 20  # in all, and as many again for outcomes
MAX_RUNNING = 1000
FEW_TESTS = 20
_IDS_PER_CAUSE = 50
_EXCEPTION = re.compile(r"(?!Assert)\w+(?:Error|Exception|Exist|Found|Match|Configured)")
_VAGUE = re.compile(r"NoneType|undefined|null")

CauseKey = tuple[str, str, int]  # the kind, then the file and line or else the headline
_OVERFLOW: CauseKey = ("", "", -1)


@dataclass
class Failure:
    test: str  # an id that can be sent back; empty if no test is to blame
    message: str  # its first line names the cause
    kind: str = ""  # the exception's type; with the place, it is what failures are grouped by
    file: str = ""  # relative to the root
    line: int = 0
    source: str = ""
    detail: str = ""  # the traceback and what it printed, for read_job_output
    by_kind: bool = False  # group by `kind` alone, wherever it happened
    raised_at: str = ""  # a library's line, if it passed through none of the project's
    frames: list[variables.Frame] = field(default_factory=list)  # not yet masked; the one at fault is first
    locals: dict[str, str] | None = None  # made from those

    @property
    def is_in_its_test(self) -> bool:
        """Whether the line at fault is in the test's own file."""
        return self.test.startswith(f"{self.file}::")


@dataclass
class Cause:
    first: Failure
    tests: list[str] = field(default_factory=list)  # the first few
    count: int = 0
    urgent: bool = False  # a hang or a crash, which is shown first
    compared: bool = False  # with a revision; if so, the next is None where it cannot be told
    already_failing: bool | None = None


class Report:
    def __init__(self, keep_detail: Callable[[str, str], None]) -> None:
        self.selected: int | None = None  # None: the runner does not say beforehand
        self.selected_is_final = False  # some runners count file by file, as they go
        self.finished = 0
        self.counts: Counter[str] = Counter()
        self.extra_errors = 0  # those in `counts` that are outside any test
        self.running: dict[str, float] = {}  # test -> when it started
        self.pace = Pace(time.monotonic())
        self.causes: dict[CauseKey, Cause] = {}
        self.failing: dict[str, CauseKey] = {}  # each with its last cause
        self.outcomes: dict[str, str] = {}  # "failed", "passed" or "skipped"
        self.listed: list[str] = []
        self.near: list[str] = []  # for a selection that matched nothing
        self.notes: list[str] = []
        self.lacks_package = False  # one that install_packages could install
        self.printed: dict[str, str] = {}  # by a few tests that passed
        self.complete = False  # the runner reached its own end
        self.exit_code: int | None = None  # as the runner reported it, in case we have to end its process
        self.empty_code = 5  # beside 0, the exit code that means "no tests"
        self.places: list[tuple[str, int, str]] = []  # where it hung or crashed: file, line, stack
        self.stopped_early = False  # after a failure, with tests left that it had not counted as selected
        self.standby = False
        self.preparing = ""  # the line for progress, until the runner itself has started
        self.sums_up = True  # the runner's last line of output is about the whole run
        self.summary = ""  # to show in place of that line
        self.keep_detail = keep_detail
        self.keep_image: Callable[[str, bytes], None] = lambda test, data: None
        self.clean: variables.Clean = str  # masks a value, before it is cut
        self._last_counted: tuple[str, CauseKey] | None = None  # until that test has ended
        self._by_headline: dict[str, CauseKey] = {}
        self._id_chars_left = MAX_ID_CHARACTERS
        self._outcome_chars_left = MAX_ID_CHARACTERS  # apart, so that passes cannot crowd out failures

    def start(self, test: str) -> None:
        now = time.monotonic()
        self.pace.note_start(now)
        if len(self.running) < MAX_RUNNING:
            self.running[test] = now

    def fail(self, failure: Failure, urgent: bool = False) -> None:
        """Why a test failed. It is counted by `finish` or `count`."""
        values = ""
        if failure.frames:
            failure.locals, values = variables.describe(failure.frames, self.clean)
            failure.frames = []
        detail = f"{failure.detail or failure.message}\n{values}"
        self.keep_detail(failure.test or failure.file or "run", detail.removesuffix("\n"))
        key = self._key_of(failure)
        if key not in self.causes and len(self.causes) >= MAX_CAUSES and not urgent:
            key = _OVERFLOW
            failure = Failure(failure.test, f"Further causes, past the first {MAX_CAUSES:,}")
        if key not in self.causes:
            # Later causes are only ever named, so less of their text is kept.
            limit = 20_000 if len(self.causes) < 100 else 2000
            failure.message = failure.message[:limit]
            failure.detail = failure.detail[-limit:]
            self.causes[key] = Cause(failure, urgent=urgent)
        cause = self.causes[key]
        if (failure.test, key) != self._last_counted:  # several subtests can fail alike
            self._last_counted = failure.test, key
            cause.count += 1
            has_room = len(cause.tests) < _IDS_PER_CAUSE and failure.test not in cause.tests
            if failure.test and has_room and self._fits(failure.test):
                cause.tests.append(failure.test)
        if failure.test and len(self.failing) < MAX_TESTS and self._fits(failure.test):
            self.failing[failure.test] = key

    def finish(self, test: str, *outcomes: str) -> None:
        """A selected test has ended. It can have two outcomes, as when it passes and its teardown fails."""
        self.finished += 1
        self.pace.note_end(self.running.pop(test, None), time.monotonic())
        self.counts.update(outcome for outcome in outcomes if outcome in OUTCOMES)
        self._last_counted = None
        if len(self.outcomes) < MAX_TESTS:
            self._keep_outcome(test, outcomes)

    def count(self, *outcomes: str) -> None:
        """For what is not a selected test, such as a file that does not load."""
        self.extra_errors += outcomes.count("error")
        self.counts.update(outcome for outcome in outcomes if outcome in OUTCOMES)

    def add_listed(self, test: str) -> None:
        if len(self.listed) < MAX_TESTS and self._fits(test):
            self.listed.append(test)

    def add_printed(self, test: str, text: str) -> None:
        if text.strip() and len(self.printed) < FEW_TESTS:
            self.printed[test] = text

    def suggest(self, ids: list[str], name: str, others: Iterable[str]) -> None:
        """If the selection matched nothing, note which of the other tests it may have meant."""
        if not (self.finished or self.listed or self.near):
            self.near = Wanted(ids, name).close_to(others)

    @property
    def ran(self) -> int:
        return sum(self.counts[outcome] for outcome in ("passed", "failed", "xfailed", "xpassed"))

    @property
    def broken(self) -> bool:
        return bool(self.causes or self.counts["failed"] or self.counts["error"])

    @property
    def unaccounted(self) -> int:
        return max((self.selected or 0) - self.finished, len(self.running))

    def _keep_outcome(self, test: str, outcomes: tuple[str, ...]) -> None:
        """Several tests can have one id. It has failed if any of them did."""
        seen = {*outcomes, self.outcomes.get(test)}
        self._outcome_chars_left -= len(test)
        if self._outcome_chars_left <= 0:
            return
        if "failed" in seen or "error" in seen:
            self.outcomes[test] = "failed"
        else:
            self.outcomes[test] = "passed" if "passed" in seen else "skipped"

    def _key_of(self, failure: Failure) -> CauseKey:
        if failure.by_kind:
            return failure.kind, "", 0
        headline = failure.message.partition("\n")[0][:200]
        if not failure.file:
            return failure.kind, headline, 0
        key = failure.kind, failure.file, failure.line
        is_new = key not in self.causes and len(self.causes) < MAX_CAUSES
        if is_new and failure.raised_at:  # its file and line only say where the test is defined
            return self._by_headline.setdefault(f"{failure.raised_at} {headline}", key)
        if is_new and _was_raised_by_a_library(failure, headline):
            return self._by_headline.setdefault(headline, key)
        return key

    def _fits(self, test: str) -> bool:
        self._id_chars_left -= len(test)
        return self._id_chars_left > 0


def _was_raised_by_a_library(failure: Failure, headline: str) -> bool:
    """When a library raises, each test has a different deepest project line. Group those by message."""
    is_specific = len(headline) >= 40 and not _VAGUE.search(headline)
    return failure.is_in_its_test and is_specific and bool(_EXCEPTION.fullmatch(failure.kind))
