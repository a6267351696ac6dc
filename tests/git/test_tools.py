import pytest

from tests.support import commit_all, connect, git, write


@pytest.mark.full
@pytest.mark.anyio
async def test_through_a_read_only_server(root):
    commit_all(write(root, {"a.txt": "a\n"}))
    git(write(root, {"a.txt": "b\n"}), "branch", "done")
    async with connect(root, "--read-only") as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert hints["show_changes"].read_only_hint and hints["delete_branch"].destructive_hint
        shown = await client.call_tool("show_changes", {})
        assert "-a\n+b\n" in shown.structured_content["diff"] and "-a\n+b" in shown.content[0].text
        preview = await client.call_tool("delete_branch", {"name": "done"})
        assert "read-only" in preview.structured_content["next"]
        refused = await client.call_tool("delete_branch", {"name": "done", "confirm": True})
        assert refused.is_error and refused.structured_content["code"] == "read_only"
    assert "done" in git(root, "branch")
