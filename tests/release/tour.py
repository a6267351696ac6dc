"""A project in which every tool is offered, and a call to each."""

import json

from jsonschema import Draft202012Validator

from devtools_mcp.dispatch.catalog import TOOLS
from tests.migrations import python_projects as alembic
from tests.support import add_environment, commit_all, git, missing, trust, write

SAY = json.dumps(["python", "-c", "print('done')"])
FILES = {
    ".gitignore": ".venv\n.testing\n*.db\n",
    "README.md": "# Sums\n",
    "pytest.ini": "[pytest]\n",
    "tests/test_sum.py": "def test_sum():\n    assert 1 + 1 == 3\n",
    "alembic.ini": alembic.INI,
    "models.py": alembic.MODELS.replace(
        'sa.Column("label"', 'sa.Column("price", sa.Float), sa.Column("label"'
    ),
    "migrations/env.py": alembic.ENV + alembic.ONLINE["alembic"],
    "migrations/script.py.mako": alembic.TEMPLATE,
    "migrations/versions/items.py": alembic.ALEMBIC_MIGRATION.format(
        name="items",
        parents=None,
        code=f"    {alembic.CREATE_TABLE}; run('INSERT INTO items (id) VALUES (1)')",
    ),
    "web/package.json": "{}\n",  # with no dependency, so that no registry is asked
    "devtools.toml": f"""
        [packages]
        [tests.suites.main]
        runner = "pytest"
        python = ".testing/bin/python"
        [checks.lint]
        argv = {SAY}
        [actions.publish]
        argv = {SAY}
        apply_argv = {SAY}
        [databases.dev]
        url = "sqlite:///dev.db"
        """,
}


def build(root):
    if not (alembic.ENVIRONMENT / "installed").exists():
        missing("Alembic")
    (root / ".venv").rename(root / ".testing")
    add_environment(root, source=alembic.ENVIRONMENT)
    commit_all(write(root, FILES))
    git(root, "branch", "old")
    git(root, "config", "user.name", "Test")
    git(root, "config", "user.email", "test@example.com")
    write(root, {"README.md": "# Sums\nOne more line.\n"})
    trust(root)
    return root


class Tour:
    """`call(tool, arguments)` gives a result as the client passed it on."""

    def __init__(self, listed, call):
        assert [tool["name"] for tool in listed] == list(TOOLS), "FILES must make the server offer every tool"
        for tool in listed:
            Draft202012Validator.check_schema(tool["inputSchema"])
            Draft202012Validator.check_schema(tool["outputSchema"])
        self._outputs = {tool["name"]: Draft202012Validator(tool["outputSchema"]) for tool in listed}
        self._call = call
        self._answered = set()

    def result(self, tool, /, **arguments):
        self._answered.add(tool)
        return self._checked(tool, arguments, is_error=False)

    def error(self, tool, /, **arguments):
        return self._checked(tool, arguments, is_error=True)["code"]

    def _checked(self, tool, arguments, is_error):
        result = self._call(tool, arguments)
        assert result.get("isError", False) == is_error, result
        assert result["content"][0]["text"]
        self._outputs[tool].validate(result["structuredContent"])
        return result["structuredContent"]

    def call_every_tool(self):
        result = self.result
        run = result("run_tests")
        assert (run["passed"], run["failures"][0]["line"]) == (False, 2)
        assert result("list_tests")["tests"] == ["tests/test_sum.py::test_sum"]
        assert result("get_job", job_id=run["job_id"])["counts"] == run["counts"]
        assert "1 + 1" in result("read_job_output", job_id=run["job_id"])["content"]
        assert result("cancel_job", job_id=run["job_id"])["status"] == "completed"
        assert result("run_check", name="lint")["passed"]
        assert result("run_action", name="publish")["output"] == "done"
        assert result("list_migrations")["migrations"][0]["state"] == "pending"
        plan = result("run_migration", name="latest")
        assert result("run_migration", name="latest", confirm=True, plan_id=plan["plan_id"])["applied"]
        assert "price" in result("draft_migration", message="add a price")["files"][0]["content"]
        assert "items" in json.dumps(result("describe_schema")["tables"])
        assert result("query_readonly", sql="SELECT * FROM items WHERE id = ?", params=[1])["rows"] == [
            [1, None]
        ]
        assert "README.md" in [entry["name"] for entry in result("list_directory")["entries"]]
        assert result("read_document", path="README.md")["content"].startswith("# Sums")
        assert result("search_documents", query="One more")["matches"][0]["line"] == 2
        assert "+One more line." in result("show_changes")["diff"]
        assert result("show_history")["commits"][0]["subject"] == "Add files"
        assert result("delete_branch", name="old", confirm=True)["deleted"]
        moved = result("run_program", argv=["mv", "README.md", "SUMS.md"])
        assert result("apply_changes", job_id=moved["job_id"])["applied"]
        assert result("read_document", path="SUMS.md")["content"].startswith("# Sums")
        assert result("apply_changes", job_id=moved["job_id"], undo=True)["applied"]
        served = result("start_server", argv=["python", "-m", "http.server", "0", "--bind", "127.0.0.1"])
        assert result("send_request", path="/README.md")["body"].startswith("# Sums")
        assert result("cancel_job", job_id=served["job_id"])["status"] == "cancelled"
        assert result("switch_branch", name="sums", create=True)["branch"] == "sums"
        assert result("commit_changes", message="Add a line", paths=["README.md"])["files"] == ["README.md"]
        assert result("install_packages", directory="web")["files"] == ["package-lock.json"]
        assert self._answered == set(TOOLS), "Each tool needs a call here"
