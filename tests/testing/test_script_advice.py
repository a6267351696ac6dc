"""What a result says, and what still works, when a test script fails around its tests."""

import pytest

from tests.support import call, missing, write
from tests.testing.projects import TOOLS, counts, install_node_modules, link_tree, run
from tests.testing.test_scripts import package

pytestmark = pytest.mark.full

TYPESCRIPT = {
    "src/color.ts": "export enum Color { Red }",  # Node.js alone loads neither an enum nor .ts as .js
    "test/app/a.test.ts": """
        import { it } from "node:test";
        import { Color } from "../../src/color.js";
        it("a", () => { if (Color.Red !== 0) throw new Error("no"); });
    """,
}


@pytest.mark.parametrize("command", ['sh -c "tsx --test test/app/*.ts"', "node --import=tsx --test"])
def test_without_a_step_that_fails_typescript_is_still_loaded_as_the_script_does(root, command):
    scripts = {"test": "npm run seed && npm run unit", "seed": "node --env-file=.env seed", "unit": command}
    write(package(root, scripts, type="module"), TYPESCRIPT)
    modules = TOOLS.with_name("checks") / "node_modules"
    link_tree(modules if (modules / "tsx").is_dir() else missing("tsx"), root / "node_modules")
    result = run(root)
    [cause] = result["failures"]
    assert "`seed` script" in cause["message"] and not cause["file"]
    assert ".env: not found" in result["output"] and "script=false" in " ".join(result["notes"])
    alone = run(root, script=False)
    assert alone["passed"] and alone["counts"] == counts(passed=1)


def test_a_failed_step_is_not_placed_in_a_test_file_that_does_not_load(root):
    files = {"a.test.js": 'require("./gone.js");'}
    result = run(package(root, {"test": "node -e 'process.exit(9)' && unknown-wrapper"}, files))
    step, load = result["failures"]
    assert "code 9" in step["message"] and (step["file"], load["file"]) == (None, "a.test.js")


def test_a_package_that_is_not_built_and_a_missing_snapshot_are_explained(root):
    files = {"a.test.js": 'import "lib";', "b.test.js": 'it("b", () => { expect(1).toMatchSnapshot(); });'}
    install_node_modules(package(root, {"test": "vitest run"}, files, "vitest"))
    package(root / "lib", {}, name="lib", main="dist/index.js")
    (root / "node_modules/lib").symlink_to("../lib")
    result = run(root)
    assert "If lib is this project's own package" in " ".join(result["notes"])
    assert "A missing snapshot" in result["next"]


def test_an_empty_folder_that_tests_leave_is_listed_without_advice_to_apply_it(root):
    package(root, {}, {"a.test.js": 'it("a", () => { require("node:fs").mkdirSync("uploads"); });'})
    for reply in (call(root, "run_tests"), call(root, "run_program", argv=["node", "--test"])):
        assert "added uploads/" in reply.text and "apply_changes" not in reply.text
    assert "apply_changes" in call(root, "run_program", argv=["mkdir", "uploads"]).text
