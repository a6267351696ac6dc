"""The Claude Code plugin. The repository is the plugin, so it starts the copy that it came with."""

import json

from devtools_mcp import __version__
from devtools_mcp.editors.claude_code import EDITING, READING, TERMINAL_AND_WEB
from devtools_mcp.editors.launch_line import SERVER, arguments
from devtools_mcp.editors.profiles import DEVELOP, PROFILES, Profile

_ABOUT = "Sandboxed tests and programs, rehearsed migrations and redacted files, in place of the terminal"
_REFUSAL = {"type": "command", "command": "echo This tool is off: use the devtools tools >&2; exit 2"}
_AUTHOR = {"name": "devtools-mcp"}


def files() -> dict[str, str]:
    agents = {f"profiles/claude-code-plugin/{name}.md": _agent(profile) for name, profile in PROFILES.items()}
    terminal_and_web = f"^({'|'.join(TERMINAL_AND_WEB)})(__|$)"
    server = {
        "command": "uvx",
        "args": arguments("${CLAUDE_PLUGIN_ROOT}", "--root", "${CLAUDE_PROJECT_DIR}"),
        "alwaysLoad": True,
    }
    manifest = {
        "name": SERVER,
        "version": __version__,
        "description": _ABOUT,
        "author": _AUTHOR,
        "license": "MIT",
        "mcpServers": {SERVER: server},
        "agents": [f"./{path}" for path in agents],
        # A plugin's permissions are ignored. Its main agent has no terminal, and under any other
        # agent the hook refuses the call.
        "settings": {"agent": DEVELOP.name},
        "hooks": {"PreToolUse": [{"matcher": terminal_and_web, "hooks": [_REFUSAL]}]},
    }
    listed = {"name": SERVER, "source": "./", "description": _ABOUT}
    marketplace = {"name": "devtools-mcp", "description": _ABOUT, "owner": _AUTHOR, "plugins": [listed]}
    return {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        ".claude-plugin/marketplace.json": json.dumps(marketplace, indent=2) + "\n",
        **agents,
    }


def _agent(profile: Profile) -> str:
    tools = []
    if profile.edits:
        tools += READING + EDITING
    for tool in profile.tools(our_files=not profile.edits):
        tools.append(f"mcp__plugin_{SERVER}_{SERVER}__{tool}")
    front_matter = [f"name: {profile.name}", f"description: {profile.summary}", f"tools: {', '.join(tools)}"]
    return profile.agent_file(front_matter)
