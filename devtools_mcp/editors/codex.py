"""Codex. Without its shell it cannot read a file, so every profile has the server's file tools."""

from pathlib import Path

from devtools_mcp.editors.editor import Reader, Setup
from devtools_mcp.editors.files.document import Keys, lookup
from devtools_mcp.editors.files.entries import Entry, File, SharedFile, defaults, items, values
from devtools_mcp.editors.files.forms import UTF_16, FormsByFile
from devtools_mcp.editors.launch_line import SERVER

NAME = "codex"
TITLE = "Codex"
PROGRAMS: tuple[str, ...] = ("codex",)
MARKERS: tuple[str, ...] = (".codex",)
SERVER_FILE = ".codex/config.toml"
SERVER_KEYS: Keys = ("mcp_servers", SERVER)
CANNOT_READ: FormsByFile = {SERVER_FILE: (UTF_16,)}
NEXT = "start `codex` and trust the project. Until then it ignores .codex/config.toml without a word."

_FEATURES_OFF = ("shell_tool", "browser_use", "browser_use_external", "computer_use")
# Codex passes on little more than HOME and PATH. These lead to the trust record, the keyring,
# the active Python environment and uv's cache.
_FORWARDED = (
    "DEVTOOLS_SANDBOX",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "UV_CACHE_DIR",
)


def files(setup: Setup) -> list[File]:
    profile = setup.profile
    approved = {tool: {"approval_mode": "approve"} for tool in profile.safe_tools(our_files=True)}
    entries = [Entry(("web_search",), "disabled")]
    if not profile.edits:
        entries.append(Entry(("sandbox_mode",), "read-only"))
    entries += values(("features",), dict.fromkeys(_FEATURES_OFF, False))
    # A server that is not required misses the first turn. The first start is slow, since it installs it.
    entries += setup.server(SERVER_KEYS, required=True, startup_timeout_sec=120)
    entries += items((*SERVER_KEYS, "env_vars"), [*setup.variables, *_FORWARDED])
    entries += items((*SERVER_KEYS, "disabled_tools"), profile.refused_tools(our_files=True))
    entries += defaults((*SERVER_KEYS, "tools"), approved)
    return [SharedFile(SERVER_FILE, entries, SERVER_KEYS)]


def user_file() -> Path | None:
    return None


def terminal_is_off(read: Reader) -> bool:
    return lookup(read(SERVER_FILE), "features", "shell_tool") is False
