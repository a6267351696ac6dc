"""What a host provides. Each is a module named in registry.py."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from devtools_mcp.dispatch.catalog import TOOLSETS
from devtools_mcp.editors import guarded, launch_line
from devtools_mcp.editors.files.document import Keys
from devtools_mcp.editors.files.entries import Entry, File, SharedFile, defaults, values
from devtools_mcp.editors.files.forms import FormsByFile
from devtools_mcp.editors.profiles import DEVELOP, Profile
from devtools_mcp.settings.effective import STAGING_MIGRATOR, STAGING_READER

READ_ONLY = "DEVTOOLS_READ_ONLY"
PROFILE_NOTE = "DEVTOOLS_INIT_PROFILE"  # for the next run of init; the server does not read it
MCP_JSON = ".mcp.json"
MCP_SERVERS = ("mcpServers", launch_line.SERVER)

# A file's data (TOML, JSON) or text (any other); None if it is missing or cannot be parsed.
Reader = Callable[[str], Any]


@dataclass(frozen=True)
class Setup:
    source: str
    profile: Profile = DEVELOP
    variables: tuple[str, ...] = (STAGING_READER, STAGING_MIGRATOR)  # those that may hold a credential
    hide: tuple[str, ...] = ()
    user_settings: str = ""  # the path of the host's user-level file, when the person asked for it

    @property
    def unreadable(self) -> list[str]:
        """Globs for the files that the host's own tools must not read."""
        return [*guarded.SECRET_FILES, *guarded.hidden_globs(self.hide)]

    def server(self, keys: Keys, *options: str, our_files: bool = True, **more: Any) -> list[Entry]:
        """The entry that starts the server, a key at a time, so that the user's own keys in it stay."""
        arguments = launch_line.arguments(self.source, *options)
        entries = values(keys, {"command": "uvx", "args": arguments})
        entries += defaults(keys, more)
        entries += values((*keys, "env"), {PROFILE_NOTE: self.profile.name})
        entries += defaults((*keys, "env"), self.toolsets_variable(our_files))
        if not self.profile.edits:
            entries += values((*keys, "env"), {READ_ONLY: "1"})
        return entries

    def toolsets_variable(self, our_files: bool = True) -> dict[str, str]:
        """For the server's environment. Empty if it is to offer every toolset."""
        toolsets = [name for name in self.profile.server_toolsets if our_files or name != "files"]
        if set(toolsets) == set(TOOLSETS):
            return {}
        return {launch_line.TOOLSETS_VARIABLE: ",".join(toolsets)}


class Editor(Protocol):
    NAME: str
    TITLE: str
    PROGRAMS: tuple[str, ...]  # on PATH where it is installed
    MARKERS: tuple[str, ...]  # in a project, or in the home folder, where it is used
    SERVER_FILE: str
    SERVER_KEYS: Keys
    CANNOT_READ: FormsByFile  # the forms of a file that it is known to reject or to skip
    NEXT: str  # what is left for the person to do

    def files(self, setup: Setup) -> list[File]:
        """All but .mcp.json, which hosts share."""

    def user_file(self) -> Path | None:
        """The user-level settings, for a host that takes a profile nowhere else."""

    def terminal_is_off(self, read: Reader) -> bool: ...


def mcp_json(setup: Setup) -> SharedFile:
    # Without alwaysLoad, Claude Code hides the tools behind its tool search.
    return SharedFile(MCP_JSON, setup.server(MCP_SERVERS, alwaysLoad=True), MCP_SERVERS)
