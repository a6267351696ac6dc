"""init --remove"""

from argparse import Namespace
from pathlib import Path

from devtools_mcp.cli.init import editor_files
from devtools_mcp.cli.init.dialogue import Dialogue
from devtools_mcp.cli.init.install import open_project
from devtools_mcp.cli.init.settings_file import remove_settings
from devtools_mcp.editors.files import install_record
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.editors.profiles import TEST_AND_FIX
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.trust import load_trusted, save_trusted


def remove(root: Path, options: Namespace) -> int:
    editors = [EDITORS[name] for name in dict.fromkeys(options.editor or EDITORS)]
    plan, dialogue = Plan(root), Dialogue(options, root)
    project = open_project(Plan(root))
    user_settings = options.user_settings
    for editor in editors:
        if not user_settings and (path := editor.user_file()) and install_record.load(path.resolve()):
            why = f"The profiles in {path} serve all your projects."
            user_settings = dialogue.agrees([why], "Take them out too?")
            plan.notes += [] if user_settings else [f"{why} They stay unless you add --user-settings."]
    setup = editor_files.setup_for("", TEST_AND_FIX, project.written)
    others_stay = editor_files.remove_editors(plan, editors, setup, user_settings)
    trusted_by_init = [] if others_stay else remove_settings(plan)
    applied = dialogue.carry_out(plan)
    if applied and not others_stay:
        editor_files.remember_profile(root, None)
        if trusted_by_init and SETTINGS_FILE not in plan.left_alone:
            trusted = load_trusted(root)
            save_trusted(root, {name: trusted[name] for name in trusted if name not in trusted_by_init})
    return dialogue.finish(plan, applied, [])
