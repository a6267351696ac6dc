"""devtools.toml, what in it is trusted, and the folders that we write."""

import tempfile
from collections.abc import Iterator

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok, warning
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.user import user_config_path
from devtools_mcp.storage import private_folder, unwritable


def check(context: DoctorContext) -> Iterator[Finding]:
    project = context.project
    if (project.root / SETTINGS_FILE).exists():
        in_force = "" if project.untrusted else ", and all of it is in force"
        yield ok(f"{SETTINGS_FILE} is valid{in_force}.")
    else:
        yield warning(
            f"There is no {SETTINGS_FILE}, so a server finds this project only through --root or "
            "DEVTOOLS_PROJECT_ROOT.",
            f"Run `{project.command_line('init')}`.",
        )
    for entry, why in project.untrusted.items():
        yield warning(f"[{entry}] is off: it is {why}.", f"Review it with `{project.command_line('trust')}`.")
    if disabled := project.user.disabled_tools:
        yield ok(f"{user_config_path()} switches off: {', '.join(disabled)}.")
    for folder in (project.state, project.cache):
        try:
            tempfile.TemporaryFile(dir=private_folder(folder)).close()
        except OSError as error:
            yield from_error(unwritable(folder, error))
        except DevtoolsError as error:
            yield from_error(error)
