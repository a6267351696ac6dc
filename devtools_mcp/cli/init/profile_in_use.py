"""Which profile a project has already, so that running init again widens nothing.

The project's files count first: a teammate's clone has no record, and a record may be older than they are.
"""

import contextlib
from pathlib import Path
from typing import Any

from devtools_mcp.editors import claude_code, codex, cursor, gemini, zed
from devtools_mcp.editors.editor import PROFILE_NOTE, READ_ONLY, Editor
from devtools_mcp.editors.files import install_record
from devtools_mcp.editors.files.document import ABSENT, CannotEdit, Keys, lookup
from devtools_mcp.editors.launch_line import is_our_server
from devtools_mcp.editors.profiles import DEVELOP, MIGRATE, PROFILES, REVIEW, TEST_AND_FIX, Profile
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.editors.status import read_config
from devtools_mcp.settings.schema import Settings

# The first release did not note the profile. This is where it listed the tools that it approved.
_APPROVED: dict[str, tuple[str, Keys]] = {
    claude_code.NAME: (".claude/settings.json", ("permissions", "allow")),
    codex.NAME: (codex.SERVER_FILE, (*codex.SERVER_KEYS, "tools")),
    cursor.NAME: (".cursor/permissions.json", ("mcpAllowlist",)),
    gemini.NAME: (".gemini/devtools-policy.toml", ("rule",)),
}
_APPROVED_BY_MIGRATE = ("list_migrations", "draft_migration", "describe_schema", "query_readonly")


def of_project(root: Path, settings: Settings) -> Profile:
    """The default, if no editor is set up and no profile was ever named."""
    for editor in EDITORS.values():  # the first one reads .mcp.json, which every run of init writes
        if profile := of_editor(root, editor, settings):
            return profile
    return _remembered(root) or DEVELOP


def of_editor(root: Path, editor: Editor, settings: Settings) -> Profile | None:
    """None if the editor has no entry for the server."""
    entry = server_entry(root, editor.SERVER_FILE, editor.SERVER_KEYS)
    if not is_our_server(entry) or lookup(entry, "command") is ABSENT:
        return None
    if lookup(entry, "env", READ_ONLY) == "1":
        return REVIEW
    noted = PROFILES.get(str(lookup(entry, "env", PROFILE_NOTE)))
    return noted or _of_first_release(root, editor, settings)


def remember(root: Path, name: str | None) -> None:
    facts = {"profile": name} if name else {}
    install_record.save(root, install_record.InstallRecord(facts=facts))


def server_entry(root: Path, name: str, keys: Keys) -> Any:
    return lookup(_read(root, name), *keys)


def _remembered(root: Path) -> Profile | None:
    record = install_record.load(root) or install_record.InstallRecord()
    return PROFILES.get(str(record.facts.get("profile")))


def _of_first_release(root: Path, editor: Editor, settings: Settings) -> Profile:
    """Its two profiles that edit. The files of VS Code and Zed are the same under both."""
    signs = [_by_approved_tools(root, editor.NAME), _remembered(root)]
    signs += [_by_approved_tools(root, name) for name in _APPROVED]
    signs.append(_by_default_of_zed(root))
    for profile in signs:
        if profile and profile in (TEST_AND_FIX, MIGRATE):
            return profile
    return MIGRATE if settings.databases else TEST_AND_FIX  # as that release chose


def _by_approved_tools(root: Path, editor_name: str) -> Profile | None:
    if editor_name not in _APPROVED:
        return None
    name, keys = _APPROVED[editor_name]
    approved = str(lookup(_read(root, name), *keys))
    if all(tool in approved for tool in _APPROVED_BY_MIGRATE):
        return MIGRATE
    return TEST_AND_FIX if "run_tests" in approved else None


def _by_default_of_zed(root: Path) -> Profile | None:
    if server_entry(root, zed.SERVER_FILE, zed.SERVER_KEYS) is ABSENT:
        return None
    default = lookup(_read(root, str(zed.user_file())), "agent", "default_profile")
    return next((profile for profile in PROFILES.values() if zed.profile_id(profile) == default), None)


def _read(root: Path, name: str) -> Any:
    with contextlib.suppress(CannotEdit):
        return read_config(root, name)
    return None
