"""A long suite is no hang, and loading is no test time."""

import json
import time

import pytest

from devtools_mcp.testing.pace import Pace
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.events import EventParser
from devtools_mcp.testing.summary import progress_line
from devtools_mcp.testing.verdict import SuiteRun
from tests.support import write
from tests.testing.projects import run


@pytest.mark.parametrize(
    ("each", "running_for", "stuck"),
    [
        (5, [9], []),
        (100, [95], []),  # as slow as the tests before it
        (1, [60], [0]),
        (1, [200, 1], [0]),  # while another process goes on
        (140, [155], [0]),
    ],
)
def test_only_a_test_that_is_long_for_its_suite_may_hang(each, running_for, stuck):
    now, report = time.monotonic(), Report(lambda *_: None)
    last_end = now - min(running_for)
    report.pace.note_end(last_end - each, last_end)
    report.running = {number: now - seconds for number, seconds in enumerate(running_for)}
    timed_out = SuiteRun(None, None, report, None, None)
    timed_out.note_timeout(300)
    assert (timed_out.stuck, timed_out.too_long) == (stuck, not stuck)


def test_the_estimate_leaves_out_loading_and_waits_for_enough_tests():
    pace = Pace(0)
    pace.note_end(100, 110)
    assert pace.seconds_left(3, 1000, now=115) is None
    assert pace.seconds_left(21, 1000, now=120) == 489.5


@pytest.mark.parametrize(
    ("event", "is_last", "total", "line"),
    [
        ("selected", True, 20, "20 of 20 tests done, 0 failed"),
        ("more", True, None, "20 tests done so far, 0 failed"),  # further files may follow
        ("selected", False, None, "20 tests done so far, 0 failed"),
    ],
)
def test_progress_has_no_total_or_estimate_while_more_tests_may_come(event, is_last, total, line):
    report = Report(lambda *_: None)
    report.pace.note_end(None, time.monotonic() - 10)
    events = [{"event": event, "count": 20}, *[{"event": "finish", "id": "a", "outcomes": ["passed"]}] * 20]
    EventParser(report).feed("".join(f"{json.dumps(each)}\n" for each in events).encode())
    working = SuiteRun(None, None, report, None, None, is_last=is_last)
    assert (working.total, progress_line(working)) == (total, line)
    assert working.seconds_left() == (0 if total else None)
    working.seconds_before = 10_000  # an earlier run was slower
    assert (working.seconds_left() == 0) == bool(total)


@pytest.mark.full
def test_a_suite_longer_than_its_timeout_blames_no_test(python_root):
    tests = "import pytest, time\n@pytest.mark.parametrize('n', range(600))\ndef test_a(n): time.sleep({})"
    first = run(write(python_root, {"test_a.py": tests.format(0.1)}), "list_tests")
    write(python_root, {"devtools.toml": f"[tests]\ntimeout_seconds = {max(5, 2 * first['seconds'])}"})
    result = run(python_root)
    assert (result["code"], result["passed"], result["failures"]) == ("timeout", False, [])
    assert "no sign of a hang" in result["next"] and result["not_run"]
    again = run(write(python_root, {"test_a.py": tests.format(0), "devtools.toml": ""}))
    assert again["passed"] and not again["newly_fixed"]
