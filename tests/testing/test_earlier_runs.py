"""When a failure of no test is forgotten, and which runs are compared."""

import pytest

from tests.support import call, require, user_config, write
from tests.testing.projects import HEADERS, counts, run

pytestmark = pytest.mark.full

DIES = "import os; os._exit(7)"
ONE_FAILS = {"test_a.py": "def test_a(): ...\ndef test_bad(): assert 0", "test_b.py": "def test_b(): ..."}


def test_a_failure_before_any_test_is_forgotten_once_its_selection_has_started(python_root):
    assert not run(write(python_root, {**ONE_FAILS, "test_b.py": DIES}))["passed"]
    assert run(python_root, test_path="test_a.py")["counts"] == counts(passed=1, failed=1)
    again = run(python_root, only="failed")  # test_b.py has not been loaded since
    assert again["code"] == "crashed" and "no single test" in again["notes"][0]

    assert run(write(python_root, ONE_FAILS), fail_fast=True)["not_run"]
    again = run(python_root, only="failed")
    assert again["counts"] == counts(failed=1) and "no single test" not in str(again["notes"])


def test_a_failed_step_is_forgotten_once_the_same_path_has_run(root):
    require("node")
    manifest = '{"scripts": {"pretest": "node build.js", "test": "node --test"}}'
    test = HEADERS["node"] + 'it("a", () => {});'
    write(root, {"package.json": manifest, "a.test.js": test, "b.test.js": test})
    assert not run(root, test_path="a.test.js")["passed"]
    assert run(write(root, {"build.js": ""}), test_path="a.test.js")["passed"]
    assert "No test is known to be failing" in run(root, only="failed")["notes"][-1]


def test_a_failure_after_the_tests_outlasts_one_before_them(python_root):
    gate = "def pytest_sessionfinish(session):\n    if session.testscollected > 1: session.exitstatus = 1"
    files = {"conftest.py": gate, "test_a.py": "def test_a(): ...", "test_b.py": "def test_b(): ..."}
    assert not run(write(python_root, files))["passed"]
    assert not run(write(python_root, {"test_a.py": DIES}), test_path="test_a.py")["passed"]
    assert run(write(python_root, files), test_path="test_a.py")["passed"]
    again = run(python_root, only="failed")
    assert not again["passed"] and again["counts"] == counts(passed=2)


def test_a_rerun_says_why_it_runs_everything_while_it_is_working(python_root):
    assert not run(write(python_root, {"test_a.py": DIES}))["passed"]
    write(python_root, {"test_a.py": "import time\ndef test_a(): time.sleep(600)"})
    user_config("[limits]\nwait_seconds = 1")
    reply = call(python_root, "run_tests", only="failed")
    job_id = reply.data["job_id"]
    while reply.data["status"] == "working" and "test_a.py::test_a" not in reply.text:
        reply = call(python_root, "get_job", job_id=job_id, wait_seconds=1)
    call(python_root, "cancel_job", job_id=job_id)
    assert reply.data["status"] == "working" and "no single test" in reply.text


def test_only_runs_with_the_same_variables_are_compared(python_root):
    test = "import os\ndef test_a(): assert os.environ['MODE'] == '{}'"
    assert not run(write(python_root, {"test_a.py": test.format("a")}))["passed"]
    result = run(python_root, env={"MODE": "a"})
    assert result["passed"] and result["newly_fixed"] == []
    assert run(python_root, env={"MODE": "b"})["newly_failing"] == []
    result = run(write(python_root, {"test_a.py": test.format("b")}), env={"MODE": "b"})
    assert result["newly_fixed"] == ["test_a.py::test_a"]
    assert run(python_root, env={"MODE": "a"})["newly_failing"] == ["test_a.py::test_a"]
