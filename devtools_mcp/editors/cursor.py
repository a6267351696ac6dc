"""Cursor, the editor and the CLI. Its file tools cannot be switched off, so the server's are."""

from pathlib import Path

from devtools_mcp.editors import guarded
from devtools_mcp.editors.editor import MCP_SERVERS, Reader, Setup
from devtools_mcp.editors.files.document import Keys, listed
from devtools_mcp.editors.files.entries import Entry, File, SharedFile, defaults, items
from devtools_mcp.editors.files.forms import FormsByFile
from devtools_mcp.editors.launch_line import SERVER

NAME = "cursor"
TITLE = "Cursor"
PROGRAMS: tuple[str, ...] = ("cursor", "cursor-agent")
MARKERS: tuple[str, ...] = (".cursor", ".cursorrules")
SERVER_FILE = ".cursor/mcp.json"
SERVER_KEYS: Keys = MCP_SERVERS
CANNOT_READ: FormsByFile = {}
NEXT = "enable the devtools server in its settings, and switch its web and browser tools off there."

_HOOKS = ".cursor/hooks.json"
_EDITING = "Write|Delete|Edit|StrReplace"  # Cursor documents the first two; users report the others
# Exit code 2 blocks the call. In a shell that reads this line otherwise, failClosed does.
_REFUSAL = {"command": "echo This tool is off: use the devtools tools; exit 2", "failClosed": True}


def files(setup: Setup) -> list[File]:
    safe_tools = [f"{SERVER}:{tool}" for tool in setup.profile.safe_tools(our_files=False)]
    # Cursor may start the server in the home folder, so it is told the root.
    server = setup.server(SERVER_KEYS, "--root", "${workspaceFolder}", our_files=False)
    return [
        SharedFile(SERVER_FILE, server, SERVER_KEYS),
        SharedFile(_HOOKS, _hooks(setup)),
        SharedFile(".cursor/permissions.json", items(("mcpAllowlist",), safe_tools)),
        SharedFile(".cursor/cli.json", _cli_permissions(setup, safe_tools)),
    ]


def user_file() -> Path | None:
    return None


def terminal_is_off(read: Reader) -> bool:
    return _REFUSAL in listed(read(_HOOKS), "hooks", "beforeShellExecution")


def _hooks(setup: Setup) -> list[Entry]:
    entries = defaults((), {"version": 1})
    entries += items(("hooks", "beforeShellExecution"), [_REFUSAL])
    if not setup.profile.edits:
        entries += items(("hooks", "preToolUse"), [{**_REFUSAL, "matcher": _EDITING}])
    return entries


def _cli_permissions(setup: Setup, safe_tools: list[str]) -> list[Entry]:
    allow = [f"Mcp({tool})" for tool in safe_tools]
    unwritable = list(guarded.NEVER_EDITED)
    # Cursor has no rule that asks. These are denied where the agent has a way that does.
    if "apply_changes" in setup.profile.tools(our_files=False):
        unwritable += [pattern for pattern in guarded.ASKED_ABOUT if pattern not in unwritable]
    deny = [f"Write({guarded.anywhere(pattern)})" for pattern in unwritable]
    deny += ["Shell(*)", "WebFetch(*)"]
    deny += [f"Read({guarded.anywhere(pattern)})" for pattern in setup.unreadable]
    if not setup.profile.edits:
        deny.append("Write(**)")
    return items(("permissions", "allow"), allow) + items(("permissions", "deny"), deny)
