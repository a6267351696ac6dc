"""`args`, dotted labels, and what passing tests printed."""

import json

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing import options
from devtools_mcp.testing.runners.registry import RUNNERS
from devtools_mcp.testing.runners.runner import Suite
from tests.support import CHECKOUT, add_environment, call, cli, missing, write
from tests.testing.projects import HEADERS, SAMPLES, counts, install_node_modules, run

MARKED = {
    "pytest.ini": "[pytest]\naddopts = -m 'not slow'\nmarkers = slow",
    "test_a.py": """
        import pytest
        def test_quick(): print("quick says", 1 + 1)
        @pytest.mark.slow
        def test_slow(): assert 0
    """,
    "more/test_b.py": "def test_b(): ...\ndef test_c(): ...",
}


def with_plugins(root):
    source = CHECKOUT / ".tools" / "pytest-plugins"
    add_environment(root, source=source if source.is_dir() else missing("pytest-cov"))
    return root


@pytest.mark.parametrize(
    ("runner", "words"),
    [
        ("pytest", "--pdb"), ("pytest", "-xf"), ("pytest", "-p no:terminal"), ("pytest", "@options.txt"),
        ("pytest", "-v --collect-only"), ("django", "--testrun=a.B"), ("jest", "--watchAll=true"),
        ("vitest", "--ui"), ("node", "--eval=1"), ("go", "--exec=sh"), ("go", "-test.list=."),
        ("cargo", "-- --format=terse"), *((runner, "--help") for runner in RUNNERS),
    ],
)  # fmt: skip
def test_what_would_wait_or_break_the_report_is_refused_by_name(runner, words):
    with pytest.raises(DevtoolsError) as raised:
        options.check([Suite("a", runner)], words.split())
    assert any(
        f"`{word.partition('=')[0]}` cannot be passed" in raised.value.message for word in words.split()
    )


@pytest.mark.parametrize(
    ("runner", "words"),
    [
        ("pytest", "-xvv -k fast -p no:randomly -rf --cov"),
        ("django", "--tag a -v 2 -p t*.py"),
        ("go", "-race -v"),
    ],
)
def test_ordinary_options_pass(runner, words):
    options.check([Suite("a", runner)], words.split())


def test_refusals_reach_the_caller(python_root):
    write(python_root, {**MARKED, "go.mod": ""})
    assert "concerns several" in call(python_root, "run_tests", args=["-v"]).text
    assert "`--pdb` cannot" in call(python_root, "run_tests", test_path="test_a.py", args=["--pdb"]).text
    assert call(python_root, "run_tests", args=["../test_x.py"]).data["code"] == "outside_root"
    assert call(python_root, "run_tests", args=["more/test_x.py"]).data["code"] == "not_found"


def test_a_marker_and_a_deselected_test_named_by_its_id(python_root):
    write(python_root, MARKED)
    assert run(python_root, args=["-m", "slow"])["counts"] == counts(failed=1)
    assert run(python_root, only="failed")["counts"] == counts(failed=1)


@pytest.mark.full
def test_further_paths_and_an_options_own_path(python_root):
    write(python_root, MARKED)
    for args in (["more/test_b.py::test_b"], ["--strict-markers", "more/test_b.py::test_b"]):
        assert run(python_root, test_path="test_a.py::test_quick", args=args)["counts"] == counts(passed=2)
    assert run(python_root, args=["--ignore", "more"])["counts"] == counts(passed=1)
    assert run(python_root, test_path="test_a.py::test_slow", args=["-m", "not slow"])["counts"] == counts()
    done = cli(python_root, "test", "--json", "--arg=-k", "--arg=test_c")
    assert json.loads(done.stdout)["counts"] == counts(passed=1)


@pytest.mark.full
def test_a_failure_that_an_option_left_out_is_not_forgotten(root):
    sample = SAMPLES["jest"]
    run(sample.build(root))
    assert run(root, args=["-t", "even"])["passed"]
    assert run(root, only="failed")["counts"] == counts(failed=2)


def test_what_passing_tests_printed(python_root):
    reply = call(write(python_root, MARKED), "run_tests")
    assert "Passing tests printed:\ntest_a.py::test_quick: quick says 2\n" in reply.text


@pytest.mark.full
@pytest.mark.parametrize("runner", ["pytest", "unittest", "jest", "cargo"])
def test_prints_that_the_answer_lacks_are_pointed_to(root, runner):
    sample = SAMPLES[runner]
    tests = {
        "pytest": "import pytest\n@pytest.mark.parametrize('n', range(30))\ndef test(n): print('got', n*6)",
        "unittest": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): print('got', 7 * 6)",
        "jest": 'it("a", () => console.log(`got ${7 * 6}`));',
        "cargo": '#[test] fn a() { println!("got {}", 7 * 6) }',
    }
    result = run(write(sample.build(root), {sample.tests: tests[runner]}), test_path=sample.tests)
    assert result["passed"] and "has what the tests printed" in result["next"]
    assert "got 42" in call(root, "read_job_output", job_id=result["job_id"], search="got").text


@pytest.mark.full
@pytest.mark.parametrize(
    ("runner", "args", "expected"),
    [
        ("unittest", ["-v", "-k", "even"], counts(passed=1)),
        ("django", ["--keepdb", "-k", "even"], counts(passed=1)),
        (
            "django",
            ["tests.test_lib.Half.test_even", "tests.test_lib.Half.test_odd_one"],
            counts(passed=1, errors=1),
        ),
        ("node", ["--test-name-pattern", "^even"], counts(passed=1, skipped=3)),
        ("go", ["-skip", "Odd", "./half/..."], counts(passed=1, skipped=1)),
        ("cargo", ["--no-default-features", "--", "--ignored"], counts(passed=1)),
    ],
)
def test_each_runner_gets_its_options(root, runner, args, expected):
    result = run(SAMPLES[runner].build(root), args=args)
    assert result["counts"] == expected


@pytest.mark.full
def test_a_dotted_label_as_test_path_and_a_wrong_option(root):
    SAMPLES["django"].build(root)
    assert run(root, test_path="tests.test_lib.Half.test_even")["counts"] == counts(passed=1)
    assert call(root, "run_tests", test_path="tests.test_lob").data["code"] == "not_found"
    result = run(root, args=["--nosuch"])
    assert not result["passed"] and "--nosuch" in result["output"]


@pytest.mark.full
def test_only_the_whole_suite_is_held_to_the_coverage_threshold(root):
    files = {
        "pyproject.toml": "[tool.coverage.report]\nfail_under = 100",
        "pytest.ini": "[pytest]\naddopts = --cov=lib",
        "lib.py": "def a():\n    return 1\ndef b():\n    return 2",
        "test_a.py": "import lib\ndef test_a(): lib.a()",
    }
    with_plugins(write(root, files))
    assert not run(root, args=["-v"])["passed"]
    part = run(root, test_path="test_a.py")
    assert part["passed"] and "only when the whole suite runs" in " ".join(part["notes"])
    assert run(root, args=["-k", "test_a"])["passed"] and run(root, args=["--no-cov"])["passed"]
    assert not run(root, test_path="test_a.py", args=["--cov-fail-under=100"])["passed"]


@pytest.mark.full
@pytest.mark.parametrize("runner", ["pytest", "jest", "vitest"])
def test_snapshots_are_updated_with_the_args_in_next_and_come_back_as_changes(root, runner):
    if runner == "pytest":
        name, test = "test_a.py", "def test_a(snapshot):\n    assert VALUE == snapshot"
        with_plugins(root)
    else:
        name, test = "a.test.js", HEADERS[runner] + 'it("a", () => { expect(VALUE).toMatchSnapshot(); });'
        install_node_modules(write(root, {"package.json": json.dumps({"scripts": {"test": runner}})}))
    for value in ("1", "2"):  # a missing snapshot, and then one that differs
        write(root, {name: test.replace("VALUE", value)})
        args = json.loads(run(root)["next"].partition("args=")[2].partition(" ")[0])
        updated = run(root, args=args)
        assert (
            updated["passed"]
            and not updated["newly_fixed"]
            and "does not have yet" in " ".join(updated["notes"])
        )
        assert call(root, "apply_changes", job_id=updated["job_id"]).data["applied"]
    assert run(root, only="failed")["passed"]
