"""What works on Windows, as users start it. Only `scripts/wine` runs this."""

import contextlib
import json
import sqlite3
import sys

import pytest

from tests.support import RawServer, cli, fake_secret, write

SECRET = fake_secret("windows")
FILES = {
    "README.md": "# Sums\r\nThey add up.\r\n",
    ".env": f"API_KEY={SECRET}\n",
    "docs/notes.md": f"The key is {SECRET}\n",
    "pytest.ini": "[pytest]\n",
    "tests/test_sum.py": "def test_right(): assert 1 + 1 == 2\ndef test_wrong(): assert 1 + 1 == 3\n",
    "migrations/001_items.sql": "CREATE TABLE items (id INTEGER); INSERT INTO items VALUES (7);",
    "devtools.toml": '[databases.dev]\nurl = "sqlite:///dev.db"\nmigrations = "migrations"\n',
}


@pytest.fixture(autouse=True)
def project(root, monkeypatch):
    assert sys.platform == "win32"
    monkeypatch.setenv("PATH", sys.prefix, prepend=";")
    write(root, FILES)


@pytest.fixture
def server(root):
    with RawServer(root) as started:
        started.initialize()
        yield started


def finished(server, tool, **arguments):
    result = server.call(tool, **arguments)
    while result.get("status") == "working":
        result = server.call("get_job", job_id=result["job_id"])
    return result


def test_the_file_tools(server):
    names = [entry["name"] for entry in server.call("list_directory")["entries"]]
    assert "README.md" in names and ".env" not in names
    assert server.call("search_documents", query="add up")["matches"][0]["line"] == 2
    notes = server.call("read_document", path="docs/notes.md")["content"]
    assert notes.startswith("The key is") and SECRET not in notes
    assert SECRET not in json.dumps(server.call("read_document", path=".ENV"))


def test_project_code_is_refused_unless_the_sandbox_is_off(root, monkeypatch):
    monkeypatch.delenv("DEVTOOLS_SANDBOX")
    with RawServer(root) as server:
        server.initialize()
        assert finished(server, "run_tests")["code"] == "no_sandbox"


def test_pytest(server, root):
    result = finished(server, "run_tests")
    assert (result["counts"]["passed"], result["counts"]["failed"]) == (1, 1), result
    assert result["failures"][0]["line"] == 2
    write(root, {"tests/test_sum.py": FILES["tests/test_sum.py"].replace("3", "2")})
    assert finished(server, "run_tests")["passed"]


def test_a_sqlite_migration(server, root):
    plan = finished(server, "run_migration", name="latest")
    assert finished(server, "run_migration", name="latest", confirm=True, plan_id=plan["plan_id"])["applied"]
    assert server.call("query_readonly", sql="SELECT id FROM items")["rows"] == [[7]]
    with contextlib.closing(sqlite3.connect(root / "dev.db")) as database:
        assert database.execute("SELECT id FROM items").fetchall() == [(7,)]


def test_init(root):
    source = "git+https://example.com/devtools-mcp"
    done = cli(root, "init", "--editor", "claude-code", "--yes", "--source", source, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    (entry,) = json.loads((root / ".mcp.json").read_text())["mcpServers"].values()
    assert source in entry["args"]


def test_doctor(root):
    done = cli(root, "doctor", "--json", timeout=600)
    findings = json.loads(done.stdout)["findings"]
    assert any("2 tests loaded" in finding["message"] for finding in findings), findings
