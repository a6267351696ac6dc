"""Claude Code. Its Edit works only after its own Read, so profiles that edit keep its file tools."""

from pathlib import Path

from devtools_mcp.editors import guarded
from devtools_mcp.editors.editor import MCP_JSON, MCP_SERVERS, Reader, Setup
from devtools_mcp.editors.files.document import Keys, listed
from devtools_mcp.editors.files.entries import File, SharedFile, items
from devtools_mcp.editors.files.forms import COMMENTS, TRAILING_COMMAS, UTF_16, FormsByFile
from devtools_mcp.editors.launch_line import SERVER

NAME = "claude-code"
TITLE = "Claude Code"
PROGRAMS: tuple[str, ...] = ("claude",)
MARKERS: tuple[str, ...] = (".claude", "CLAUDE.md")
SERVER_FILE = MCP_JSON
SERVER_KEYS: Keys = MCP_SERVERS
_SETTINGS = ".claude/settings.json"
CANNOT_READ: FormsByFile = dict.fromkeys((MCP_JSON, _SETTINGS), (COMMENTS, TRAILING_COMMAS, UTF_16))
NEXT = "start `claude` in the project's top folder and trust it. In a subfolder its terminal is back on."

READING = ["Read", "Glob", "Grep"]
EDITING = ["Edit", "Write", "NotebookEdit"]
TERMINAL_AND_WEB = ["Bash", "PowerShell", "Monitor", "WebFetch", "WebSearch", "mcp__claude-in-chrome"]


def files(setup: Setup) -> list[File]:
    profile = setup.profile
    our_files = not profile.edits
    allow = [_rule_for(tool) for tool in profile.safe_tools(our_files)]

    deny = [f"Edit({guarded.anywhere(pattern)})" for pattern in guarded.NEVER_EDITED]
    deny += TERMINAL_AND_WEB
    deny.append("EnterWorktree")  # its edits would go to a checkout that the server does not test
    deny += [_rule_for(tool) for tool in profile.refused_tools(our_files)]
    if profile.edits:
        deny += [f"Read({guarded.anywhere(pattern)})" for pattern in setup.unreadable]
    else:
        deny += READING + EDITING

    entries = items(("enabledMcpjsonServers",), [SERVER])
    entries += items(("permissions", "allow"), allow)
    entries += items(("permissions", "deny"), deny)
    if profile.edits:
        ask = [f"Edit({guarded.anywhere(pattern)})" for pattern in guarded.ASKED_ABOUT]
        entries += items(("permissions", "ask"), ask)
    return [SharedFile(_SETTINGS, entries)]


def user_file() -> Path | None:
    return None


def terminal_is_off(read: Reader) -> bool:
    denied = listed(read(_SETTINGS), "permissions", "deny")
    return "Bash" in denied or "Bash(*)" in denied


def _rule_for(tool: str) -> str:
    return f"mcp__{SERVER}__{tool}"
