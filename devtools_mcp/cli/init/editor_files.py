"""Plans the editors' files for one project."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from devtools_mcp.cli.init import profile_in_use
from devtools_mcp.editors import own_toolsets
from devtools_mcp.editors.editor import MCP_JSON, MCP_SERVERS, Editor, Setup, mcp_json
from devtools_mcp.editors.files.entries import Entry, File, OwnFile, SharedFile
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.editors.profiles import PROFILES, Profile
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.settings.schema import Reference, Settings
from devtools_mcp.settings.secrets import variable_for


def server_in_use(root: Path) -> Any:
    return profile_in_use.server_entry(root, MCP_JSON, MCP_SERVERS)


def setup_for(source: str, profile: Profile, settings: Settings) -> Setup:
    return Setup(source, profile, variables=_variables(settings), hide=tuple(settings.files.hide))


def _variables(settings: Settings) -> tuple[str, ...]:
    """The environment variables that the server may need, which some hosts pass on only by name."""
    names = [*Setup.variables, *settings.grants.env]
    for action in settings.actions.values():
        names += action.grants.env
    for database in settings.databases.values():
        for url in (database.url, database.migrator_url, database.rehearsal_url):
            if isinstance(url, Reference):
                names.append(url.env or variable_for(url.secret))
    return tuple(name for name in dict.fromkeys(names) if name.isidentifier())


def want_editors(plan: Plan, setups: dict[Editor, Setup], shared: Setup, user_settings: bool) -> None:
    """`shared` is for .mcp.json."""
    _want(plan, mcp_json(shared), None, shared)
    for editor, setup in setups.items():
        editor_setup = _with_user_file(editor, setup, user_settings)
        for file in editor.files(editor_setup):
            # Without the server, a profile would leave the agent nothing, or enable a stranger's server.
            if editor.SERVER_FILE in plan.left_alone:
                plan.notes.append(f"{editor.TITLE} is not set up, as {editor.SERVER_FILE} was left alone.")
                break
            _want(plan, file, editor, editor_setup)


def user_file_would_change(root: Path, editor: Editor, setup: Setup) -> bool:
    trial = Plan(root)
    setup = _with_user_file(editor, setup, asked=True)
    for file in editor.files(setup):
        if file.name == setup.user_settings:
            _want(trial, file, editor, setup)
    return any(change.verb != "unchanged" for change in trial.changes)


def remove_editors(plan: Plan, editors: list[Editor], setup: Setup, user_settings: bool) -> bool:
    """Returns whether an editor that was not named is still set up."""
    for editor in editors:
        editor_setup = _with_user_file(editor, setup, user_settings)
        for file in editor.files(editor_setup):
            plan.want(_emptied(file), _possible_entries(file.name, editor, editor_setup))
    others = [editor for editor in EDITORS.values() if editor not in editors]
    staying = [editor for editor in others if _is_set_up(plan.root, editor, setup)]
    if not any(editor.SERVER_FILE == MCP_JSON for editor in staying):
        plan.want(_emptied(mcp_json(setup)), _possible_entries(MCP_JSON, None, setup))
    return bool(staying)


def _want(plan: Plan, file: File, editor: Editor | None, setup: Setup) -> None:
    possible = _possible_entries(file.name, editor, setup)
    if isinstance(file, SharedFile) and file.server:
        file = replace(file, toolsets=setup.profile.server_toolsets)
        server = profile_in_use.server_entry(plan.root, file.name, file.server)
        if own_list := own_toolsets.given_in(server, [entry.value for entry in possible]):
            plan.notes.append(_about_own_list(file.name, own_list, setup.profile))
    plan.want(file, possible)


def _about_own_list(name: str, toolsets: str, profile: Profile) -> str:
    if "$" in toolsets:
        outcome = "It stays, and may switch on any of them, as only the editor can expand its variable"
    else:
        outcome = "It stays, without any that the profile leaves off"
    return f"{name} has your own list of toolsets. {outcome}. To get those of {profile.name}, take it out."


def _with_user_file(editor: Editor, setup: Setup, asked: bool) -> Setup:
    path = editor.user_file() if asked else None
    return replace(setup, user_settings=os.path.abspath(path)) if path else setup


def _emptied(file: File) -> File:
    """The file with nothing of ours in it."""
    if isinstance(file, OwnFile):
        return OwnFile(file.name, "")
    return SharedFile(file.name, [], file.server)


def _possible_entries(name: str, editor: Editor | None, setup: Setup) -> list[Entry]:
    """What init could have put in this file, under any profile. Without an editor, it is .mcp.json."""
    entries = []
    for profile in PROFILES.values():
        variant = replace(setup, profile=profile)
        files = editor.files(variant) if editor else [mcp_json(variant)]
        for file in files:
            if isinstance(file, SharedFile) and file.name == name:
                entries += file.entries
    return entries


def _is_set_up(root: Path, editor: Editor, setup: Setup) -> bool:
    """Whether removing it would change anything."""
    removal = Plan(root)
    for file in editor.files(setup):
        removal.want(_emptied(file), _possible_entries(file.name, editor, setup))
    return any(change.verb != "unchanged" for change in removal.changes)
