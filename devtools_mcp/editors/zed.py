"""Zed. A project can name the server and its private files; profiles count only in the user's settings."""

import sys
from pathlib import Path
from typing import Any

from devtools_mcp.editors import guarded
from devtools_mcp.editors.editor import Reader, Setup
from devtools_mcp.editors.files.document import Keys, lookup
from devtools_mcp.editors.files.entries import Entry, File, SharedFile, items
from devtools_mcp.editors.files.forms import FormsByFile
from devtools_mcp.editors.launch_line import SERVER
from devtools_mcp.editors.profiles import DEVELOP, PROFILES, Profile
from devtools_mcp.settings.environment import variable

NAME = "zed"
TITLE = "Zed"
PROGRAMS: tuple[str, ...] = ("zed", "zeditor")
MARKERS: tuple[str, ...] = (".zed", ".config/zed")
SERVER_FILE = ".zed/settings.json"
SERVER_KEYS: Keys = ("context_servers", SERVER)
CANNOT_READ: FormsByFile = {}
NEXT = "open the project, trust it, and use a devtools profile in the agent panel."

_READING = ("read_file", "grep", "find_path", "list_directory")
_EDITING = ("edit_file", "write_file", "copy_path", "move_path", "delete_path")
_PERMISSIONS = ("agent", "tool_permissions", "tools")


def files(setup: Setup) -> list[File]:
    private = [guarded.anywhere(pattern) for pattern in setup.unreadable]
    entries = setup.server(SERVER_KEYS, timeout=120, remote=True)  # over SSH, run where the project is
    entries += items(("private_files",), private)
    wanted: list[File] = [SharedFile(SERVER_FILE, entries, SERVER_KEYS)]
    if setup.user_settings:
        wanted.append(SharedFile(setup.user_settings, _user_entries(setup)))
    return wanted


def user_file() -> Path | None:
    if sys.platform == "win32":
        app_data = variable("APPDATA") or Path.home() / "AppData" / "Roaming"
        return Path(app_data, "Zed", "settings.json")
    configured = None if sys.platform == "darwin" else variable("XDG_CONFIG_HOME")
    config_home = configured or Path.home() / ".config"
    return Path(config_home, "zed", "settings.json").absolute()


def terminal_is_off(read: Reader) -> bool:
    agent = lookup(read(str(user_file())), "agent")
    if lookup(agent, "tool_permissions", "tools", "terminal", "default") == "deny":
        return True
    default_profile = str(lookup(agent, "default_profile"))
    return lookup(agent, "profiles", default_profile, "tools", "terminal") is False


def profile_id(profile: Profile) -> str:
    return f"{SERVER}-{profile.name}"


def _user_entries(setup: Setup) -> list[Entry]:
    """What this project's server lacks is not added. Nor is it taken out, as another project may use it."""
    entries = []
    served_tools = set()
    for profile in PROFILES.values():
        is_served = setup.profile.serves(profile)
        keys: Keys = ("agent", "profiles", profile_id(profile))
        entries.append(Entry(keys, _profile(profile), only_if_there=not is_served))
        if is_served:
            served_tools |= set(profile.tools(our_files=True))
    entries.append(Entry(("agent", "default_profile"), profile_id(setup.profile)))
    for tool in DEVELOP.safe_tools(our_files=True):
        keys = (*_PERMISSIONS, f"mcp:{SERVER}:{tool}", "default")
        entries.append(Entry(keys, "allow", is_default=True, only_if_there=tool not in served_tools))
    denied = {"pattern": _paths_pattern((*guarded.NEVER_EDITED, *guarded.SECRET_FILES))}
    asked_about = {"pattern": _paths_pattern(guarded.ASKED_ABOUT)}
    for tool in _EDITING:
        entries += items((*_PERMISSIONS, tool, "always_deny"), [denied])
        entries += items((*_PERMISSIONS, tool, "always_confirm"), [asked_about])
    return entries


def _paths_pattern(globs: tuple[str, ...]) -> str:
    # Without `/**` it matches the folder itself too, so that cannot be moved away.
    names = "|".join(guarded.as_regex(glob.removesuffix("/**")) for glob in globs)
    return rf"(?:^|[\\/])(?:{names})(?:[\\/]|$)"


def _profile(profile: Profile) -> dict[str, Any]:
    builtin_tools = {"terminal": False, "fetch": False, "diagnostics": True}
    if profile.edits:
        for tool in (*_READING, *_EDITING, "create_directory"):
            builtin_tools[tool] = True
    our_tools = profile.tools(our_files=not profile.edits)
    return {
        "name": f"{SERVER}: {profile.name}",
        "tools": builtin_tools,
        "enable_all_context_servers": False,
        "context_servers": {SERVER: {"tools": dict.fromkeys(our_tools, True)}},
    }
