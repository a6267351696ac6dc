import re

import jsonschema
import pytest

from devtools_mcp.dispatch.catalog import TOOLS
from devtools_mcp.server.instructions import HABITS, instructions
from tests.server.test_tasks import ended_job
from tests.support import RawServer, connect, fake_secret, write


def names(server):
    return [tool["name"] for tool in server.request("tools/list")["result"]["tools"]]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_results_and_errors_fit_the_output_schema(root, mode):
    job_id = ended_job(root, status="completed", result={"passed": True})["taskId"]
    async with connect(write(root, {"README.md": "# Hello"}), mode=mode) as client:
        assert (await client.call_tool("get_job", {"job_id": job_id})).structured_content["passed"]
        schemas = {tool.name: tool.output_schema for tool in (await client.list_tools()).tools}
        for path, fails in (("README.md", False), ("../x", True)):
            result = await client.call_tool("read_document", {"path": path})
            jsonschema.validate(result.structured_content, schemas["read_document"])
            assert result.is_error is fails
        assert "README.md" in (await client.read_resource("docs://index")).contents[0].text
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["fix_failing_tests"]
        prompt = await client.get_prompt("fix_failing_tests", {"test_path": "a{b}"})
        assert '{"test_path": "a{b}"}' in prompt.messages[0].content.text


def tools_named_in(text):
    return set(re.findall(r"\w+", text)) & set(TOOLS)


def test_each_habit_names_one_tool_and_all_are_short():
    assert not tools_named_in(instructions([]))
    for name in HABITS:
        assert tools_named_in(instructions([TOOLS[name]])) == {name}
    assert len(instructions(list(TOOLS.values()))) < 2000  # Claude Code cuts them at 2 KB


@pytest.mark.full
@pytest.mark.anyio
@pytest.mark.parametrize(
    ("mode", "options", "named"),
    [
        ("auto", [], {"run_program", "apply_changes", "start_server", "send_request"}),
        ("auto", ["--toolsets", "tests"], set()),
        ("legacy", ["--toolsets", "tests"], set()),
        ("legacy", ["--read-only"], {"run_program", "start_server", "send_request"}),
    ],
)
async def test_the_instructions_name_only_what_is_offered(root, mode, options, named):
    async with connect(root, *options, mode=mode) as client:
        assert tools_named_in(client.instructions) == {"run_tests", "get_job", "read_job_output", *named}


def test_what_is_not_a_tools_failure_is_a_protocol_error(root):
    secret = fake_secret("prompt")
    with RawServer(write(root, {"guide.rst": "Guide", ".env": f"API_KEY={secret}"})) as server:
        server.initialize()

        def error(method, **params):
            answer = server.request(method, params)["error"]
            return answer["code"], answer.get("data", {}).get("code")

        assert error("tools/call", name="run_test") == (-32602, "unknown_tool")
        assert error("resources/read", uri="docs://file/absent.md") == (-32002, "not_found")
        assert error("prompts/get", name="review_migration") == (-32602, "not_found")
        prompt = {"name": "fix_failing_tests"}
        assert error("prompts/get", **prompt, arguments={"path": "a"}) == (-32602, "invalid_arguments")
        said = str(server.request("prompts/get", {**prompt, "arguments": {"test_path": secret}})["result"])
        assert "REDACTED" in said and secret not in said
        for kind in ("tools", "prompts", "resources", "resources/templates"):
            assert error(f"{kind}/list", cursor="made up") == (-32602, None)
        listed = server.request("resources/list", {"cursor": ""})["result"]["resources"]
        for resource in listed:
            [read] = server.request("resources/read", {"uri": resource["uri"]})["result"]["contents"]
            assert read["mimeType"] == resource["mimeType"]
        assert listed[-1]["mimeType"] == "text/x-rst"


def test_settings_broken_mid_edit_stop_calls_and_widen_nothing(root):
    write(root, {"devtools.toml": '[files]\nhide = ["private.md"]', "private.md": "decoy"})
    with RawServer(root, "--log-level", "error") as server:
        server.initialize()
        before = names(server)
        write(root, {"devtools.toml": '[files]\nhide = ["private.md"'})
        assert server.call("read_document", path="private.md")["code"] == "invalid_settings"
        assert "error" in server.request("resources/read", {"uri": "docs://file/private.md"})
        assert names(server) == before
        write(root, {"devtools.toml": ""})
        assert server.call("read_document", path="private.md")["content"] == "decoy"
        assert server.close() == ""


@pytest.mark.parametrize(
    ("flags", "env"),
    [(["--toolsets", "tests"], {}), pytest.param([], {"DEVTOOLS_TOOLSETS": "Tests"}, marks=pytest.mark.full)],
)
def test_a_toolset_that_is_off_cannot_be_called(root, flags, env):
    with RawServer(write(root, {"README.md": "x"}), *flags, env=env) as server:
        server.initialize()
        assert names(server) == ["run_tests", "list_tests", "get_job", "read_job_output", "cancel_job"]
        assert server.call("read_document", path="README.md")["code"] == "tool_off"
        assert server.request("resources/list")["result"]["resources"] == []
        assert "error" in server.request("resources/read", {"uri": "docs://index"})
