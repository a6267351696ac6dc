"""The file tools and resources as a client gets them."""

import json

import pytest

from devtools_mcp.toolkit.tool import PAGE_LIMIT
from tests.support import call, connect, fake_secret, write

VALUE = fake_secret("files")


@pytest.mark.anyio
async def test_a_client_lists_searches_and_reads(root):
    write(
        root,
        {
            "devtools.toml": '[files]\nhide = ["customers/**"]\n',
            ".env": f"SERVICE_TOKEN={VALUE}\n",
            "README.md": "# Shop\n",
            "docs/set up #1 100%.rst": f"=====\nSetup\n=====\nUse {VALUE} to deploy.\n",
            "customers/notes.md": "# Who to deploy for\n",
        },
    )
    async with connect(root) as client:
        listing = await client.call_tool("list_directory", {})
        assert listing.structured_content["entries"][:2] == [
            {"name": "docs", "type": "directory", "files": 1},
            {"name": "README.md", "type": "file", "size_bytes": 7},
        ]
        found = await client.call_tool("search_documents", {"query": "deploy"})
        (match,) = found.structured_content["matches"]
        page = await client.call_tool("read_document", {"path": match["path"], "start_line": match["line"]})
        assert page.structured_content["content"] == match["text"] + "\n"
        assert page.structured_content["masked"]
        assert match["text"] in page.content[0].text
        for path in (".env", "customers/notes.md"):
            refused = await client.call_tool("read_document", {"path": path})
            assert (refused.is_error, refused.structured_content["code"]) == (True, "hidden")

        resources = (await client.list_resources()).resources
        assert [(str(each.uri), each.title) for each in resources[1:]] == [
            ("docs://file/README.md", "Shop"),
            ("docs://file/docs/set%20up%20%231%20100%25.rst", "Setup"),
        ]
        index, _, setup = [(await client.read_resource(each.uri)).contents[0].text for each in resources]
        assert all(str(each.uri) in index for each in resources[1:])
        assert match["text"] in setup
        for path in (".env", "%2Eenv", "%2E%2E/home", "customers/notes.md"):
            with pytest.raises(Exception, match=r"hidden|outside"):
                await client.read_resource(f"docs://file/{path}")
    assert VALUE not in repr((listing, found, page, index, setup))


@pytest.mark.anyio
async def test_resources_are_bounded_and_say_how_to_go_on(root):
    text = "".join(f"line {number}\n" for number in range(4000))
    write(root, {f"docs/part/{number}.md": f"# The title of page {number}\n" for number in range(600)})
    write(root, {"README.md": text})
    async with connect(root) as client:
        index = (await client.read_resource("docs://index")).contents[0].text
        first = (await client.read_resource("docs://file/README.md")).contents[0].text
        content, _, uri = first.rpartition("\n[It goes on at ")
        second = (await client.read_resource(uri.rstrip("]\n"))).contents[0].text
    assert max(len(index), len(first)) <= PAGE_LIMIT
    assert f"- docs/part/: {601 - index.count('docs://file/')} documents" in index
    assert content + second == text


@pytest.mark.parametrize("unit", ["word ", '"\\\x1b', "\U0001f600", f"{VALUE[:12]} "], ids=range(4))
def test_answers_fit_without_being_cut_by_the_dispatcher(root, unit):
    write(root, {".env": f"A_TOKEN_WITH_A_NAME_LONGER_THAN_ITS_VALUE={VALUE[:12]}\n"})
    write(root, {"lines": f"hit {unit * 300}\n" * 400, "line": unit * 30_000})
    write(root, {f"many/{'name ' * 10}{number}": "" for number in range(400)})
    for tool, arguments, way_on in [
        ("read_document", {"path": "lines", "max_lines": 10**9}, "next_line"),
        ("read_document", {"path": "line"}, "next_column"),
        ("search_documents", {"query": "hit"}, "next_cursor"),
        ("list_directory", {"path": "many"}, "next_cursor"),
    ]:
        reply = call(root, tool, **arguments)
        assert len(reply.text) <= PAGE_LIMIT
        assert PAGE_LIMIT / 2 < len(json.dumps(reply.data)) <= PAGE_LIMIT
        assert str(reply.data[way_on]) in reply.text
        assert "cut" not in reply.text


def test_nothing_found_is_a_result_with_a_hint(root):
    write(root, {"a": "one\n", "empty": ""})
    reply = call(root, "search_documents", query="one|two")
    assert (reply.is_error, reply.data["matches"], "regex=true" in reply.text) == (False, [], True)
    assert "is empty" in call(root, "read_document", path="empty").text
    assert "1 line in all" in call(root, "read_document", path="a", start_line=9).text


def test_roots_come_from_the_settings(root):
    write(root, {"devtools.toml": '[files]\nroots = ["docs/"]\n', "docs/a.md": "", "app.py": ""})
    assert [entry["name"] for entry in call(root, "list_directory").data["entries"]] == ["docs"]
    assert "app.py" not in call(root, "read_document", path="ap.py").text
