"""The folder profiles/ and the Claude Code plugin: what `init` would write, for people to copy by hand."""

from devtools_mcp.editors import desktop, plugin
from devtools_mcp.editors.editor import MCP_JSON, Setup, mcp_json
from devtools_mcp.editors.files import disk
from devtools_mcp.editors.files.entries import File, OwnFile
from devtools_mcp.editors.files.install_record import InstallRecord
from devtools_mcp.editors.files.merge import merge
from devtools_mcp.editors.profiles import PROFILES
from devtools_mcp.editors.registry import EDITORS

# Not a valid requirement, so that a copy that is left unfilled installs nothing.
PLACEHOLDER = "git+<REPOSITORY_URL>@<COMMIT>"


def files() -> dict[str, str]:
    """Path in the repository -> content."""
    made = plugin.files()
    for profile in PROFILES.values():
        setup = Setup(PLACEHOLDER, profile, user_settings="user-settings.json")
        for editor in EDITORS.values():
            editor_files = editor.files(setup)
            if editor.SERVER_FILE == MCP_JSON:
                editor_files.insert(0, mcp_json(setup))
            for file in editor_files:
                if text := _text(file):
                    made[f"profiles/{profile.name}/{editor.NAME}/{file.name}"] = text
    snippet = desktop.snippet(Setup(PLACEHOLDER), "/path/to/uvx", "/path/to/project", "/usr/bin:/bin")
    for name in desktop.WHERE:
        made[f"profiles/{name}.json"] = snippet
    return made


def _text(file: File) -> str:
    if isinstance(file, OwnFile):
        return file.text
    document = disk.parse(file.name, "")
    merge(document, file, InstallRecord())
    return document.text
