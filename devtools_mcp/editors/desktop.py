"""Claude Desktop and JetBrains IDEs, whose settings belong to no project: they get a snippet to paste."""

import json

from devtools_mcp.editors.editor import READ_ONLY, Setup
from devtools_mcp.editors.launch_line import SERVER, arguments

WHERE = {
    "claude-desktop": "Add this to claude_desktop_config.json (Settings > Developer > Edit Config), "
    "then restart Claude Desktop.",
    "jetbrains": "Paste this under Settings > Tools > AI Assistant > Model Context Protocol (MCP) > Add. "
    "Switch the agent's terminal off in the IDE's own settings.",
}


def snippet(setup: Setup, uvx: str, root: str, search_path: str) -> str:
    """Paths are absolute, as a desktop app lacks the shell's PATH. uvx needs git on `search_path`."""
    env = {"PATH": search_path, **setup.toolsets_variable()}
    if not setup.profile.edits:
        env[READ_ONLY] = "1"
    entry = {"command": uvx, "args": arguments(setup.source, "--root", root), "env": env}
    return json.dumps({"mcpServers": {SERVER: entry}}, indent=2) + "\n"
