"""Clients that share no code with the server call every tool, in both protocol eras."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from devtools_mcp.dispatch.catalog import TOOLS
from devtools_mcp.dispatch.prompts import PROMPTS
from tests.release import tour
from tests.release.programs import run, shared_folder, with_clients
from tests.support import COMMAND, user_config

pytestmark = pytest.mark.full

_TOOL_FAILED = 5  # the Inspector's exit code


@pytest.fixture
def server(python_root, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(shared_folder(tmp_path_factory, "node")))
    user_config("standby = false")  # the Inspector starts a server for each call
    return [*COMMAND, "--root", str(tour.build(python_root))]


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector(server, era, tmp_path):
    entry = {"command": server[0], "args": server[1:], "env": dict(os.environ)}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"devtools": entry}}))

    def inspect(method, *options):
        connection = ["--config", tmp_path / "mcp.json", "--server", "devtools", "--protocol-era", era]
        argv = ["mcp-inspector", "--cli", *connection, "--method", method, *options]
        return json.loads(run(*argv, env=with_clients(), codes=(0, _TOOL_FAILED)).stdout)

    def call(tool, arguments):
        result = inspect("tools/call", "--tool-name", tool, "--tool-args-json", json.dumps(arguments))
        assert ("resultType" in result) == (era == "modern")
        return result

    visit = tour.Tour(inspect("tools/list", "--strict")["tools"], call)
    visit.call_every_tool()
    assert visit.error("read_document", path="absent.md") == "not_found"


@pytest.mark.parametrize(("client", "era"), [("sdk-1", "legacy"), ("legacy", "legacy"), ("modern", "modern")])
def test_the_typescript_clients(server, client, era):
    argv = ["node", Path(__file__).with_name("typescript_client.cjs"), client, *server]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=with_clients(), encoding="utf-8", **pipes) as node:

        def ask(method, **params):
            print(json.dumps([method, params]), file=node.stdin, flush=True)
            answer = json.loads(node.stdout.readline())
            assert answer["faults"] == []
            return answer["result"]

        assert json.loads(node.stdout.readline()) == era
        visit = tour.Tour(
            ask("listTools")["tools"], lambda tool, arguments: ask("callTool", name=tool, arguments=arguments)
        )
        visit.call_every_tool()
        assert visit.result("get_job")["jobs"]
        for tool in TOOLS:
            assert visit.error(tool, no_such_argument=1) == "invalid_arguments"
        assert visit.error("run_tests", test_path="absent") == "not_found"
        assert visit.error("query_readonly", sql="SELECT * FROM absent") == "sql_error"
        assert [each["name"] for each in ask("listPrompts")["prompts"]] == [each.name for each in PROMPTS]
        for prompt in PROMPTS:
            assert prompt.needs in ask("getPrompt", name=prompt.name)["messages"][0]["content"]["text"]
        assert "docs://index" in [each["uri"] for each in ask("listResources")["resources"]]
        assert "README.md" in ask("readResource", uri="docs://index")["contents"][0]["text"]
    assert node.returncode == 0
