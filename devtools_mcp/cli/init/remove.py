"""`init --remove`: takes out what init wrote for the editors, and with the last of them its settings."""

from argparse import Namespace
from pathlib import Path

from devtools_mcp.cli.init import editor_files, profile_in_use
from devtools_mcp.cli.init.dialogue import Dialogue
from devtools_mcp.cli.init.install import open_project
from devtools_mcp.cli.init.settings_file import remove_settings
from devtools_mcp.editors.editor import Editor
from devtools_mcp.editors.files import install_record
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.editors.profiles import DEVELOP
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.packages import trusting
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.trust import load_trusted, save_trusted


def remove(root: Path, options: Namespace) -> int:
    names = dict.fromkeys(options.editor or EDITORS)
    editors = [EDITORS[name] for name in names]
    plan = Plan(root)
    dialogue = Dialogue(options, root)
    project = open_project(Plan(root))  # with a plan of its own, since invalid settings do not matter here
    user_settings = options.user_settings or _asks_about_user_settings(dialogue, plan, editors)
    setup = editor_files.setup_for("", DEVELOP, project.written)
    others_stay = editor_files.remove_editors(plan, editors, setup, user_settings)
    trusted_by_init = [] if others_stay else remove_settings(plan)

    applied = dialogue.carry_out(plan)
    if applied and not others_stay:
        profile_in_use.remember(root, None)
        if trusted_by_init and SETTINGS_FILE not in plan.left_alone:
            _forget_trust(root, trusted_by_init)
    return dialogue.finish(plan, applied, steps=[])


def _forget_trust(root: Path, names: list[str]) -> None:
    kept = {name: entry for name, entry in load_trusted(root).items() if name not in names}
    save_trusted(root, kept)
    if "packages" in names:
        trusting.record(root, None)


def _asks_about_user_settings(dialogue: Dialogue, plan: Plan, editors: list[Editor]) -> bool:
    for editor in editors:
        path = editor.user_file()
        if path and install_record.load(path.resolve()):
            why = f"The profiles in {path} serve all your projects."
            if dialogue.agrees([why], "Take them out too?"):
                return True
            plan.notes.append(f"{why} They stay unless you add --user-settings.")
    return False
