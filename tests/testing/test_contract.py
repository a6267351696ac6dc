"""What every runner promises, against the real tool in the real sandbox."""

import os

import pytest

from tests.support import call, write
from tests.testing.projects import SAMPLES, counts, places, run, run_into_hang

QUICK = ("unittest",)


@pytest.fixture(
    params=[pytest.param(name, marks=[pytest.mark.full] * (name not in QUICK)) for name in SAMPLES]
)
def sample(request, root):
    SAMPLES[request.param].build(root)
    return SAMPLES[request.param]


def test_failures_are_grouped_rerun_and_seen_to_be_mended(root, sample):
    result = run(root)
    assert (result["status"], result["passed"]) == ("completed", False)
    assert result["counts"] == counts(passed=1, skipped=1, **sample.failing)
    assert "test result: ok" not in result["output"]  # cargo says so of its last binary
    [cause] = result["failures"]
    assert (cause["file"], cause["line"], cause["count"]) == (sample.library, sample.line, 2)
    assert "is odd" in cause["message"] and "is odd" in cause["source"]
    assert sorted(cause["tests"]) == sorted(sample.ids[1:])
    detail = call(root, "read_job_output", job_id=result["job_id"], test=sample.ids[1])
    assert "1 is odd" in detail.data["content"]

    # The second id is the start of the third, and must not bring it along.
    alone = run(root, test_path=sample.ids[1])
    assert sum(alone["counts"].values()) == 1 and alone["failures"][0]["tests"] == [sample.ids[1]]

    write(root, {sample.library: sample.mended})
    again = run(root, only="failed")
    assert (again["passed"], again["counts"], again["newly_fixed_count"]) == (True, counts(passed=2), 2)


def test_tests_are_listed_and_picked_by_name(root, sample):
    listed = run(root, "list_tests", test_path=sample.tests)
    assert listed["total"] == 4 and set(sample.ids) < set(listed["tests"]) and not listed["failures"]
    result = run(root, name="even", test_path=os.path.dirname(sample.tests))
    assert (result["passed"], result["counts"]) == (True, counts(passed=1))


def test_a_name_is_no_pattern_or_option_and_no_tests_is_no_pass(root, sample):
    result = run(root, name="--help|.*")  # as an option it is an error, and as a pattern it matches all
    assert (result["status"], result["passed"], result["counts"]) == ("completed", False, counts())
    assert not result["failures"] and result["next"].startswith("No tests ran")


def test_a_misspelt_id_does_not_pass_beside_a_good_one(root, sample):
    write(root, {sample.library: sample.mended})
    assert run(root, test_path=sample.ids[0], args=[sample.ids[1]])["passed"]
    result = run(root, test_path=sample.ids[0], args=[sample.ids[1] + "x"])
    assert not result["passed"] and sample.ids[1] + "x" in result["failures"][0]["message"]


def test_fail_fast_leaves_the_later_tests(root, sample):
    later = sample.tests.replace("lib", "more")
    if sample is SAMPLES["cargo"]:  # it stops after the binary
        write(root, {later: sample.files[sample.tests]})
    result = run(root, fail_fast=True)
    failing = result["counts"]["failed"] + result["counts"]["errors"]
    assert not result["passed"] and failing == (2 if sample is SAMPLES["cargo"] else 1)


def test_a_syntax_error_has_its_file_and_line(root, sample):
    write(root, {sample.library: sample.broken})
    result = run(root)
    assert (result["status"], result["passed"]) == ("completed", False)
    assert (sample.library, 2) in places(result) and result["counts"] == counts(errors=1)
    write(root, {sample.library: sample.mended})
    assert not run(root, only="failed")["failures"]


def test_leaving_with_exit_code_0_is_no_pass(root, sample):
    write(root, {sample.tests: sample.exit})
    result = run(root)
    assert not result["passed"]
    assert any("leaves" in test.lower() for cause in result["failures"] for test in cause["tests"])


@pytest.mark.full
def test_a_hang_is_named_and_earlier_results_are_kept(root, sample):
    write(root, {sample.tests: sample.hang})
    run(root, "list_tests")  # which compiles it
    result = run_into_hang(root, sample.files.get("devtools.toml", ""))
    assert (result["status"], result["code"], result["counts"]) == ("failed", "timeout", counts(passed=1))
    [cause] = result["failures"]
    assert "spins" in cause["tests"][0].lower() and cause["file"] == sample.tests


BREAKS_LATE = """
    def pytest_runtest_logreport(report):
        if report.when == "teardown":
            raise OSError("bad plugin")
"""


@pytest.mark.parametrize(
    ("files", "exit_code", "said"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --nosuch"}, 4, "--nosuch"),
        ({"conftest.py": BREAKS_LATE}, 3, "bad plugin"),
        ({"conftest.py": BREAKS_LATE, "test_a.py": "def test_a(): assert 0"}, 3, "bad plugin"),
    ],
    ids=["usage", "internal", "internal after a failure"],
)
def test_a_runner_that_gives_up_is_a_failed_job(python_root, files, exit_code, said):
    result = run(write(python_root, {"test_a.py": "def test_a(): ...", **files}))
    assert (result["status"], result["code"], result["passed"]) == ("failed", "runner_error", False)
    assert result["exit_code"] == exit_code and said in result["output"]
    assert result["next"].startswith("The runner itself failed")


@pytest.mark.full
def test_a_crashed_xdist_worker_fails_its_test_and_the_others_go_on(python_root):
    tests = "import os\ndef test_dies(): os._exit(1)\ndef test_after(): ..."
    result = run(write(python_root, {"test_a.py": tests, "pytest.ini": "[pytest]\naddopts = -n 1"}))
    assert (result["passed"], result["counts"]) == (False, counts(passed=1, failed=1))
    assert [cause["tests"] for cause in result["failures"]] == [["test_a.py::test_dies"]]
