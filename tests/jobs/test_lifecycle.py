"""Jobs through real servers and workers."""

import os
import signal
import stat
import sys
import time

import pytest

from devtools_mcp.jobs.store import JobStore
from devtools_mcp.settings.project import project_state
from tests.support import RawServer, call, connect, modern, processes_with, user_config, wait_until, write

SLOW = "import time\ndef test_a(): assert 0\ndef test_b(): ...\ndef test_slow(): time.sleep({})"
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and ps")


@pytest.fixture
def slow(python_root):
    user_config("standby = false\n[limits]\nwait_seconds = 0\nparallel_jobs = 1")
    return write(python_root, {"test_a.py": SLOW.format(600)})


def record(root, job_id):
    return JobStore(project_state(root)).load(job_id)


def in_slow_test(root, job_id):
    wait_until(lambda: "test_slow" in record(root, job_id).progress.get("message", ""), 60)


def runners_of(root):
    return processes_with(f"pytest_main {root} ")


@posix
@pytest.mark.parametrize("ending", ["end of input", "SIGINT", "SIGTERM", "SIGKILL"])
def test_a_job_outlives_its_server_and_a_new_one_takes_it_over(slow, ending):
    user_config("standby = false")
    with RawServer(slow) as server:
        server.initialize()
        server.send("tools/call", {"name": "run_tests"})
        (job_id,) = wait_until(lambda: [each.id for each in JobStore(project_state(slow)).recent(5)])
        in_slow_test(slow, job_id)
        wait_until(lambda: record(slow, job_id).progress.get("seconds_left"), 60)
        server.process.stdin.close() if ending == "end of input" else server.process.send_signal(
            getattr(signal, ending)
        )
        server.process.wait(15)
    assert [job["status"] for job in call(slow, "get_job").data["jobs"]] == ["working"]
    working = call(slow, "get_job", job_id=job_id, wait_seconds=0).data
    assert working["counts"]["failed"] == 1 and working["failures"][0]["line"] == 2
    assert (working["progress"]["done"], working["progress"]["total"]) == (2, 3)
    assert working["progress"]["seconds_left"] > 0 and working["poll_after_seconds"] and not working["passed"]
    assert call(slow, "cancel_job", job_id=job_id).data["status"] == "cancelled"
    assert not runners_of(slow)
    assert call(slow, "get_job", job_id=job_id).data["counts"]["passed"] == 1


@posix
def test_the_deadline_holds_with_no_server(slow):
    write(slow, {"devtools.toml": "[tests]\ntimeout_seconds = 9999"})
    user_config("[limits]\nwait_seconds = 0\ntimeout_seconds = 1")
    job_id = call(slow, "run_tests").data["job_id"]
    wait_until(lambda: record(slow, job_id).status == "failed")
    assert call(slow, "get_job", job_id=job_id).data["code"] == "timeout" and not runners_of(slow)
    assert stat.S_IMODE(project_state(slow).stat().st_mode) == 0o700


def test_a_cancelled_request_ends_its_run(slow):
    user_config("standby = false")
    with RawServer(slow) as server:
        server.initialize()
        request = server.send("tools/call", {"name": "run_tests"})
        (job,) = wait_until(lambda: JobStore(project_state(slow)).recent(2))
        server.notify("notifications/cancelled", {"requestId": request})
        assert server.call("get_job", job_id=job.id)["status"] == "cancelled"


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_progress_goes_out_while_a_call_waits(python_root, mode):
    write(python_root, {"test_a.py": SLOW.format(1.5)})
    heard = []

    async def hear(done, total, message):
        heard.append((done, message))

    async with connect(python_root, mode=mode) as client:
        result = await client.call_tool("run_tests", {}, progress_callback=hear)
    assert not result.is_error and result.structured_content["counts"]["passed"] == 2
    assert [done for done, _ in heard] == sorted({done for done, _ in heard})
    assert any("2 of 3 tests done, 1 failed" in message for _, message in heard)


def test_runs_past_the_limit_queue_in_order(slow):
    first = call(slow, "run_tests").data["job_id"]
    in_slow_test(slow, first)
    second, third = (call(slow, "run_tests", name="test_b").data["job_id"] for _ in range(2))
    wait_until(lambda: "1 more ahead" in record(slow, third).progress.get("message", ""))
    assert record(slow, second).status == "working"
    call(slow, "cancel_job", job_id=first)
    wait_until(lambda: record(slow, third).status == "completed")
    assert record(slow, second).finished < record(slow, third).finished


@posix
def test_a_killed_worker_leaves_a_failed_job_and_no_process(slow):
    job_id = call(slow, "run_tests").data["job_id"]
    in_slow_test(slow, job_id)
    (pid,) = runners_of(slow)
    while "jobs.worker" not in os.popen(f"ps -ww -o args= -p {pid}").read():
        pid = int(os.popen(f"ps -o ppid= -p {pid}").read())
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not runners_of(slow) and record(slow, job_id).status == "failed")
    result = call(slow, "get_job", job_id=job_id).data
    assert (result["code"], result["passed"], result["counts"]["failed"]) == ("worker_died", False, 1)


def test_expired_unknown_and_damaged_jobs_are_told_apart(python_root, tmp_path):
    job_id = call(write(python_root, {"test_a.py": "def test_a(): ..."}), "run_tests").data["job_id"]
    store = JobStore(project_state(python_root))
    (tmp_path / "other").mkdir()
    assert call(tmp_path / "other", "get_job", job_id=job_id).data["code"] == "unknown_job"
    assert call(python_root, "get_job", job_id="../../x").data["code"] == "unknown_job"
    store.path(job_id, "job.json").write_text('{"version": 1, "id"')
    assert call(python_root, "get_job", job_id=job_id).data["code"] == "job_damaged"
    assert call(python_root, "get_job").data["jobs"] == []
    wait_until(lambda: store.prune(keep=0))
    assert call(python_root, "read_job_output", job_id=job_id).data["code"] == "job_expired"


def test_a_client_that_declares_tasks_gets_jobs_as_tasks(slow):
    user_config("standby = false")
    tasks = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
    with RawServer(slow) as server:

        def ask(method, capabilities=tasks, **params):
            answer = server.request(method, modern(params, capabilities))
            return answer.get("result") or answer["error"]

        def ended(task_id):
            time.sleep(0.1)
            return task if (task := ask("tasks/get", taskId=task_id))["status"] != "working" else None

        assert "io.modelcontextprotocol/tasks" in ask("server/discover")["capabilities"]["extensions"]
        quick = ask("tools/call", name="run_tests", arguments={"name": "test_b"})
        assert (quick["resultType"], quick["status"]) == ("task", "working")
        done = wait_until(lambda: ended(quick["taskId"]), 60)
        assert done["status"] == "completed" and done["result"]["structuredContent"]["passed"]
        hanging = ask("tools/call", name="run_tests")["taskId"]
        assert ask("tasks/cancel", taskId=hanging)["resultType"] == "complete"
        assert wait_until(lambda: ended(hanging))["status"] == "cancelled"
        assert ask("tasks/get", taskId="nosuch")["code"] == -32602
        assert ask("tasks/get", {}, taskId=hanging)["code"] == -32021
        assert (
            ask("tools/call", {}, name="run_tests", arguments={"name": "test_b"})["resultType"] == "complete"
        )
