"""An agent's whole task on examples/store, with a real client and no terminal."""

import shutil

import pytest

from tests.support import CHECKOUT, add_environment, commit_all, connect, missing, write
from tests.testing.projects import install_node_modules

TYPESCRIPT = CHECKOUT / ".tools/checks/node_modules/typescript"


@pytest.fixture
def store(root):
    shutil.copytree(CHECKOUT / "examples/store", root, dirs_exist_ok=True)
    commit_all(root)
    add_environment(root, "api/.venv")
    write(root, {".git/info/exclude": ".venv"})  # here it is a link, not a folder
    install_node_modules(root / "web")
    shutil.copytree(
        TYPESCRIPT if TYPESCRIPT.is_dir() else missing("tsc"), root / "web/node_modules/typescript"
    )
    (root / "web/node_modules/.bin/tsc").symlink_to("../typescript/bin/tsc")
    return root


@pytest.mark.full
@pytest.mark.anyio
async def test_an_agent_mends_python_and_typescript_with_the_tools_alone(store):
    async with connect(store) as client:

        async def use(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            while result.structured_content.get("status") == "working":
                result = await client.call_tool("get_job", {"job_id": result.structured_content["job_id"]})
            assert not result.is_error, result.content[0].text
            return result.structured_content

        async def edit(function, wrong, right):
            (match,) = (await use("search_documents", query=function))["matches"]
            content = (await use("read_document", path=match["path"]))["content"]
            assert wrong in content
            write(store, {match["path"]: content.replace(wrong, right)})

        def places(entries):
            return {(entry["file"], entry["line"]) for entry in entries}

        first = await use("run_tests")
        assert first["counts"] == {"passed": 2, "failed": 2, "errors": 0, "skipped": 0}
        assert places(first["failures"]) == {("api/tests/test_totals.py", 9), ("web/src/price.test.ts", 5)}

        # Both mends pass the tests, and each leaves something for a check to find.
        await edit("def total(", "return max(owed - discount, 0)", "left = owed\n    return max(owed, 0)")
        await edit("function price(", "cents / 100", '(cents / 100).toFixed("2")')
        again = await use("run_tests", only="failed")
        assert (again["passed"], again["counts"]["passed"], again["newly_fixed_count"]) == (True, 2, 2)

        assert places((await use("run_check", name="lint"))["problems"]) == {("api/orders/totals.py", 3)}
        assert places((await use("run_check", name="types"))["problems"]) == {("web/src/price.ts", 2)}
        await edit("def total(", "    left = owed\n", "")
        await edit("function price(", '"2"', "2")
        assert (await use("run_check", name="lint", path="api/orders"))["passed"]
        assert (await use("run_check", name="types"))["passed"]

        write(
            store, {"api/migrations/002_discount.sql": "ALTER TABLE orders ADD discount INTEGER DEFAULT 0;"}
        )
        plan = await use("run_migration", name="latest")
        assert (plan["rehearsed"], plan["data_loss"], plan["applied"]) == (True, False, False)
        assert (await use("run_migration", name="latest", confirm=True, plan_id=plan["plan_id"]))["applied"]
        assert (await use("query_readonly", sql="SELECT cents, discount FROM orders"))["rows"] == [[350, 0]]

        last = await use("run_tests")
        assert (last["passed"], last["counts"]["passed"]) == (True, 4)
        changes = await use("show_changes")
        changed = {"api/orders/totals.py", "web/src/price.ts", "api/migrations/002_discount.sql"}
        assert {file["path"] for file in changes["files"]} == changed
        assert "+    return max(owed, 0)" in changes["diff"]
        assert "toFixed(2)" in changes["diff"]
