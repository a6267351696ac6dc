"""Many calls of every kind, 50 at a time, on one real server while suites run."""

import itertools
import os
import statistics
import time
from collections import Counter

import pytest

from tests.migrations.projects import ITEMS
from tests.stress.processes import read, resident_mb
from tests.stress.scenes import LONG, SUITE, store
from tests.support import commit_all, user_config, wait_until, write

pytestmark = pytest.mark.full

CALLS = 10_000 if LONG else 1500
AT_ONCE = 50
BUSY = "import time\ndef test_busy():\n while True: print(sum(range(99999)))"


def mixture(job_id):
    """Endless calls, each with a check of its answer. Those that start a process are 1 in 50."""
    for n in itertools.count():
        page = n % 200
        yield from [
            ("read_document", {"path": f"docs/{page}.md"}, lambda r, p=page: f"page{p}x" in r["content"]),
            ("read_document", {"path": f"no{n}.md"}, lambda r: r["code"] == "not_found"),
            ("list_directory", {"path": "docs"}, lambda r: r["entries"]),
            ("search_documents", {"query": f"page{page}x"}, lambda r: len(r["matches"]) == 1),
            ("query_readonly", {"sql": f"SELECT {n}"}, lambda r, n=n: r["rows"] == [[n]]),
            ("describe_schema", {}, lambda r: r["tables"]),
            ("list_migrations", {}, lambda r: r["counts"] == {"applied": 1}),
            ("get_job", {"job_id": job_id}, lambda r: r["counts"]["failed"] == 1),
            ("read_job_output", {"job_id": job_id}, lambda r: "test_z" in r["content"]),
            ("run_tests", {f"key{n}": 1}, lambda r: r["code"] == "invalid_arguments"),
        ]
        if n % 20 == 0:
            yield "run_tests", {"test_path": "test_a.py::test_a"}, lambda r: r["passed"] or r["progress"]
            yield "show_changes", {}, lambda r: r["files"] == []
        if n % 20 == 10:
            yield "run_program", {"argv": ["touch", "new"]}, lambda r: r["changes_count"] or r["progress"]
            yield "show_history", {}, lambda r: len(r["commits"]) == 1


def drive(server, calls, seconds):
    """Keep AT_ONCE calls open until all are answered. Each one's time is added to `seconds`."""
    waiting = {}
    while True:
        for tool, arguments, check in itertools.islice(calls, AT_ONCE - len(waiting)):
            request = server.send("tools/call", {"name": tool, "arguments": arguments})
            waiting[request] = tool, check, time.monotonic()
        if not waiting:
            return
        answer = server.answer()
        tool, check, sent = waiting.pop(answer["id"])
        seconds.append(time.monotonic() - sent)
        result = answer["result"]["structuredContent"]
        assert result.get("code") in (None, "not_found", "invalid_arguments") and check(result), result


def at_rest(server, family):
    """Megabytes, descriptors and unreaped children."""
    pid = server.process.pid
    [janitor] = family.running("janitor")  # it removes the programs' scratch database if the server is killed
    wait_until(lambda: set(family.members()) == {pid, janitor}, 120)
    time.sleep(0.3)
    children = sum(
        len(read(pid, f"task/{task}/children").split()) for task in os.listdir(f"/proc/{pid}/task")
    )
    return resident_mb(pid), len(os.listdir(f"/proc/{pid}/fd")), children - 1


def spread(seconds):
    ordered = sorted(seconds)
    marks = statistics.median(ordered), ordered[len(ordered) * 99 // 100], ordered[-1]
    return "median {:.1f} ms, 99th percentile {:.1f} ms, slowest {:.0f} ms".format(*(1000 * s for s in marks))


def test_mixed_calls_are_all_answered_and_nothing_grows(python_root, make_site, serve, family, figures):
    site = make_site()
    site.add(1, "items", ITEMS)
    site.migrate()
    pages = {f"docs/{page}.md": f"# page{page}x\n" + "Some words.\n" * 100 for page in range(200)}
    commit_all(write(python_root, {**pages, "test_a.py": SUITE.format(0), ".gitignore": ".venv\n*.db*"}))
    user_config("standby = false\n[limits]\ncalls_per_minute = 1000000")
    server = serve(python_root)
    calls = mixture(server.call("run_tests")["job_id"])
    seconds, samples, busy = [], [], 0
    for _ in range(5):
        started = time.monotonic()
        drive(server, itertools.islice(calls, CALLS // 5), seconds)
        busy += time.monotonic() - started
        samples.append(at_rest(server, family))
    memory, descriptors, children = zip(*samples, strict=True)
    figures(f"{len(seconds):,} calls, {AT_ONCE} at a time, in {busy:.0f} s: {spread(seconds)}")
    figures(f"after each fifth: {[round(each) for each in memory]} MB, {list(descriptors)} descriptors")
    assert len(seconds) == CALLS and not any(children)
    assert descriptors[-1] <= descriptors[0] and memory[-1] - memory[1] < 10


def test_requests_at_the_same_time_each_get_their_own_answer(python_root, serve, figures):
    write(python_root, {f"{page}.md": f"page{page}x" for page in range(200)})
    user_config("standby = false\n[limits]\ncalls_per_minute = 1000000")
    server = serve(python_root)
    app = server.call("start_server", argv=["python", "-m", "http.server", "0", "--bind", "127.0.0.1"])
    pages = itertools.islice(itertools.cycle(range(200)), CALLS // 5)
    calls = (("send_request", {"path": f"/{n}.md"}, lambda r, n=n: r["body"] == f"page{n}x") for n in pages)
    drive(server, calls, seconds := [])
    figures(f"{len(seconds):,} requests, {AT_ONCE} at a time: {spread(seconds)}")
    assert server.call("cancel_job", job_id=app["job_id"])["status"] == "cancelled"


def test_a_read_does_not_wait_for_suites(python_root, serve, family, figures):
    write(python_root, {"test_a.py": BUSY, "pytest.ini": "[pytest]\naddopts = -s", "a.md": "text"})
    user_config("standby = false\n[limits]\ncalls_per_minute = 1000000")
    server = serve(python_root)

    def reads():
        for _ in range(2000 if LONG else 100):
            started = time.monotonic()
            assert server.call("read_document", path="a.md")["content"] == "text"
            yield time.monotonic() - started

    figures(f"a read on an idle server: {spread(list(reads())[1:])}")
    for _ in range(4):
        server.send("tools/call", {"name": "run_tests"})
    wait_until(lambda: len(family.running("pytest_main")) == 2 and len(store(python_root).recent(4)) == 4, 60)
    figures(f"a read with 2 suites running and 2 queued: {spread(list(reads()))}")
    jobs = store(python_root).recent(4)
    assert Counter(job.status for job in jobs) == {"working": 4}  # so no read waited for one
    for job in jobs:
        store(python_root).cancel(job.id)
    assert {server.answer()["result"]["structuredContent"]["status"] for _ in jobs} == {"cancelled"}
