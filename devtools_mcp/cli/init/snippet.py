"""init --print"""

import os
import shutil
from argparse import Namespace
from pathlib import Path

from devtools_mcp.cli.init import profile_in_use
from devtools_mcp.cli.init.editor_files import server_in_use
from devtools_mcp.cli.init.source import choose_source
from devtools_mcp.cli.output import say
from devtools_mcp.editors import desktop
from devtools_mcp.editors.editor import Setup
from devtools_mcp.editors.launch_line import source_of
from devtools_mcp.editors.profiles import PROFILES
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.schema import Settings
from devtools_mcp.toolchains.installs import is_servers_own


def print_snippet(root: Path, options: Namespace) -> int:
    source = choose_source(options.source, source_of(server_in_use(root)))
    folders = _folders_on_path()
    uvx = _find_uvx(folders)
    # uvx put its temporary environment on our PATH. That must not end up in the snippet.
    search_path = os.pathsep.join(folder for folder in folders if not is_servers_own(Path(folder).parent))
    # The settings only tell test-and-fix from migrate, whose snippets are the same.
    profile = PROFILES.get(options.profile) or profile_in_use.of_project(root, Settings())
    say(desktop.WHERE[options.print], stderr=True)
    setup = Setup(source, profile)
    say(desktop.snippet(setup, uvx, str(root), search_path).rstrip())
    return 0


def _folders_on_path() -> list[str]:
    path = variable("PATH") or os.defpath
    unique = dict.fromkeys(path.split(os.pathsep))
    return [folder for folder in unique if os.path.isabs(folder) and os.path.isdir(folder)]


def _find_uvx(folders: list[str]) -> str:
    beside_uv = os.path.dirname(variable("UV") or "")  # uvx tells its child where uv is
    if beside_uv:
        folders = [*folders, beside_uv]
    uvx = shutil.which("uvx", path=os.pathsep.join(folders))
    if uvx is None:
        raise DevtoolsError("not_found", "There is no `uvx` on PATH.", "Install uv, then run this again.")
    return uvx
