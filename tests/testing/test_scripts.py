"""The verdict on a JavaScript project is that of its own test script, with all its steps."""

import json
import shutil
import subprocess

import pytest

from tests.support import call, missing, require, write
from tests.testing.projects import (
    HEADERS,
    TOOLS,
    counts,
    install_globally,
    install_node_modules,
    link_tree,
    run,
)

pytestmark = pytest.mark.full

PASSES = 'it("a", () => {});'
FAILS = 'it("b", () => { throw new Error("no"); });'
COMMANDS = {"vitest": "vitest run", "jest": "jest", "node": "node --test"}
BUILD = "cp src/add.js dist/add.js"
RIGHT, WRONG = "exports.add = (a, b) => a + b;", "exports.add = (a, b) => a - b;"


def package(folder, scripts, files=None, runner="node", **manifest):
    require("node")
    tests = {
        name: HEADERS[runner] + text if ".test." in name else text for name, text in (files or {}).items()
    }
    return write(folder, {"package.json": json.dumps({"scripts": scripts, **manifest}), **tests})


def adds(module):
    return f'it("adds", () => {{ require("node:assert").equal(require("{module}").add(1, 2), 3); }});'


def with_script_tools(root):
    install_node_modules(root, TOOLS.with_name("runners-scripts"))
    return root


def passes_in_a_terminal(root, manager="npm"):
    """Run it last: its builds are real."""
    return subprocess.run([manager, "run", "test"], cwd=root, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "scripts",
    [
        {"pretest": BUILD, "test": "node --test test/*.js"},
        {"build": BUILD, "unit": "node --test test/*.js", "test": "npm run build && npm run unit"},
    ],
    ids=["pretest", "nested"],
)
def test_the_steps_before_the_runner_are_run(root, view, scripts):
    package(
        root, scripts, {"src/add.js": WRONG, "dist/add.js": RIGHT, "test/a.test.js": adds("../dist/add.js")}
    )
    assert run(root)["counts"] == counts(failed=1)
    assert run(root, only="failed")["counts"] == counts(failed=1)
    assert (root / "dist/add.js").read_text() == RIGHT and not passes_in_a_terminal(root)


@pytest.mark.parametrize(
    ("scripts", "step", "passed"),
    [
        ({"pretest": "node lint.js", "test": "node --test"}, "`pretest` script (`node lint.js`)", 0),
        ({"test": "node --test", "posttest": "node lint.js"}, "`posttest` script (`node lint.js`)", 1),
        ({"test": "node --test && npm run lint", "lint": "node lint.js"}, "`lint` script", 1),
    ],
    ids=["before", "after", "nested"],
)
def test_a_step_that_fails_is_the_runs_failure(root, view, scripts, step, passed):
    lint = 'console.log("lint.js:2:1 error: no semicolon");\nprocess.exit(3)'
    result = run(package(root, scripts, {"lint.js": lint, "a.test.js": PASSES}))
    assert (result["status"], result["passed"], result["exit_code"]) == ("completed", False, 3)
    [cause] = result["failures"]
    assert step in cause["message"] and "code 3" in cause["message"] and "no semicolon" in result["output"]
    assert (result["counts"], cause["line"]) == (counts(passed=passed), None if passed else 2)


def test_a_step_that_aborts_at_the_memory_cap_says_so_whatever_is_printed_after_it(root):
    lint = """
        console.log("memory allocation of 4294967296 bytes failed");
        console.log("another step's output\\n".repeat(5000));
        process.exitCode = 134;
    """
    result = run(
        package(root, {"test": "node --test && node lint.js"}, {"lint.js": lint, "a.test.js": PASSES})
    )
    assert not result["passed"] and "memory_mb" in " ".join(result["notes"])


@pytest.mark.parametrize(("manager", "program"), [("pnpm", "bin/pnpm.cjs"), ("yarn", "bin/yarn.js")])
def test_a_step_that_fails_is_a_failure_with_every_package_manager(root, home, monkeypatch, manager, program):
    install_globally(home / "npm", monkeypatch, manager, program)
    files = {"a.test.js": PASSES, {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}[manager]: ""}
    result = run(package(root, {"test": "node --test && exit 3"}, files))
    assert (result["passed"], result["exit_code"], result["counts"]) == (False, 3, counts(passed=1))


def test_slow_steps_around_selected_tests_are_named_with_the_way_to_skip_them(root):
    package(root, {"pretest": "sleep 10", "test": "npm test -w lib"}, workspaces=["lib"])
    package(root / "lib", {"test": "node --test"}, {"a.test.js": PASSES}, name="lib")
    result = run(root, test_path="lib/a.test.js")
    [note] = [note for note in result["notes"] if "other steps took" in note]
    assert result["passed"] and "script=false" in note

    result = run(write(root, {"devtools.toml": "[tests]\ntimeout_seconds = 2"}), test_path="lib/a.test.js")
    assert result["code"] == "timeout" and "script=false" in result["next"]


def test_a_declared_suite_can_name_another_script_or_none(root):
    scripts = {"pretest": "exit 1", "test": "node --test", "unit": "node --test a.test.js"}
    package(root, scripts, {"a.test.js": PASSES, "b.test.js": PASSES})
    for script, passed in (("unit", 1), ("", 2)):
        result = run(write(root, {"devtools.toml": f'[tests.suites.a]\nscript = "{script}"'}))
        assert result["passed"] and result["counts"] == counts(passed=passed)


@pytest.mark.parametrize("runner", COMMANDS)
def test_the_scripts_filter_holds_unless_a_path_asks_for_more(root, view, runner):
    files = {"unit/a.test.js": PASSES, "unit/c.test.js": PASSES, "integration/b.test.js": FAILS}
    install_node_modules(package(root, {"test": f"{COMMANDS[runner]} unit/*"}, files, runner))
    result = run(root)
    assert result["passed"] and result["counts"] == counts(passed=2)
    assert run(root, test_path="integration")["counts"] == counts(failed=1)


@pytest.mark.parametrize("runner", COMMANDS)
def test_each_runner_of_a_script_keeps_its_own_files_and_variables(root, runner):
    test = 'it("a", () => {{ if (process.env.KIND !== "{}" || process.env.CI) throw new Error("no"); }});'
    files = {"one/a.test.js": test.format("1"), "two/a.test.js": test.format("2")}
    command = COMMANDS[runner]
    script = f"KIND=1 {command} one/* && NODE_OPTIONS=--no-warnings KIND=2 {command} two/*"
    install_node_modules(package(root, {"test": script}, files, runner))
    assert run(root)["counts"] == counts(passed=2)
    result = run(root, test_path="two/a.test.js")
    assert result["passed"] and result["counts"] == counts(passed=1)


def test_wrappers_are_run_and_the_runner_behind_them_is_followed(root, view):
    scripts = {
        "test": "run-s unit",
        "unit": "cross-env NODE_OPTIONS=--no-warnings A=1 dotenv -e variables -- c8 --100 node --test",
    }
    test = 'it("a", () => { require("node:assert").equal(process.env.A + process.env.B, "12"); });\n'
    files = {"variables": "B=2", "lib.js": "exports.f = () => {\n  return 1;\n};"}
    files["a.test.js"] = test + 'require("./lib.js");'
    result = run(with_script_tools(package(root, scripts, files)))
    assert result["counts"] == counts(passed=1) and not result["passed"]  # `f` is not covered
    assert "does not meet global threshold" in result["output"]
    assert run(root, name="a")["passed"]  # a part of the tests is not held to the threshold


def test_the_harmless_settings_of_a_hidden_npmrc_hold(root, view):
    files = {".npmrc": "node-options=--expose-gc\n", "a.test.js": 'it("a", () => { gc(); });'}
    assert run(package(root, {"test": "node --test"}, files))["passed"]


def test_a_file_of_plain_assertions_counts_as_node_counts_it(root):
    files = {"test/a.js": "require('assert').ok(true)", "test/b.js": "require('assert').equal(1, 2)"}
    result = run(package(root, {"test": "node --test test/*.js"}, files))
    assert result["counts"] == counts(passed=1, failed=1)


def test_a_runner_that_cannot_be_followed_still_decides_and_is_named(root):
    files = {"a.test.js": PASSES, "spec/b.js": FAILS}
    files["devtools.toml"] = '[tests.suites.a]\nrunner = "node"'
    install_node_modules(package(root, {"test": "node --test a.test.js && mocha spec"}, files))
    result = run(root)
    assert not result["passed"] and any("also ran mocha" in note for note in result["notes"])


def test_an_unused_snapshot_fails_no_vitest_run(root):
    files = {"a.test.js": 'it("a", () => { expect(1).toMatchSnapshot(); });'}
    install_node_modules(package(root, {"test": "vitest"}, files, "vitest"))
    snapshots = "// Vitest Snapshot v1\nexports[`a 1`] = `1`;\nexports[`gone 1`] = `2`;"
    assert run(write(root, {"__snapshots__/a.test.js.snap": snapshots}))["passed"]


@pytest.mark.parametrize("scripts", [{"test": "jest"}, {}], ids=["script", "no script"])
def test_jest_under_pnpm_finds_hoisted_packages(root, view, scripts):
    source = TOOLS.with_name("runners-pnpm").resolve()
    link_tree(source / "node_modules" if source.is_dir() else missing("pnpm"), root / "node_modules")
    shim = root / "node_modules/.bin/jest"
    text = shim.read_text().replace(str(source), str(root))
    shim.unlink()  # it is a hard link
    shim.write_text(text)
    shim.chmod(0o755)
    files = {"a.test.js": 'it("a", () => { require("chalk"); });'}
    assert run(package(root, scripts, files, "jest", devDependencies={"jest": "29"}))["passed"]


def workspace(root, scripts, **manifest):
    """`app` tests the build of `lib`, which is out of date: the source has a bug."""
    package(root, scripts, {"pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n"}, **manifest)
    files = {"src/add.js": WRONG, "dist/add.js": RIGHT, "a.test.js": PASSES}
    package(
        root / "packages/lib", {"build": BUILD, "test": "node --test"}, files, name="lib", version="1.0.0"
    )
    app = {"name": "app", "version": "1.0.0", "dependencies": {"lib": "*"}}
    package(root / "packages/app", {"test": "node --test"}, {"a.test.js": adds("lib/dist/add.js")}, **app)
    (root / "node_modules").mkdir(exist_ok=True)
    (root / "node_modules/lib").symlink_to("../packages/lib")
    return root


@pytest.mark.parametrize(
    ("manager", "scripts"),
    [
        ("npm", {"test": "npm run build -w lib && npm test --workspaces"}),
        ("pnpm", {"pretest": "pnpm -r build", "test": "pnpm -r test"}),
        ("yarn", {"pretest": "yarn workspace lib build", "test": "yarn workspaces run test"}),
    ],
)
def test_a_workspace_is_run_by_the_script_at_its_top(root, home, view, monkeypatch, manager, scripts):
    if manager != "npm":
        program = {"pnpm": "bin/pnpm.cjs", "yarn": "bin/yarn.js"}[manager]
        install_globally(home / "npm", monkeypatch, manager, program)
    workspace(root, scripts, workspaces=["packages/*"], private=True)
    write(root, {{"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}[manager]: ""})
    result = run(root)
    assert result["counts"]["failed"] == 1 and result["suites"] == ["packages-app", "packages-lib"]
    assert result["output"].startswith("packages-app: 1 failed")
    assert [cause["tests"] for cause in result["failures"]] == [["packages/app/a.test.js::adds"]]
    alone = run(root, suite="packages-app")
    assert (alone["counts"], alone["suites"]) == (counts(failed=1), ["packages-app"])
    assert not passes_in_a_terminal(root, manager)


def test_a_package_that_the_script_leaves_out_is_named_and_can_be_run(root):
    workspace(root, {"pretest": "npm run build -w lib", "test": "npm test -w lib"}, workspaces=["packages/*"])
    result = run(root)
    assert result["passed"] and any("no tests in packages/app" in note for note in result["notes"])
    assert run(root, test_path="packages/app")["counts"] == counts(failed=1)


def test_one_packages_tests_need_the_scripts_of_its_dependencies_and_no_others(root):
    workspace(root, {"test": "npm test -w lib -w other -w app"}, workspaces=["packages/*"])
    package(root / "packages/lib", {"test": f"{BUILD} && node --test"}, name="lib")
    package(root / "packages/other", {"test": "node lint.js"}, name="other")
    [cause] = run(root, test_path="packages/app/a.test.js")["failures"]
    assert cause["tests"] == ["packages/app/a.test.js::adds"]


def test_turbo_builds_first_and_replays_no_test(root, view):
    manager = "npm@" + subprocess.check_output([require("npm"), "--version"], text=True).strip()
    with_script_tools(root)
    workspace(root, {"test": "turbo run test"}, name="top", workspaces=["packages/*"], packageManager=manager)
    (root / "pnpm-workspace.yaml").unlink()
    tasks = {"tasks": {"build": {}, "test": {"dependsOn": ["^build"]}}}
    write(root, {"turbo.json": json.dumps(tasks), "packages/lib/src/add.js": RIGHT})
    write(root, {"packages/lib/dist/add.js": WRONG, ".gitignore": "dist\n.turbo\nnode_modules"})
    assert passes_in_a_terminal(root)  # which fills turbo's cache
    shutil.rmtree(root / "packages/lib/dist")
    result = run(write(root, {"packages/lib/dist/add.js": WRONG}))
    assert result["passed"] and result["counts"] == counts(passed=2)


@pytest.mark.parametrize("scripts", [{}, {"test": "npm test --workspaces"}], ids=["apart", "together"])
def test_each_package_has_its_own_closing_line(root, view, scripts):
    install_node_modules(package(root, scripts, workspaces=["packages/*"]))
    package(root / "packages/a", {"test": "vitest run"}, {"a.test.js": PASSES * 2}, "vitest")
    package(root / "packages/b", {"test": "vitest run"}, {"a.test.js": 'import "./gone.js";'}, "vitest")
    lines = dict(line.split(": ") for line in run(root)["output"].splitlines())
    assert "2 passed" in lines["packages-a"] and "passed" not in lines["packages-b"]


RUNS_FILES = """
    const events = require("node:test").run({ files: ["test.js"] });
    events.on("test:fail", () => { process.exitCode = 1; }).resume();
"""


@pytest.mark.parametrize("command", ["node --expose-gc test", "node --expose-gc runs.js"])
def test_a_file_that_uses_node_test_is_followed_without_the_option(root, command):
    tests = HEADERS["node"] + 'it("a", () => { gc(); });\n' + FAILS
    package(root, {"test": command}, {"test.js": tests, "runs.js": RUNS_FILES, "other.test.js": PASSES})
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=1)
    assert [(cause["tests"], cause["line"]) for cause in result["failures"]] == [(["test.js::b"], 3)]
    assert run(root, test_path="test.js::a")["passed"]
    assert run(root, test_path="other.test.js")["counts"] == counts(passed=1)


def test_our_own_files_are_not_in_the_coverage_that_node_measures(root):
    files = {"add.js": RIGHT, "add.test.js": adds("./add.js")}
    result = run(package(root, {"test": "node --test --experimental-test-coverage"}, files))
    printed = call(root, "read_job_output", job_id=result["job_id"]).text
    assert result["passed"] and "add.js" in printed and ".cjs" not in printed


def test_a_call_can_skip_the_script_and_that_clears_no_failed_step(root):
    package(root, {"pretest": "exit 1", "test": "npm test -w lib"}, workspaces=["lib"])
    package(root / "lib", {"test": "exit 2 && node --test"}, {"a.test.js": PASSES}, name="lib")
    assert not run(root)["passed"]
    for test_path in ("lib/a.test.js", ""):
        result = run(root, test_path=test_path, script=False)
        assert result["passed"] and result["counts"] == counts(passed=1)
        assert "without the test script's" in " ".join(result["notes"])
    assert run(root, only="failed")["failures"]


def test_without_the_script_a_package_with_its_own_config_is_run_in_its_folder(root):
    install_node_modules(root)
    config = "export default { test: { %s } }"
    package(root, {"test": "exit 1"}, {"vitest.config.mjs": config % "projects: ['libs/*']"})
    test = "import { test } from 'vitest'; test('a', () => {})"
    package(root / "libs/a", {}, {"vitest.config.mjs": config % "dir: './tests'", "tests/a.test.js": test})
    result = run(root, test_path="libs/a/tests/a.test.js", script=False)
    assert result["passed"] and result["counts"] == counts(passed=1)
