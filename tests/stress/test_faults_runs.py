"""What can befall a test run."""

import json
import shutil
import time
from collections import Counter

import pytest

from devtools_mcp.dispatch.audit import AuditLog
from devtools_mcp.settings.project import project_state
from tests.stress.processes import resident_mb
from tests.stress.scenes import LONG, SUITE, begin, is_clear, moments, outcome, reach, store
from tests.support import call, user_config, wait_until, write

pytestmark = pytest.mark.full


def duration(server, tool="run_tests"):
    server.call(tool)  # fills the caches
    started = time.monotonic()
    assert server.call(tool)["counts"]["failed"] == 1
    return time.monotonic() - started


@pytest.mark.parametrize("victim", ["server", "worker", "sandbox"])
def test_a_kill_at_any_moment_of_a_run(python_root, serve, family, figures, victim):
    server = serve(write(python_root, {"test_a.py": SUITE.format(0.1)}))
    jobs, endings = store(python_root), Counter()
    for number, pause in enumerate(moments(duration(server), quick=3, long=20)):
        known = set(jobs.ids())
        (python_root / "round").write_text(str(number))  # or it counts as a repeated failure
        begin(server, "run_tests")
        pause()
        if victim == "server":
            server.process.kill()
            wait_until(lambda: not family.workers(), 60)
            server = serve(python_root)
            new = set(jobs.ids()) - known
            answer = server.call("get_job", job_id=new.pop()) if new else {"status": "not begun"}
            assert answer["status"] in ("completed", "not begun"), answer
        else:
            family.kill(family.workers() if victim == "worker" else family.running("launcher.namespaces"))
            answer = outcome(server)
        assert not answer.get("passed")
        if answer.get("status") == "completed":
            assert (answer["counts"]["passed"], answer["counts"]["failed"]) == (2, 1), answer
        elif victim != "server":
            assert is_clear(answer, "worker_died", "crashed", "sandbox_failed"), answer
        endings[answer.get("code") or answer["status"]] += 1
        wait_until(lambda: list(family.members()) == [server.process.pid])  # noqa: B023
    assert server.call("run_tests", test_path="test_a.py::test_a")["passed"]
    figures(f"{victim} killed in a run: {dict(endings)}")


def test_a_killed_worker_gives_up_its_place_in_the_queue(python_root, serve, family):
    user_config("standby = false\n[limits]\nwait_seconds = 0\nparallel_jobs = 1")
    server, jobs = serve(write(python_root, {"test_a.py": SUITE.format(600)})), store(python_root)
    first = server.call("run_tests")["job_id"]
    reach(jobs, "test_wait")
    second = server.call("run_tests")["job_id"]
    doomed = family.workers()
    third = server.call("run_tests", test_path="test_a.py::test_a")["job_id"]
    reach(jobs, "1 more ahead")
    family.kill(doomed)
    wait_until(lambda: jobs.load(third).status != "working", 60)
    assert server.call("get_job", job_id=third)["passed"]
    assert all(is_clear(server.call("get_job", job_id=job), "worker_died") for job in (first, second))


def test_a_killed_standby_costs_no_run(python_root, serve, family):
    user_config("standby = true")
    server = serve(write(python_root, {"test_a.py": "def test_a(): ..."}))
    for part in ("jobs.worker", "launcher.namespaces"):
        assert server.call("run_tests")["passed"]
        wait_until(lambda: len(family.workers()) == 1 and family.running("pytest_main"))
        family.kill(doomed := family.running(part))
        wait_until(lambda: not set(doomed) & set(family.members()))
    assert server.call("run_tests")["passed"]


def test_the_root_deleted_during_a_run(python_root, serve):
    server = serve(write(python_root, {"test_a.py": SUITE.format(600)}))
    begin(server, "run_tests")
    reach(store(python_root), "test_wait")
    shutil.rmtree(python_root)
    answer = outcome(server)
    assert is_clear(answer, "no_root") and answer["status"] == "failed" and not answer["passed"]
    assert is_clear(server.call("list_directory"), "no_root")
    write(python_root, {"back.md": "again"})
    assert server.call("read_document", path="back.md")["content"] == "again"


@pytest.mark.parametrize("damage", ["deleted", "overwritten"])
def test_a_job_whose_record_is_lost_while_it_runs_still_answers(python_root, serve, damage):
    server, jobs = serve(write(python_root, {"test_a.py": SUITE.format(1.5)})), store(python_root)
    begin(server, "run_tests")
    job_id = reach(jobs, "test_wait")
    if damage == "deleted":
        jobs.state.rename(jobs.state.with_name("moved"))
    for _ in range(50 * (damage == "overwritten")):
        jobs.path(job_id, "job.json").write_bytes(bytes(100))
        time.sleep(0.01)
    assert outcome(server)["counts"]["failed"] == 1


FLOODS = {
    "failures": """json.dumps({"event": "failure", "id": f"t{n}" * 99, "key": str(n), "line": n,
        "file": "../" * 9 + "etc/passwd", "message": f"\\x1b[2J{n} " * 999}) + "\\n" """,
    "one line": "'[' * 65536",
    "blank lines": "'\\n' * 65536",
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_of_events_hurts_neither_server_nor_worker(python_root, serve, family, figures, flood):
    test = f"""import itertools, json, os
def test_a():
    with open(os.environ["DEVTOOLS_EXCHANGE"] + "/events.jsonl", "a") as events:
        for n in itertools.count():
            events.write({FLOODS[flood]})
"""
    user_config("standby = false\n[limits]\ntimeout_seconds = 4\ndisk_mb = " + ("256" if LONG else "32"))
    server = serve(write(python_root, {"test_a.py": test}))
    started, peak = time.monotonic(), 0
    begin(server, "run_tests")
    wait_until(store(python_root).ids)
    while workers := family.workers():
        try:
            peak = max(peak, resident_mb(workers[-1], "VmHWM"))
        except IndexError:  # it has just ended
            break
        time.sleep(0.1)
    answer = server.call("get_job", job_id=outcome(server)["job_id"])
    text = json.dumps(answer, ensure_ascii=False)
    assert answer["status"] != "working" and not answer["passed"] and answer["failures"], answer
    assert len(text) < 9000 and "\\u001b" not in text and "root:" not in text
    assert 0 < peak < 300 and resident_mb(server.process.pid, "VmHWM") < 150
    figures(f"flood of {flood}: answered in {time.monotonic() - started:.0f} s, worker peak {peak:.0f} MB")


def test_four_servers_share_one_project(python_root, serve, family):
    write(python_root, {"test_a.py": SUITE.format(0.3), "a.md": "text"})
    servers = [serve(python_root) for _ in range(4)]
    for server in servers:
        begin(server, "run_tests")
        for _ in range(100):
            begin(server, "read_document", path="a.md")
    jobs, at_once = store(python_root), 0
    while [job.status for job in jobs.recent(4)].count("completed") < 4:
        assert "failed" not in [job.status for job in jobs.recent(4)]
        at_once = max(at_once, len(family.running("pytest_main")))
        time.sleep(0.05)
    answers = [outcome(server) for server in servers for _ in range(101)]
    assert sum(answer.get("content") == "text" for answer in answers) == 400
    assert 1 <= at_once <= 2
    for server, run in zip(servers[::-1], (each for each in answers if "counts" in each), strict=True):
        assert server.call("get_job", job_id=run["job_id"])["counts"] == run["counts"]
        assert (run["counts"]["passed"], run["counts"]["failed"]) == (2, 1)
    assert len(list(AuditLog(project_state(python_root)).entries())) == 408


@pytest.mark.parametrize("then", ["reads again", "closes its end", "sends SIGTERM"])
def test_a_client_that_stops_reading(python_root, serve, then):
    write(python_root, {"test_a.py": SUITE.format(0.5), "big.md": ("word " * 15 + "\n") * 300})
    server, jobs = serve(python_root), store(python_root)
    begin(server, "run_tests")
    (job_id,) = wait_until(lambda: [job.id for job in jobs.recent(1)])
    for _ in range(100):
        begin(server, "read_document", path="big.md")
    wait_until(lambda: jobs.load(job_id).status == "completed", 60)
    if then == "reads again":
        assert len({server.answer()["id"] for _ in range(101)}) == 101
    else:
        (server.process.stdout.close if then == "closes its end" else server.process.terminate)()
        assert server.process.wait(20) == 0
    assert call(python_root, "get_job", job_id=job_id).data["counts"]["failed"] == 1
