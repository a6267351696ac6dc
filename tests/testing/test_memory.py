"""What is known from earlier runs never makes a pass."""

import pytest

from tests.support import write
from tests.testing.projects import HEADERS, SAMPLES, counts, run

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("view")]

SQUARES = """
    import pytest
    @pytest.mark.parametrize("n, square", [(3, 7)])
    def test_square(n, square): assert n * n == square
"""


@pytest.mark.parametrize(
    "after",
    [
        {"test_a.py": SQUARES.replace("7", "8")},
        {"test_a.py": SQUARES.replace("test_square", "test_power")},
        {"test_a.py": "def test_other(): pass", "test_moved.py": SQUARES},
    ],
    ids=["other parameters", "renamed", "moved"],
)
def test_a_failure_whose_id_has_gone_is_run_in_its_new_place(python_root, after):
    write(python_root, {"test_a.py": SQUARES, "test_b.py": "def test_b(): assert 0"})
    assert run(python_root)["counts"] == counts(failed=2)
    result = run(write(python_root, {"test_b.py": "def test_b(): pass", **after}), only="failed")
    assert not result["passed"] and result["counts"]["failed"] == 1
    assert "test_square[3-7]" not in str(result["newly_fixed"])
    assert any("not found under their ids" in note for note in result["notes"])


def test_a_failure_that_was_deleted_is_forgotten_once_everything_has_passed(python_root):
    assert not run(write(python_root, {"test_a.py": SQUARES, "test_b.py": "def test_b(): pass"}))["passed"]
    (python_root / "test_a.py").unlink()
    result = run(python_root, only="failed")
    assert result["passed"] and result["counts"] == counts(passed=1)
    assert "No test is known to be failing" in run(python_root, only="failed")["notes"][-1]


@pytest.mark.parametrize("runner", ["vitest", "jest", "node"])
def test_tests_with_one_title_are_fixed_only_when_all_of_them_pass(root, runner):
    def with_bad(number):
        test = (
            f'for (const n of [1, 2, 3]) it("same", () => {{ if (n === {number}) throw new Error("no"); }});'
        )
        manifest = SAMPLES[runner].files["package.json"]
        return write(root, {"package.json": manifest, "a.test.js": HEADERS[runner] + test})

    SAMPLES[runner].install(root)
    run(with_bad(2))
    again = run(root, only="failed")
    assert again["counts"] == counts(passed=2, failed=1) and again["newly_fixed"] == []
    assert run(with_bad(0), only="failed")["newly_fixed"] == ["a.test.js::same"]


def test_only_what_passed_before_is_newly_failing(python_root):
    files = {"test_a.py": "def test_a(): ...", "test_b.py": "def test_b(): assert 0"}
    assert run(write(python_root, files), test_path="test_a.py")["passed"]
    result = run(write(python_root, {"test_a.py": "def test_a(): assert 0\ndef test_added(): assert 0"}))
    assert (result["counts"], result["newly_failing"]) == (counts(failed=3), ["test_a.py::test_a"])
    result = run(write(python_root, {"test_a.py": "import gone", "test_b.py": "import gone"}))
    assert (result["newly_failing"], result["newly_failing_count"]) == (["test_a.py"], 1)


def test_a_rerun_says_why_it_ran_everything(python_root):
    tests = "def test_a(): ...\ndef test_b(): ..."
    assert not run(write(python_root, {"test_a.py": tests}), args=["--no-such-option"])["passed"]
    again = run(python_root, only="failed")
    assert again["counts"]["passed"] == 2 and "belonged to no single test" in again["notes"][0]
