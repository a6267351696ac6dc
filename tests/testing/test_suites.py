"""Detecting suites, and sharing a request out among them."""

import json
import tomllib
import venv

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings import schema
from devtools_mcp.testing.spec import SuiteSettings
from devtools_mcp.testing.suites import find_suites, named, select_suites
from tests.support import add_environment, write

PLAIN = "def test_a(): ..."
CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ..."
MANAGE = "from django.core.management import execute_from_command_line"


def script(text, **more):
    return json.dumps({"scripts": {"test": text}, **more})


def suites_of(root, hide=(), **tests):
    return find_suites(root, SuiteSettings.of(schema.Tests.model_validate(tests)), hide)


def found(root, **options):
    return [f"{suite.directory}:{suite.runner}" for suite in suites_of(root, **options)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/tests/test_a.py": PLAIN, "b/test_b.py": PLAIN}, [":pytest"]),
        ({"pyproject.toml": "", "src/a/b/c/d/test_a.py": PLAIN}, [":pytest"]),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]", "a/setup.py": "", "a/test_a.py": PLAIN},
            [":pytest"],
        ),
        ({"tests/test_a.py": PLAIN, "package.json": '{"devDependencies": {"eslint": "9"}}'}, [":pytest"]),
        ({"pyproject.toml": "[tool.ruff]", "a/setup.py": "", "a/tests/unit/test_a.py": PLAIN}, ["a:pytest"]),
        ({"manage.py": MANAGE, "shop/tests.py": CASE}, [":django"]),
        ({"site/manage.py": MANAGE, "requirements-dev.txt": "pytest-django"}, ["site:pytest"]),
        ({"api/manage.py": MANAGE, "web/package.json": script("vitest")}, ["api:django", "web:vitest"]),
        ({"package.json": "{}", "jest.config.js": ""}, [":jest"]),
        ({"package.json": script("node --test").encode("utf-16")}, [":node"]),
        ({"package.json": "[", "go.mod": "", "tools/x/go.mod": ""}, [":go", "tools/x:go"]),
        ({"Cargo.toml": "[workspace]", "crates/a/Cargo.toml": ""}, [":cargo"]),
        (
            {
                "package.json": script("turbo test", devDependencies={"jest": "1"}),
                "a/b/package.json": script("jest"),
            },
            ["a/b:jest"],
        ),
        (
            {"package.json": "{}", "vitest.config.ts": "projects: []", "a/package.json": script("vitest")},
            [":vitest"],
        ),
        ({"go.mod": "", "scripts/release.py": ""}, [":go"]),
        ({"test/a.test.js": "it()", "package.json": script("mocha")}, [":mocha"]),
        ({"test/a.test.js": "import 'node:test'", "package.json": script("bnt")}, [":node"]),
        ({"test/app/a.test.ts": "import 'node:test'", "package.json": script("bnt")}, [":node"]),
        ({"package.json": script('c8 glob -c "tsx --test" "test/**/*.ts"')}, [":node"]),
        ({"go.mod": "", "package.json": script('echo "we left jest"')}, [":go"]),
        ({"go.mod": "", "package.json": "{}", "test/fixtures/a.test.js": "import 'node:test'"}, [":go"]),
    ],
)
def test_detection(root, files, expected):
    assert found(write(root, files)) == expected


@pytest.mark.parametrize(
    "folder",
    [
        "examples/a",
        "docs",
        "tests/fixtures/a",
        "pkg/testdata",
        "node_modules/a",
        ".tox/a",
        "Samples",
        "vendor/a",
    ],
)
def test_fixtures_examples_and_docs_are_no_suites(root, folder):
    write(
        root / folder, {"go.mod": "", "Cargo.toml": "", "package.json": script("jest"), "manage.py": MANAGE}
    )
    assert found(write(root, {"test_a.py": PLAIN})) == [":pytest"]


def test_links_and_hidden_folders_are_no_suites(root, tmp_path):
    (root / "link").symlink_to(write(tmp_path / "outside", {"go.mod": ""}))
    assert found(write(root, {"customers/go.mod": "", "a/go.mod": ""}), hide=["customers/**"]) == ["a:go"]


def test_unittest_only_where_pytest_is_neither_used_nor_installed(root):
    venv.create(root / "venv", symlinks=True)
    assert found(write(root, {"tests/test_a.py": CASE})) == [":unittest"]
    assert found(write(root, {"requirements.txt": "pytest"})) == [":pytest"]
    add_environment(write(root, {"requirements.txt": ""}))
    assert found(root) == [":pytest"]


@pytest.mark.parametrize(
    ("file", "program"),
    [
        ("pom.xml", "mvn"),
        ("build.gradle.kts", "gradle"),
        ("phpunit.xml", "vendor/bin/phpunit"),
        ("a.c", "PROGRAM"),
    ],
)
def test_with_nothing_detected_the_error_holds_the_settings_to_write(root, file, program):
    with pytest.raises(DevtoolsError) as raised:
        named(write(root, {file: ""}), suites_of(root), "")
    table = tomllib.loads("".join(raised.value.next.rpartition("[tests.suites")[1:]))
    [suite] = suites_of(root, **table["tests"])
    assert (raised.value.code, suite.runner, suite.argv[0]) == ("no_tests", "junit", program)
    assert "run_program" in raised.value.next.partition("A person can")[0]  # the agent may not edit them


def test_declared_suites_replace_detection_and_may_leave_the_runner_out(root):
    write(root, {"a/go.mod": "", "b/go.mod": ""})
    assert found(root, suites={"x": {"directory": "a"}, "y": {"argv": ["make"]}}) == ["a:go", ":junit"]
    with pytest.raises(DevtoolsError, match="both `runner` and `argv`"):
        found(root, suites={"x": {"runner": "go", "argv": ["go"]}})


def test_detected_names_could_be_declared(root):
    write(root, {f"{folder}/go.mod": "" for folder in ("1", "2", "é x", "a" * 50)})
    names = {suite.name: {} for suite in suites_of(root)}
    assert len(schema.Tests.model_validate({"suites": names}).suites) == 4


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("", {"pytest": [], "vitest": [], "packages-ui": []}),
        ("tests", {"pytest": ["tests"]}),
        ("src/a.test.ts::a > b", {"vitest": ["src/a.test.ts::a > b"]}),
        ("src", {"pytest": ["src"], "vitest": ["src"]}),
        ("packages/ui", {"packages-ui": []}),
        ("packages/ui/b.test.ts", {"packages-ui": ["packages/ui/b.test.ts"]}),
    ],
)
def test_a_path_picks_its_suites(root, target, expected):
    files = {"package.json": script("vitest"), "packages/ui/package.json": script("vitest")}
    write(
        root,
        {**files, "tests/test_a.py": PLAIN, "src/a.py": "", "src/a.test.ts": "", "packages/ui/b.test.ts": ""},
    )
    assert {suite.name: ids for suite, ids in select_suites(root, suites_of(root), target)} == expected
