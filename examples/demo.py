"""Plays an agent that has no terminal: from a fresh copy of examples/shop to a commit, on the real server."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

from devtools_mcp.cli.output import say
from devtools_mcp.storage import remove_tree

DEVTOOLS = [sys.executable, "-m", "devtools_mcp"]


def make_project(folder: Path, env: dict[str, str]) -> Path:
    """As a person leaves it after `git clone` and `init`: nothing is installed yet."""
    root = Path(shutil.copytree(Path(__file__).parent / "shop", folder / "shop"))
    (root / ".env").write_text(f"PAYMENT_KEY={secrets.token_urlsafe(24)}\n")
    for argv in (
        ["uv", "lock", "--quiet", "--python", sys.executable],
        ["git", "init", "--quiet", "--initial-branch", "main"],
        ["git", "config", "user.name", "Demo"],
        ["git", "config", "user.email", "demo@example.com"],
        ["git", "add", "--all"],
        ["git", "commit", "--quiet", "--message", "Add coupons"],
        [*DEVTOOLS, "trust", "--yes"],
    ):
        subprocess.run(argv, cwd=root, env=env, check=True, stdout=subprocess.DEVNULL)
    return root


class Agent:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def call(self, tool: str, expect: dict[str, object], /, **arguments: object) -> dict[str, Any]:
        """Show the call and its answer, and stop the demo if the answer is not the expected one."""
        shown = ", ".join(f"{name}={json.dumps(value)}" for name, value in arguments.items())
        say(f"> {tool}({shown})")
        result = await self._client.call_tool(tool, arguments)
        while tool != "start_server" and result.structured_content.get("status") == "working":
            result = await self._client.call_tool("get_job", {"job_id": result.structured_content["job_id"]})
        say("\n".join(part.text for part in result.content if isinstance(part, TextContent)), colour=True)
        data: dict[str, Any] = result.structured_content
        if any(data.get(field) != value for field, value in expect.items()):
            raise RuntimeError(f"The demo expected {expect}")
        return data


async def play(agent: Agent, root: Path) -> None:
    say("# Install what the lock file says. No package's code runs while the network is open.")
    await agent.call("install_packages", {"approval_required": False})
    await agent.call("install_packages", {"applied": True}, confirm=True)

    say("\n# Forty tests fail. They have one cause.")
    await agent.call("run_tests", {"passed": False})

    say("\n# Who wrote that line?")
    await agent.call("show_history", {"next_cursor": None}, view="blame", path="shop/cart.py", start_line=5)

    say("\n# On a new branch, the agent edits line 5 with its editor.")
    await agent.call("switch_branch", {"branch": "no-coupon"}, name="no-coupon", create=True)
    cart = root / "shop" / "cart.py"
    cart.write_text(cart.read_text().replace("COUPONS[coupon]", "COUPONS[ coupon ] if coupon else 0"))
    await agent.call("run_tests", {"passed": True}, only="failed")

    say("\n# A program changes only a throwaway view. A second call writes that to the project.")
    formatted = await agent.call("run_program", {"changes_count": 1}, argv=["ruff", "format", "shop"])
    await agent.call("apply_changes", {"applied": True}, job_id=formatted["job_id"])
    await agent.call("run_check", {"passed": True}, name="lint")

    if sys.platform == "linux":  # on macOS a server needs a grant
        say("\n# Start the app, and call it.")
        app = await agent.call("start_server", {"status": "working"}, argv=["python", "-m", "shop.web"])
        await agent.call("send_request", {"body": "650 cents"}, path="/total?price=250&price=400")
        await agent.call("cancel_job", {"status": "cancelled"}, job_id=app["job_id"])

    say("\n# A migration is rehearsed on a copy, and then applied.")
    await agent.call("run_migration", {"rehearsed": True}, name="001_customers")
    await agent.call("run_migration", {"applied": True}, name="001_customers", confirm=True)

    say("\n# The next one would lose data, so it waits for a person.")
    await agent.call("run_migration", {"approval_required": True}, name="latest")

    say("\n# Secret files stay shut.")
    await agent.call("read_document", {"code": "hidden"}, path=".env")

    say("\n# Commit.")
    await agent.call("commit_changes", {"committed": True}, message="Charge the full price without a coupon")


async def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="demo-")).resolve()
    try:
        home = folder / "home"  # so that the demo leaves nothing in the user's own folders
        home.mkdir()
        env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        env["HOME"] = str(home)
        root = make_project(folder, env)
        arguments = [*DEVTOOLS[1:], "--root", str(root), "--log-level", "warning"]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=env)) as client:
            await play(Agent(client), root)
    finally:
        remove_tree(folder)


anyio.run(main)
