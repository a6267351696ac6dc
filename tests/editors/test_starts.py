"""Hosts start the server in different folders and environments. The arguments are those that init wrote."""

import os
import subprocess
import sys

import pytest

from tests.editors.running import EVERY_EDITOR, init, load
from tests.support import COMMAND, RawServer, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses `env -i`")

FAILING = {"tests/test_sum.py": "def test_sum():\n    total = 1 + 1\n    assert total == 3\n"}


@pytest.fixture
def project(python_root):
    assert init(write(python_root, FAILING), *EVERY_EDITOR, "--yes").code == 0
    return python_root


def command(project, file, env, expand=None):
    """Our own copy stands in for what `uvx --from SOURCE devtools-mcp` would install."""
    entry = load(project / file)["mcpServers"]["devtools"]
    words = [(expand or {}).get(word, word) for word in entry["args"][3:]]
    return [
        "env",
        "-i",
        *(f"{name}={value}" for name, value in (entry.get("env", {}) | env).items()),
        *COMMAND,
        *words,
    ]


def run_tests(argv, cwd):
    with RawServer(None, command=argv, cwd=cwd) as server:
        server.initialize()
        tools = [tool["name"] for tool in server.request("tools/list")["result"]["tools"]]
        failure = server.call("run_tests")["failures"][0]
    assert (failure["file"], failure["line"]) == ("tests/test_sum.py", 3)
    return tools


@pytest.mark.full
def test_a_subfolder_with_a_bare_path_and_a_stripped_environment(project, home):
    argv = command(project, ".mcp.json", {"HOME": home, "PATH": "/usr/bin:/bin"})
    assert "run_program" in run_tests(argv, project / "tests")


@pytest.mark.parametrize("unset", [pytest.param("", marks=pytest.mark.full), "${NAME}"])
def test_variables_that_are_empty_or_unexpanded_and_no_path_at_all(project, home, unset):
    names = ("STAGING_READONLY_DSN", "DEVTOOLS_PROJECT_ROOT", "DEVTOOLS_TOOLSETS", "DEVTOOLS_SANDBOX")
    argv = command(project, ".gemini/settings.json", {"HOME": home, **dict.fromkeys(names, unset)})
    assert "query_readonly" not in run_tests(argv, project)


def test_cursor_starting_in_the_home_folder(project, home):
    env = {"HOME": home, "PATH": os.defpath}
    argv = command(project, ".cursor/mcp.json", env, {"${workspaceFolder}": str(project)})
    assert "read_document" not in run_tests(argv, home)
    lost = subprocess.run(command(project, ".cursor/mcp.json", env), cwd=home, input=b"", capture_output=True)
    assert lost.returncode == 2 and b"--root" in lost.stderr
