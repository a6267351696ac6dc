"""Clients that share no code with the server call every tool, in both protocol eras."""

import contextlib
import itertools
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from devtools_mcp.dispatch.catalog import TOOLS
from devtools_mcp.dispatch.prompts import PROMPTS
from tests.release import tour
from tests.release.programs import run, shared_folder, with_clients
from tests.support import COMMAND, user_config

pytestmark = pytest.mark.full

_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}


@pytest.fixture
def server(python_root, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(shared_folder(tmp_path_factory, "node")))
    user_config("standby = false")  # the tour runs the tests only once
    return [*COMMAND, "--root", str(tour.build(python_root))]


@contextlib.contextmanager
def inspector_session():
    """Gives a function that runs one command of mcpdo."""
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are too long for a socket's path
        env = {**with_clients(), "MCP_INSPECTOR_DAEMON_DIR": folder, "MCP_INSPECTOR_SECRET_STORE": "file"}
        with subprocess.Popen(
            ["node", Path(__file__).with_name("inspector_session.cjs")], env=env, **_PIPES
        ) as node:

            def mcpdo(*words):
                print(json.dumps(words), file=node.stdin, flush=True)
                lines = itertools.takewhile(lambda line: line != "END\n", node.stdout)
                return json.loads("".join(lines))

            try:
                yield mcpdo
            finally:
                node.communicate()
    assert node.returncode == 0


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector(server, era, tmp_path):
    entry = {"command": server[0], "args": server[1:], "env": dict(os.environ)}
    config = str(tmp_path / "mcp.json")
    Path(config).write_text(json.dumps({"mcpServers": {"devtools": entry}}))
    connection = ["--config", config, "--server", "devtools", "--protocol-era", era]
    listing = run(
        "mcp-inspector", "--cli", *connection, "--method", "tools/list", "--strict", env=with_clients()
    )

    with inspector_session() as mcpdo:

        def call(tool, arguments):
            result = mcpdo(
                "--connection", "devtools", "tools/call", tool, "--tool-args-json", json.dumps(arguments)
            )
            assert ("resultType" in result) == (era == "modern")
            return result

        mcpdo("--config", config, "connect", "devtools", "--era", era, "--elicit", "off")
        visit = tour.Tour(json.loads(listing.stdout)["tools"], call)
        visit.call_every_tool()
        assert visit.error("read_document", path="absent.md") == "not_found"


@pytest.mark.parametrize(("client", "era"), [("sdk-1", "legacy"), ("legacy", "legacy"), ("modern", "modern")])
def test_the_typescript_clients(server, client, era):
    argv = ["node", Path(__file__).with_name("typescript_client.cjs"), client, *server]
    with subprocess.Popen(argv, env=with_clients(), **_PIPES) as node:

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
