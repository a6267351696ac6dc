"""Plans the editors' files for one project."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from devtools_mcp.editors.editor import MCP_JSON, MCP_SERVERS, READ_ONLY, Editor, Setup, mcp_json
from devtools_mcp.editors.files import install_record
from devtools_mcp.editors.files.document import CannotEdit, lookup
from devtools_mcp.editors.files.entries import Entry, File, OwnFile, SharedFile
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.editors.profiles import MIGRATE, PROFILES, REVIEW, TEST_AND_FIX, Profile
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.editors.status import read_config
from devtools_mcp.settings.schema import Reference, Settings
from devtools_mcp.settings.secrets import variable_for


def server_in_use(root: Path) -> Any:
    with contextlib.suppress(CannotEdit):
        return lookup(read_config(root, MCP_JSON), *MCP_SERVERS)
    return None


def choose_profile(root: Path, named: str | None, settings: Settings) -> Profile:
    """A profile that was once named stays, so that a second run widens nothing."""
    if named:
        return PROFILES[named]
    if lookup(server_in_use(root), "env", READ_ONLY) == "1":
        return REVIEW
    remembered = str((install_record.load(root) or install_record.InstallRecord()).facts.get("profile"))
    return PROFILES.get(remembered) or (MIGRATE if settings.databases else TEST_AND_FIX)


def remember_profile(root: Path, name: str | None) -> None:
    install_record.save(root, install_record.InstallRecord(facts={"profile": name} if name else {}))


def setup_for(source: str, profile: Profile, settings: Settings) -> Setup:
    grants = [settings.grants, *(action.grants for action in settings.actions.values())]
    granted = [name for each in grants for name in each.env]
    urls = [url for db in settings.databases.values() for url in (db.url, db.migrator_url, db.rehearsal_url)]
    referred = [url.env or variable_for(url.secret) for url in urls if isinstance(url, Reference)]
    names = [name for name in (*Setup.variables, *granted, *referred) if name.isidentifier()]
    return Setup(source, profile, tuple(dict.fromkeys(names)), tuple(settings.files.hide))


def want_editors(plan: Plan, editors: list[Editor], setup: Setup, user_settings: bool) -> None:
    plan.want(mcp_json(setup), _possible(MCP_JSON, None, setup))
    for editor in editors:
        own = _with_user_file(editor, setup, user_settings)
        for file in editor.files(own):
            # Without the server, a profile would leave the agent nothing, or enable a stranger's server.
            if editor.SERVER_FILE in plan.left_alone:
                plan.notes.append(f"{editor.TITLE} is not set up, as {editor.SERVER_FILE} was left alone.")
                break
            plan.want(file, _possible(file.name, editor, own))


def remove_editors(plan: Plan, editors: list[Editor], setup: Setup, user_settings: bool) -> bool:
    """Returns whether an editor that was not named is still set up."""
    for editor in editors:
        own = _with_user_file(editor, setup, user_settings)
        for file in editor.files(own):
            plan.want(_emptied(file), _possible(file.name, editor, own))
    staying = [
        each for each in EDITORS.values() if each not in editors and _is_set_up(plan.root, each, setup)
    ]
    if not any(editor.SERVER_FILE == MCP_JSON for editor in staying):
        plan.want(_emptied(mcp_json(setup)), _possible(MCP_JSON, None, setup))
    return bool(staying)


def _with_user_file(editor: Editor, setup: Setup, asked: bool) -> Setup:
    path = editor.user_file() if asked else None
    return replace(setup, user_settings=os.path.abspath(path)) if path else setup


def _emptied(file: File) -> File:
    return OwnFile(file.name, "") if isinstance(file, OwnFile) else SharedFile(file.name, [], file.server)


def _possible(name: str, editor: Editor | None, setup: Setup) -> list[Entry]:
    setups = [replace(setup, profile=profile) for profile in PROFILES.values()]
    files = [file for each in setups for file in (editor.files(each) if editor else [mcp_json(each)])]
    return [
        entry
        for file in files
        if isinstance(file, SharedFile) and file.name == name
        for entry in file.entries
    ]


def _is_set_up(root: Path, editor: Editor, setup: Setup) -> bool:
    trial = Plan(root)
    for file in editor.files(setup):
        trial.want(_emptied(file), _possible(file.name, editor, setup))
    return any(change.verb != "unchanged" for change in trial.changes)
