"""init's main path: look, ask, write, trust."""

import shutil
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from devtools_mcp.changes.tool import has_view
from devtools_mcp.cli.init import editor_files, needs, profile_in_use, services, variables
from devtools_mcp.cli.init.dialogue import Dialogue
from devtools_mcp.cli.init.settings_file import trust_accepted, want_settings
from devtools_mcp.cli.init.source import choose_source, warnings_about
from devtools_mcp.cli.init.survey import Survey, survey
from devtools_mcp.cli.trust_text import describe
from devtools_mcp.editors.editor import MCP_JSON, Editor, Setup
from devtools_mcp.editors.files.document import CannotEdit
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.editors.launch_line import source_of
from devtools_mcp.editors.profiles import DEVELOP, PROFILES
from devtools_mcp.editors.registry import EDITORS, detect
from devtools_mcp.editors.status import check_editors
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import trusting
from devtools_mcp.services.planning import port_of
from devtools_mcp.settings.launch import command_line
from devtools_mcp.settings.project import Project, load_project
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.schema import Settings
from devtools_mcp.settings.secrets import find_secret
from devtools_mcp.settings.trust import load_trusted
from devtools_mcp.settings.user import load_user_config
from devtools_mcp.workspace.hidden import matcher

_MAX_DATABASES_SHOWN = 20


def install(root: Path, options: Namespace) -> int:
    source = choose_source(options.source, source_of(editor_files.server_in_use(root)))
    named_editors = [EDITORS[name] for name in dict.fromkeys(options.editor)]
    editors = named_editors or detect(root)
    plan = Plan(root)
    plan.notes += warnings_about(source)
    project = open_project(plan)
    found = survey(project)
    servers = needs.server_databases(root, found)
    dialogue = Dialogue(options, root)
    _show_survey(dialogue, project, found, servers, editors)

    settings = project.written
    accepted = []
    held: set[str] = set()
    if SETTINGS_FILE not in plan.left_alone:
        for need in _offers(project, found, servers) + _packages_offer(project, options):
            if need.entry == "packages":
                held = trusting.held_now(root, just_read=found.packages)
            if _accepts(dialogue, plan, project, need):
                accepted.append(need)
        settings = _plan_settings(plan, project, found, accepted)

    profile = PROFILES.get(options.profile) or profile_in_use.of_project(root, settings)
    dialogue.found("Profile", [f"{profile.name}: {profile.summary}"])
    dialogue.found("Source", [source])
    setup = editor_files.setup_for(source, profile, settings)
    setups = dict.fromkeys(editors, setup)
    if not options.profile:
        setups = _keep_profiles(plan, editors, setup, settings)
    user_settings = options.user_settings or _asks_for_user_settings(dialogue, plan, project, setups)
    editor_files.want_editors(plan, setups, setup, user_settings)

    if not dialogue.carry_out(plan):
        return dialogue.finish(plan, applied=False, steps=[])
    if options.profile:
        profile_in_use.remember(root, options.profile)
    if trusted := trust_accepted(plan, settings, accepted):
        plan.notes.append(f"Trusted as you accepted it: {_as_tables(trusted)}.")
    if "packages" in trusted:
        trusting.record(root, held)
    steps = _next_steps(plan, editors, accepted)
    if found.lacks_an_install:
        if "packages" in profile.toolsets and open_project(Plan(root)).settings.packages:
            plan.notes.append("The agent can install the dependencies itself, with install_packages.")
        else:
            steps.insert(0, "Install the project's dependencies: the agent's install_packages is off.")
    return dialogue.finish(plan, applied=True, steps=steps)


def open_project(plan: Plan) -> Project:
    """With default settings if devtools.toml cannot be used."""
    user = load_user_config()
    try:
        return load_project(plan.root)
    except DevtoolsError as error:
        if error.code != "invalid_settings":
            raise
        problems = error.message.partition(":\n- ")[2]  # the list that follows the first line
        plan.left_alone[SETTINGS_FILE] = problems.replace("\n- ", " ").rstrip(".")
        return Project(plan.root, Settings(), Settings(), {}, user)


def _show_survey(
    dialogue: Dialogue,
    project: Project,
    found: Survey,
    servers: list[needs.ServerDatabase],
    editors: list[Editor],
) -> None:
    databases = [f"{name} (configured)" for name in project.database_names]
    databases += [f"{path} (SQLite)" for path in found.sqlite_files]
    if found.named_sqlite_file and found.named_sqlite_file not in found.sqlite_files:
        databases.append(f"{found.named_sqlite_file} (SQLite, named in the project's settings)")
    databases += [server.description for server in servers]
    dialogue.found("Tests", found.tests)
    dialogue.found("Checks", _on_one_line(_check_names(project, found)))
    dialogue.found("Migrations", [f"{folder or '.'} ({name})" for folder, name in found.migrations.items()])
    dialogue.found("Databases", databases[:_MAX_DATABASES_SHOWN])
    if found.services:
        dialogue.found("Services", [service.description for service in found.services.values()])
    dialogue.found("Editors", _on_one_line([editor.TITLE for editor in editors]))


def _check_names(project: Project, found: Survey) -> list[str]:
    declared = project.written.checks
    # Proposed checks are written only to a new file.
    remark = f" (not in {SETTINGS_FILE})" if (project.root / SETTINGS_FILE).exists() else ""
    names = list(declared)
    names += [name + remark for name in found.checks if name not in declared]
    names += [f"{name} (not installed)" for name in found.uninstalled if name not in declared]
    return names


def _on_one_line(names: list[str]) -> list[str]:
    return [", ".join(names)] if names else []


def _as_tables(entries: Iterable[str]) -> str:
    return ", ".join(f"[{entry}]" for entry in entries)


def _offers(project: Project, found: Survey, servers: list[needs.ServerDatabase]) -> list[needs.Need]:
    """What to ask the person about: the missing grants, and one database if the project has none."""
    offers = _missing_grants(project, found)
    has_database = needs.sqlite_database(found) or project.written.databases
    if not has_database and "databases.dev" not in load_trusted(project.root):
        databases = [server.offer for server in servers if server.offer]
        offers += databases[:1]
    return offers


def _packages_offer(project: Project, options: Namespace) -> list[needs.Need]:
    profile = PROFILES.get(options.profile) or profile_in_use.of_project(project.root, project.written)
    if project.written.packages or "packages" not in profile.toolsets or not has_view(project):
        return []
    names = trusting.managers_in(project.root)
    why = f"Dependencies are installed with {' and '.join(names)}."
    return [needs.Need("packages", {"approval": "risky"}, why)] if names else []


def _missing_grants(project: Project, found: Survey) -> list[needs.Need]:
    # [grants] is trusted as a whole, so adding to an untrusted one would trust what nobody has reviewed.
    if "grants" in project.untrusted:
        return []
    grants = project.written.grants
    is_revealed = matcher(grants.reveal, grants=True)
    served = [port_of(service) for service in project.written.services.values()]
    if not (project.root / SETTINGS_FILE).exists():
        served += [service.table["port"] for service in found.services.values() if not service.obstacle]
    missing = []
    for need in needs.grants_needed(project.root, found):
        has_port = any(port in (*grants.ports, *served) for port in need.table.get("ports", []))
        has_file = any(is_revealed(path.lstrip("/")) for path in need.table.get("reveal", []))
        if not has_port and not has_file:
            missing.append(need)
    if not grants.loopback and not grants.network:
        missing += needs.loopback_needed(project, found)
    return missing


def _plan_settings(plan: Plan, project: Project, found: Survey, accepted: list[needs.Need]) -> Settings:
    """Add devtools.toml to the plan, and return the settings that it will hold."""
    settings = project.written
    try:
        settings = want_settings(plan, settings, found, needs.sqlite_database(found), accepted)
    except CannotEdit as why:
        plan.left_alone[SETTINGS_FILE] = str(why)
    plan.notes += services.notes_on_left_out(found.services, settings)
    plan.notes += variables.notes_on(found.variables, settings)
    if found.migrations and not settings.databases and not project.database_names:
        plan.notes.append(needs.how_to_name_a_database(found, settings))
    return settings


def _accepts(dialogue: Dialogue, plan: Plan, project: Project, need: needs.Need) -> bool:
    effects = describe(need.entry, need.table, project.root)
    bullets = [f"  + {effect}" for effect in effects]
    if dialogue.agrees([need.why, *bullets], "Allow this?"):
        return True
    plan.notes.append(f"Not granted: {effects[0]}. {need.why} To be asked, run init again without --yes.")
    return False


def _keep_profiles(
    plan: Plan, editors: list[Editor], setup: Setup, settings: Settings
) -> dict[Editor, Setup]:
    """With no profile named, each editor keeps the one that it has. A new editor gets the project's."""
    setups = dict.fromkeys(editors, setup)
    for editor in editors:
        if editor.SERVER_FILE == MCP_JSON:  # its profile is the project's
            continue
        own = profile_in_use.of_editor(plan.root, editor, settings)
        if own and own != setup.profile:
            setups[editor] = replace(setup, profile=own)
            plan.notes.append(f"{editor.TITLE} keeps its profile, {own.name}.")
    if setup.profile != DEVELOP:
        command = command_line(plan.root, "init", "--profile", DEVELOP.name)
        plan.notes.append(f"The project keeps its profile, {setup.profile.name}. For every tool: {command}")
    return setups


def _asks_for_user_settings(
    dialogue: Dialogue, plan: Plan, project: Project, setups: dict[Editor, Setup]
) -> bool:
    terminal_on = {status.name for status in check_editors(project.root) if not status.terminal_off}
    for editor, setup in setups.items():
        path = editor.user_file()
        if not path:
            continue
        has_terminal = editor.NAME in terminal_on
        if has_terminal or editor_files.user_file_would_change(plan.root, editor, setup):
            why = f"{editor.TITLE} reads profiles only from your own settings, for all projects."
            if dialogue.agrees([why], f"Add them to {path}, and make one the default?"):
                return True
            command = project.command_line("init", "--editor", editor.NAME, "--user-settings")
            state = "still has its terminal" if has_terminal else "does not have this project's profiles"
            plan.notes.append(f"{editor.TITLE} {state}. {why} To add them: {command}")
    return False


def _next_steps(plan: Plan, editors: list[Editor], accepted: list[needs.Need]) -> list[str]:
    project = open_project(Plan(plan.root))  # as it is now that the plan has been applied
    steps = []
    if not shutil.which("uvx"):
        steps.append("Install uv: the editors start the server with its `uvx`.")
    for status in check_editors(plan.root):
        if EDITORS[status.name] not in editors:
            continue
        for name, why in status.unreadable.items():
            if name not in plan.left_alone:  # those are reported already
                steps.append(f"Correct {name}: {why}.")
    if project.untrusted:
        untrusted = _as_tables(project.untrusted)
        steps.append(f"Review {untrusted}, off until trusted: {project.command_line('trust')}")
    secrets = [need.table["url"]["secret"] for need in accepted if "url" in need.table]
    for name in secrets:
        if not find_secret(plan.root, name):
            steps.append(f"Store the database's URL: {project.command_line('secret', 'set', name)}")
    steps += [f"{editor.TITLE}: {editor.NEXT}" for editor in editors]
    if not editors:
        steps.append(f"No terminal is off yet. Name your editor with --editor: {', '.join(EDITORS)}.")
    steps.append(f"Check the setup: {project.command_line('doctor')}")
    return steps
