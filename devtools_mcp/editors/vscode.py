"""VS Code with Copilot. Its read tools cannot be kept off secret files, so every profile has the server's."""

import re
from pathlib import Path

from devtools_mcp.editors import guarded
from devtools_mcp.editors.editor import MCP_JSON, MCP_SERVERS, Reader, Setup
from devtools_mcp.editors.files.document import Keys
from devtools_mcp.editors.files.entries import MARK, File, OwnFile, SharedFile, values
from devtools_mcp.editors.files.forms import COMMENTS, TRAILING_COMMAS, FormsByFile
from devtools_mcp.editors.launch_line import SERVER
from devtools_mcp.editors.profiles import PROFILES, Profile

NAME = "vscode"
TITLE = "VS Code"
PROGRAMS: tuple[str, ...] = ("code", "code-insiders")
MARKERS: tuple[str, ...] = (".vscode", ".github/copilot-instructions.md", ".github/agents")
SERVER_FILE = MCP_JSON
SERVER_KEYS: Keys = MCP_SERVERS
CANNOT_READ: FormsByFile = {MCP_JSON: (COMMENTS, TRAILING_COMMAS)}  # its own settings may have both
NEXT = "pick a devtools agent in the Chat view. The built-in Agent keeps its terminal."

_TOOLS_FIELD = r"(?m)^tools:.*(?:\s*\n(?:[ \t]|- ).*)*"  # with its indented lines, or its list


def files(setup: Setup) -> list[File]:
    guards = [*guarded.NEVER_EDITED, *guarded.ASKED_ABOUT, *setup.unreadable]  # it has no rule that denies
    ask_first = {guarded.anywhere(pattern): False for pattern in guards}
    settings = SharedFile(".vscode/settings.json", values(("chat.tools.edits.autoApprove",), ask_first))
    agents = []
    for profile in PROFILES.values():
        # All share one server. An agent whose toolsets it lacks gets no text, and so no file.
        text = _agent(profile) if setup.profile.serves(profile) else ""
        agents.append(OwnFile(_agent_path(profile), text))
    return [*agents, settings]


def user_file() -> Path | None:
    return None


def terminal_is_off(read: Reader) -> bool:
    texts = [read(_agent_path(profile)) for profile in PROFILES.values()]
    agents = [text for text in texts if text]
    return bool(agents) and not any(_has_terminal(agent) for agent in agents)


def _has_terminal(agent: str) -> bool:
    tools = re.search(_TOOLS_FIELD, agent)
    if tools is None:
        return True  # with no list, an agent gets every tool
    return re.search(r"(?i)execute|terminal", tools[0]) is not None


def _agent_path(profile: Profile) -> str:
    return f".github/agents/{SERVER}-{profile.name}.agent.md"


def _agent(profile: Profile) -> str:
    front_matter = [f"# {MARK}", f"description: {profile.summary}", "tools:"]
    if profile.edits:
        front_matter.append("  - edit")
    front_matter += [f"  - {SERVER}/{tool}" for tool in profile.tools(our_files=True)]
    return profile.agent_file(front_matter)
