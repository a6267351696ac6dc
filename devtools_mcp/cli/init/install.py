"""init's main path: look, ask, write, trust."""

import shutil
from argparse import Namespace
from pathlib import Path

from devtools_mcp.cli.init import editor_files, needs
from devtools_mcp.cli.init.dialogue import Dialogue
from devtools_mcp.cli.init.settings_file import trust_accepted, want_settings
from devtools_mcp.cli.init.source import choose_source, warnings_about
from devtools_mcp.cli.init.survey import Survey, survey
from devtools_mcp.cli.trust_text import describe
from devtools_mcp.editors.editor import Editor
from devtools_mcp.editors.files.document import CannotEdit
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.editors.launch_line import source_of
from devtools_mcp.editors.registry import EDITORS, detect
from devtools_mcp.editors.status import check_editors
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project, load_project
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.schema import Settings
from devtools_mcp.settings.secrets import find_secret
from devtools_mcp.settings.trust import load_trusted
from devtools_mcp.settings.user import load_user_config
from devtools_mcp.workspace.hidden import matcher


def install(root: Path, options: Namespace) -> int:
    source = choose_source(options.source, source_of(editor_files.server_in_use(root)))
    editors = [EDITORS[name] for name in dict.fromkeys(options.editor)] or detect(root)
    plan = Plan(root)
    plan.notes += warnings_about(source)
    project = open_project(plan)
    found = survey(project)
    databases = list(needs.server_databases(root, found))
    dialogue = Dialogue(options, root)
    _tell(dialogue, project, found, [line for line, _ in databases], editors)

    settings, accepted = project.written, []
    if SETTINGS_FILE not in plan.left_alone:
        sqlite = needs.sqlite_database(found)
        offers = _open_grants(project, found)
        if not sqlite and not project.written.databases and "databases.dev" not in load_trusted(root):
            offers += [need for _, need in databases if need][:1]
        accepted = [need for need in offers if _accepts(dialogue, plan, project, need)]
        try:
            settings = want_settings(plan, project.written, found, sqlite, accepted)
        except CannotEdit as why:
            plan.left_alone[SETTINGS_FILE] = str(why)
        if found.migrations and not settings.databases and not project.database_names:
            plan.notes.append(needs.how_to_name_a_database(found))

    setup = editor_files.setup_for(
        source, editor_files.choose_profile(root, options.profile, settings), settings
    )
    dialogue.found("Profile", [f"{setup.profile.name}: {setup.profile.summary}"])
    dialogue.found("Source", [source])
    user_settings = options.user_settings or _asks_for_user_settings(dialogue, plan, project, editors)
    editor_files.want_editors(plan, editors, setup, user_settings)
    applied = dialogue.carry_out(plan)
    if applied:
        if options.profile:
            editor_files.remember_profile(root, options.profile)
        if trusted := trust_accepted(plan, settings, accepted):
            plan.notes.append(f"Trusted as you accepted it: {', '.join(f'[{name}]' for name in trusted)}.")
    return dialogue.finish(plan, applied, _next_steps(plan, editors, accepted) if applied else [])


def open_project(plan: Plan) -> Project:
    """With default settings if devtools.toml cannot be used."""
    user = load_user_config()
    try:
        return load_project(plan.root)
    except DevtoolsError as error:
        if error.code != "invalid_settings":
            raise
        plan.left_alone[SETTINGS_FILE] = error.message.partition(":\n- ")[2].replace("\n- ", " ").rstrip(".")
        return Project(plan.root, Settings(), Settings(), {}, user)


def _tell(
    dialogue: Dialogue, project: Project, found: Survey, servers: list[str], editors: list[Editor]
) -> None:
    dialogue.found("Tests", found.tests)
    checks = [
        name + (f" (not in {SETTINGS_FILE})" if _exists(project) else "")
        for name in found.checks
        if name not in project.written.checks
    ]
    checks += [f"{name} (not installed)" for name in found.uninstalled if name not in project.written.checks]
    names = [*project.written.checks, *checks]
    dialogue.found("Checks", [", ".join(names)] if names else [])
    dialogue.found("Migrations", [f"{folder or '.'} ({name})" for folder, name in found.migrations.items()])
    configured = [f"{name} (configured)" for name in project.database_names]
    dialogue.found(
        "Databases", [*configured, *(f"{path} (SQLite)" for path in found.sqlite_files), *servers][:20]
    )
    dialogue.found("Editors", [", ".join(editor.TITLE for editor in editors)] if editors else [])


def _exists(project: Project) -> bool:
    return (project.root / SETTINGS_FILE).exists()


def _open_grants(project: Project, found: Survey) -> list[needs.Need]:
    # [grants] is trusted as a whole, so adding to an untrusted one would trust what nobody has reviewed.
    if "grants" in project.untrusted:
        return []
    grants = project.written.grants
    revealed = matcher(grants.reveal)
    return [
        need
        for need in needs.grants_needed(project.root, found)
        if not any(port in grants.ports for port in need.table.get("ports", []))
        and not any(revealed(path.lstrip("/")) for path in need.table.get("reveal", []))
    ]


def _accepts(dialogue: Dialogue, plan: Plan, project: Project, need: needs.Need) -> bool:
    effects = describe(need.entry, need.table, project.root)
    if dialogue.agrees([need.why, *(f"  + {line}" for line in effects)], "Allow this?"):
        return True
    plan.notes.append(f"Not granted: {effects[0]}. {need.why} To be asked, run init again without --yes.")
    return False


def _asks_for_user_settings(dialogue: Dialogue, plan: Plan, project: Project, editors: list[Editor]) -> bool:
    terminal_on = {status.name for status in check_editors(project.root) if not status.terminal_off}
    for editor in editors:
        if (path := editor.user_file()) and editor.NAME in terminal_on:
            why = f"{editor.TITLE} reads profiles only from your own settings, for all projects."
            if dialogue.agrees([why], f"Add them to {path}, and make one the default?"):
                return True
            command = project.command_line("init", "--editor", editor.NAME, "--user-settings")
            plan.notes.append(f"{editor.TITLE} still has its terminal. {why} To add them: {command}")
    return False


def _next_steps(plan: Plan, editors: list[Editor], accepted: list[needs.Need]) -> list[str]:
    project = open_project(Plan(plan.root))
    steps = [] if shutil.which("uvx") else ["Install uv: the editors start the server with its `uvx`."]
    for status in check_editors(plan.root):
        unread = status.unreadable if EDITORS[status.name] in editors else {}
        steps += [f"Correct {name}: {why}." for name, why in unread.items() if name not in plan.left_alone]
    if project.untrusted:
        waiting = ", ".join(f"[{name}]" for name in project.untrusted)
        steps.append(f"Review {waiting}, off until trusted: {project.command_line('trust')}")
    for name in (need.table["url"]["secret"] for need in accepted if "url" in need.table):
        if not find_secret(plan.root, name):
            steps.append(f"Store the database's URL: {project.command_line('secret', 'set', name)}")
    steps += [f"{editor.TITLE}: {editor.NEXT}" for editor in editors]
    if not editors:
        steps.append(f"No terminal is off yet. Name your editor with --editor: {', '.join(EDITORS)}.")
    return [*steps, f"Check the setup: {project.command_line('doctor')}"]
