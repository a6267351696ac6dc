"""What is special about mocha and `bun test`."""

import json

import pytest

from tests.support import call, write
from tests.testing.projects import SAMPLES, TOOLS, counts, install_node_modules, places, run
from tests.testing.test_javascript import project

pytestmark = pytest.mark.full


@pytest.mark.parametrize("tools", ["runners-mocha", "runners-old"])
def test_mocha_when_it_starts_itself_again_with_the_settings_of_its_mocharc(root, tools):
    settings = {"spec": "spec/*.js", "require": "./up.js", "bail": True, "parallel": True, "watch": True}
    tests = """const assert = require("assert");
        it("differs", () => assert.deepStrictEqual({ k: word }, { k: 42 }));
        it("leaves a server", () => { require("net").createServer().listen(0, "127.0.0.1"); gc(); });"""
    files = {
        "package.json": "{}",
        ".mocharc.json": json.dumps({**settings, "expose-gc": True}),
        "up.js": "word = 41",
        "spec/a.js": tests,
    }
    install_node_modules(write(root, files), TOOLS.with_name(tools))
    write(root, {"package.json": '{"scripts": {"test": "mocha"}}'})
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=1) and places(result) == {("spec/a.js", 2)}
    assert "41" in result["failures"][0]["message"] and "42" in result["failures"][0]["message"]
    assert "not in parallel" in " ".join(result["notes"])


@pytest.mark.parametrize("runner", ["mocha", "bun"])
def test_an_error_after_a_test_has_passed_fails_the_run(root, runner):
    tests = 'it("a", () => { setTimeout(() => { throw new Error("left behind"); }); });\n'
    tests += 'it("b", () => new Promise((done) => setTimeout(done, 50)));'
    project(root, runner, {"test/a.test.js": tests})
    result = run(root)
    # If both timers fire together, mocha itself crashes, and that is listed first.
    assert not result["passed"] and any("left behind" in each["message"] for each in result["failures"])


@pytest.mark.parametrize(("runner", "option"), [("mocha", "--grep"), ("bun", "-t")])
def test_their_own_options(root, runner, option):
    result = run(SAMPLES[runner].build(root), args=[option, "even"])
    assert (result["passed"], result["counts"]) == (True, counts(passed=1))


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": '{"scripts": {"test": "FORCE_COLOR=1 bun test"}}'},
        {"package.json": "{}", "bunfig.toml": "[test]\nonlyFailures = true"},
    ],
    ids=["colours", "only failures, and no script"],
)
def test_bun_is_followed_however_it_prints(root, files):
    sample = SAMPLES["bun"]
    result = run(write(sample.build(root), files))
    assert result["counts"] == counts(passed=1, failed=2, skipped=1) and places(result) == {("lib.js", 3)}
    assert sorted(result["failures"][0]["tests"]) == sorted(sample.ids[1:])


def test_a_snapshot_that_bun_would_write_is_no_pass_and_comes_back_as_a_change(root):
    project(root, "bun", {"a.test.ts": 'it("a", () => { expect(1 as number).toMatchSnapshot(); });'})
    missing = run(root)
    assert not missing["passed"] and '["--update-snapshots"]' in missing["next"]
    updated = run(root, args=["--update-snapshots"])
    assert call(root, "apply_changes", job_id=updated["job_id"]).data["applied"]
    assert run(root)["passed"]
