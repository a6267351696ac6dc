import json
import os
import sys

import pytest

from tests.server.test_handlers import names
from tests.support import RawServer, git, modern, trust, user_config, write

DATABASE = '[databases.dev]\nurl = "sqlite:///dev.db"'
LISTS = {f"notifications/{kind}/list_changed" for kind in ("tools", "prompts", "resources")}
UPDATED = "notifications/resources/updated"


def wait_for_notices(server, wanted):
    while wanted := wanted - {server.receive()["method"]}:
        pass


@pytest.mark.parametrize("odd_name", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.full
def test_changes_of_settings_and_trust_are_announced(root, odd_name):
    with RawServer(root) as server:
        server.initialize()
        server.request("resources/subscribe", {"uri": "docs://index"})
        assert "query_readonly" not in names(server)
        write(root, {"devtools.toml": DATABASE})
        wait_for_notices(server, {*LISTS, UPDATED})
        assert "query_readonly" in names(server)
        if odd_name and sys.platform == "linux":  # it makes the watcher raise
            (root / os.fsdecode(b"caf\xe9")).touch()
        write(root, {"devtools.toml": DATABASE + "\n[grants]\nports = [1]"})
        wait_for_notices(server, LISTS)
        trust(root)
        wait_for_notices(server, LISTS)
        user_config("disabled_tools = ['query_readonly']")
        assert server.call("query_readonly", sql="SELECT 1")["code"] == "tool_off"
        assert "query_readonly" not in names(server)


@pytest.mark.full
def test_a_modern_listener_hears_of_documents_and_tools_and_of_the_end(root):
    wanted = {"toolsListChanged": True, "resourceSubscriptions": ["docs://file/.env", "docs://file/a%20b.md"]}
    with RawServer(write(root, {".env": "A=1", "a b.md": "One"})) as server:
        too_many = {"resourceSubscriptions": ["docs://index"] * 101}
        assert server.request("subscriptions/listen", modern({"notifications": too_many}))["error"]
        listening = server.send("subscriptions/listen", modern({"notifications": wanted}))
        wait_for_notices(server, {"notifications/subscriptions/acknowledged"})
        (root / ".env").unlink()  # hidden, so not even its changes are told
        (root / "a b.md").unlink()
        notice = server.receive()
        assert (notice["method"], notice["params"]["uri"]) == (UPDATED, "docs://file/a%20b.md")
        git(root, "init", "-q")
        assert server.receive()["method"] == "notifications/tools/list_changed"
        server.process.stdin.close()
        last = json.loads(server.process.stdout.read())
        server.process.stdin = None  # or closing the server would flush it
    assert (last["id"], last["result"]["resultType"]) == (listening, "complete")
