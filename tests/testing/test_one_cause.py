"""One change gives one cause, headed by what went wrong."""

import subprocess

import pytest

from tests.support import write
from tests.testing.projects import HEADERS, SAMPLES, counts, run

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("view")]


def headlines(result):
    return sorted(cause["message"].partition("\n")[0] for cause in result["failures"])


def javascript(root, runner, files):
    tests = {name: HEADERS[runner] + text if ".test." in name else text for name, text in files.items()}
    SAMPLES[runner].install(write(root, {"package.json": SAMPLES[runner].files["package.json"], **tests}))
    return root


def test_a_doctest_and_a_plugins_own_test_are_headed_by_what_went_wrong(python_root):
    plugin = """
        import pytest
        class Rule(pytest.Item):
            def runtest(self): raise LookupError("no such rule")
        class Rules(pytest.File):
            def collect(self): yield Rule.from_parent(self, name="rule")
        def pytest_collect_file(parent, file_path):
            if file_path.suffix == ".rules": return Rules.from_parent(parent, path=file_path)
    """
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules",
        "conftest.py": plugin,
        "a.rules": "",
        "lib.py": 'def double(n):\n    """\n    >>> double(2)\n    5\n    """\n    return 2 * n',
    }
    assert headlines(run(write(python_root, files))) == [
        "Doctest: `double(2)` expected 5, got 4",
        "LookupError: no such rule",
    ]


@pytest.mark.parametrize(("runner", "record"), [("vitest", ["run", "-u"]), ("jest", ["-u"])])
def test_one_change_to_many_snapshots_is_one_cause_with_one_diff(root, runner, record):
    tests = [f'it("n{n}", () => {{ expect({{ id: {n}, kind }}).toMatchSnapshot(); }});' for n in range(18)]
    text = "\n".join(['const kind = "old";', *tests])
    javascript(root, runner, {"a.test.js": text})
    subprocess.run([f"node_modules/.bin/{runner}", *record], cwd=root, check=True, capture_output=True)
    [cause] = run(write(root, {"a.test.js": HEADERS[runner] + text.replace("old", "new")}))["failures"]
    assert cause["count"] == 18
    assert cause["message"].count('"kind": "old"') == cause["message"].count('"kind": "new"') == 1


@pytest.mark.parametrize("runner", ["vitest", "jest", "node"])
def test_a_module_that_many_files_miss_is_one_cause(root, runner):
    line = 'import "{}gone.js";' if runner == "vitest" else 'require("{}gone.js");'
    files = {
        "a.test.js": line.format("./"),
        "b.test.js": line.format("./"),
        "c/c.test.js": line.format("../"),
    }
    result = run(javascript(root, runner, files))
    [cause] = result["failures"]
    assert result["counts"] == counts(errors=3) and cause["count"] == 3 and "gone.js" in cause["message"]


def test_pytest_files_that_miss_the_same_module_are_one_cause_and_another_is_another(python_root):
    files = {f"test_{n}.py": "\n" * n + "import gone" for n in range(11)}
    result = run(write(python_root, {**files, "test_other.py": "import lost"}))
    assert sorted(cause["count"] for cause in result["failures"]) == [1, 11]


MOCK_PLUGIN = """
    import pytest
    @pytest.fixture
    def http():
        yield
        raise AssertionError("The following responses are mocked but not requested:\\n- Match POST /chat")
"""


def test_a_plugins_teardown_error_is_one_cause_and_a_missed_mock_gets_no_grant(python_root):
    tests = "def call(): raise OSError('Temporary failure in name resolution')\n"
    tests += "".join(f"def test_{number}(http): call()\n" for number in range(11))
    conftest = "import sys\nsys.path.append('site-packages')\npytest_plugins = ['mocks']"
    files = {"test_a.py": tests, "site-packages/mocks.py": MOCK_PLUGIN, "conftest.py": conftest}
    result = run(write(python_root, files))
    assert [cause["count"] for cause in result["failures"]] == [11, 11]
    assert any("POST /chat" in cause["message"] for cause in result["failures"])
    notes = " ".join(result["notes"])
    assert "past its mock" in notes and "network = true" not in notes and "such settings" not in notes


@pytest.mark.parametrize(
    ("code", "headline", "line"),
    [
        ("import sqlite3\nsqlite3.connect('data/db')", "OperationalError: unable to open database file", 2),
        ("from os import gone", "ImportError: cannot import name 'gone'", 1),
        (
            "import os\nos._exit(1)",
            "The pytest process exited unexpectedly with code 1 before any test",
            None,
        ),
    ],
)
def test_a_crash_before_any_test_is_one_cause_with_its_line(python_root, code, headline, line):
    plugin = "def pytest_load_initial_conftests(): import settings"  # as pytest-django does
    files = {"early.py": plugin, "settings.py": code, "pytest.ini": "[pytest]\naddopts = -p early"}
    result = run(write(python_root, {**files, "test_a.py": "def test_a(): ..."}))
    [cause] = result["failures"]
    assert cause["message"].startswith(headline) and (cause["line"], cause["count"]) == (line, 1)
    assert cause["file"] == ("settings.py" if line else None)
    assert (result["code"], result["passed"]) == ("crashed", False) and "narrower" not in result["next"]
