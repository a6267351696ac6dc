"""What is special about vitest, jest and node --test."""

import json
import shutil

import pytest

from tests.support import call, write
from tests.testing.projects import HEADERS, SAMPLES, TOOLS, counts, install_node_modules, places, run

full = pytest.mark.full
COMMANDS = {"node": "node --test", "playwright": "playwright test", "bun": "bun test"}


def project(root, runner, files, script=None):
    manifest = {"scripts": {"test": script or COMMANDS.get(runner, runner)}}
    tests = {name: HEADERS[runner] + text if ".test." in name else text for name, text in files.items()}
    write(root, {"package.json": json.dumps(manifest), **tests})
    SAMPLES[runner].install(root)


@pytest.mark.parametrize(
    ("lock", "command"), [("pnpm-lock.yaml", "pnpm install"), ("README.md", "npm install")]
)
def test_missing_packages_name_the_install_command(root, lock, command):
    write(root, {"package.json": '{"devDependencies": {"vitest": "4"}}', lock: ""})
    reply = call(root, "run_tests")
    assert reply.data["code"] == "runner_missing" and f"`{command}` in {root}" in reply.data["next"]


@full
@pytest.mark.parametrize("runner", ["vitest", "jest", "node", "mocha", "bun"])
def test_a_path_is_no_pattern_and_a_failed_hook_is_one_cause(root, runner):
    hook = """describe("d", () => {
        beforeAll(() => { throw new Error("no setup"); });
        it("a", () => {}); it("b", () => {});
    });"""
    files = {
        "a/[id].test.js": hook,
        "a/i.test.js": 'it("i", () => {});',
        "test/a/[id].test.js": 'it("b", () => {});',
        "test/c.test.js": 'it("c", () => {});',
    }
    project(root, runner, files)
    result = run(root, test_path="a/[id].test.js")
    assert not result["passed"] and result["counts"]["passed"] == 0
    [cause] = result["failures"]
    assert ("no setup" in cause["message"], cause["file"], cause["line"]) == (True, "a/[id].test.js", 3)


@full
@pytest.mark.parametrize("runner", ["vitest", "node"])
def test_a_rejection_that_a_passing_test_leaves_fails_the_run(root, runner):
    leak = 'it("a", () => { setTimeout(() => Promise.reject(new Error("left behind"))); });\n'
    project(root, runner, {"a.test.js": leak + 'it("b", () => new Promise((done) => setTimeout(done, 50)));'})
    result = run(root)
    assert not result["passed"] and "left behind" in result["failures"][0]["message"]


@full
@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_a_missing_snapshot_fails_and_a_difference_is_shown(root, runner):
    tests = 'it("a", () => { expect(1).toMatchSnapshot(); });\n'
    tests += 'it("b", () => { expect({k: 41}).toEqual({k: 42}); });'
    project(root, runner, {"a.test.js": tests})
    result = run(root)
    assert result["counts"] == counts(failed=2) and places(result) == {("a.test.js", 2), ("a.test.js", 3)}
    assert any('"k": 41' in cause["message"] for cause in result["failures"])


@full
def test_jest_counts_a_retried_test_once_and_ends_despite_an_open_socket(root):
    tests = """jest.retryTimes(2); let tries = 0;
        it("flaky", () => { require("net").createServer().listen(0, "127.0.0.1"); expect(++tries).toBe(2); });
        it.todo("later");"""
    project(root, "jest", {"a.test.js": tests})
    result = run(root)
    assert (result["passed"], result["counts"]) == (True, counts(passed=1, skipped=1))


@full
def test_vitest_places_typescript_errors_and_names_a_missing_dependency(root):
    files = {
        "lib.ts": "type N = number;\n\nexport const f = (n: N): N => { throw new Error('typed'); };",
        "bad.ts": "//\nconst x: = 1;",
        "a.test.ts": 'import { f } from "./lib";\nit("a", () => { f(1); });',
        "b.test.ts": 'import "./bad";',
        "c.test.ts": 'import "left-pad";',
        "package.json": '{"devDependencies": {"vitest": "4", "left-pad": "1"}}',
        "vitest.config.ts": "export default { test: { root: __dirname } };",
    }
    project(root, "vitest", files)
    result = run(root)
    assert places(result) == {("lib.ts", 3), ("bad.ts", 2), ("c.test.ts", 2)}
    assert any("left-pad" in note and "npm install" in note for note in result["notes"])


@full
def test_vitest_runs_the_type_tests_that_the_script_asks_for(root):
    files = {
        "a.test-d.ts": 'declare const it: any;\nit("typed", () => {\n  const n: number = "one";\n});',
        "tsconfig.json": '{"compilerOptions": {"types": [], "lib": ["es5"], "skipLibCheck": true}}',
    }
    project(root, "vitest", files, script="vitest --typecheck")
    compiler = shutil.copytree(
        TOOLS.parent / "checks/node_modules/typescript", root / "node_modules/typescript"
    )
    (root / "node_modules/.bin/tsc").symlink_to(compiler / "bin/tsc")
    result = run(root)
    assert result["counts"] == counts(failed=1) and places(result) == {("a.test-d.ts", 3)}


@full
@pytest.mark.parametrize(
    ("tools", "served"),
    [("runners", "viteEnvironment: 'client'"), ("runners-vitest3", "transformMode: 'web'")],
)
def test_vitest_in_an_environment_that_is_served_like_a_browser_as_jsdom_is(root, tools, served):
    files = {
        "package.json": '{"scripts": {"test": "vitest --environment ./web.js"}}',
        "web.js": f"export default {{ name: 'web', {served}, setup: () => ({{ teardown() {{}} }}) }};",
        "a.test.js": HEADERS["vitest"] + 'it("a", () => {});',
    }
    install_node_modules(write(root, files), TOOLS.parent / tools)
    assert run(root)["passed"]


@full
def test_the_oldest_vitest_gives_the_same_ids(root):
    sample = SAMPLES["vitest"]
    top_level = HEADERS["vitest"] + 'it("a", () => { expect(1).toBe(2); });'
    write(root, {**sample.files, "a.test.js": top_level})
    install_node_modules(root, TOOLS.with_name("runners-vitest1"))
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=3, skipped=1)
    assert {test for cause in result["failures"] for test in cause["tests"]} == {
        "a.test.js::a",
        *sample.ids[1:],
    }
    assert places(result) == {("a.test.js", 2), (sample.library, sample.line)}
    assert run(root, test_path=sample.ids[0])["counts"] == counts(passed=1)


@full
def test_vitest_runs_from_a_linked_node_modules_that_it_cannot_write(root, tmp_path):
    install_node_modules(tmp_path)
    (root / "node_modules").symlink_to(tmp_path / "node_modules")
    files = {"vitest.config.ts": "export default {};", "a.test.js": HEADERS["vitest"] + 'it("a", () => {});'}
    assert run(write(root, {"package.json": "{}", **files}))["passed"]


@full
def test_node_runs_one_subtest_by_its_id_with_the_scripts_options(root):
    tests = """it("outer", async (t) => {
        await t.test("fine", () => {});
        await t.test("bad", () => { throw new Error(globalThis.word); });
    });"""
    files = {
        "spec/a.test.js": tests,
        "other.test.js": 'it("not in the glob", () => {});',
        "up.js": "word = `set ${process.env.WHERE}`",
        "variables": "WHERE=up",
    }
    script = 'node -r ./up.js --test --env-file variables --test-reporter spec "spec/**/*.js"'
    project(root, "node", files, script=script)
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=2)  # Node.js counts the parent too
    [cause] = result["failures"]
    assert (cause["message"], cause["tests"]) == ("Error: set up", ["spec/a.test.js::outer > bad"])
    assert run(root, only="failed")["counts"] == counts(failed=2)


@full
def test_node_behind_a_wrapper_leaves_the_other_scripts_in_the_test_folder(root):
    files = {"test/a.test.js": 'it("a", () => {});', "test/b.js": HEADERS["node"] + 'it("b", () => {});'}
    project(root, "node", {**files, "test/benchmark.js": "process.exit(1)"}, script="true")
    result = run(root)
    assert (result["passed"], result["counts"]) == (True, counts(passed=2))


@full
def test_a_monorepo_runs_each_test_once_and_a_path_picks_its_suite(root):
    SAMPLES["pytest"].build(root)
    files = {"a.test.js": 'it("top", () => {});', "packages/ui/b.test.js": 'it("ui", () => {});'}
    project(root, "vitest", {**files, "packages/ui/package.json": '{"scripts": {"test": "vitest"}}'})
    result = run(root)
    assert result["suites"] == ["pytest", "vitest", "packages-ui"]
    assert result["counts"] == counts(passed=3, failed=2, skipped=1)
    assert result["output"].startswith("pytest: 2 failed") and "\nvitest: Tests" in result["output"]
    assert run(root, test_path="tests")["suites"] == ["pytest"]
    assert run(root, test_path="packages/ui/b.test.js::ui")["counts"] == counts(passed=1)
