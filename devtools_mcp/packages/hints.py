"""Points a result that lacks a dependency to install_packages, or says why that is off."""

import re

from devtools_mcp.changes.tool import has_view
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Result

# What Python, Node.js and a shell themselves print.
_MISSING = re.compile(
    r"No module named '?\w+(?![\w.])|Cannot find (?:module|package) '[@\w]"
    r"|\bsh: (?:\d+: |line \d+: )?[\w-]+: (?:command )?not found"  # in a package's script
)


def could_mend(project: Project, error: DevtoolsError) -> bool:
    """Whether install_packages, once it is on, does what the error asks of a person."""
    return error.lacks_package and _could_be_offered(project)


def add_to_error(call: Call, error: DevtoolsError) -> None:
    if could_mend(call.project, error):
        error.next = f"{_hint(call.project)} {error.next}"


def add_to_result(call: Call, result: Result) -> None:
    if not (isinstance(result, RunResult) and result.exit_code):
        return
    if (result.lacks_package or _MISSING.search(result.text())) and _could_be_offered(call.project):
        result.notes = [*result.notes, f"A dependency may be missing. {_hint(call.project)}"]


def _could_be_offered(project: Project) -> bool:
    is_disabled = "install_packages" in project.user.disabled_tools
    return not is_disabled and not project.settings.files.roots and has_view(project)


def _hint(project: Project) -> str:
    if project.settings.packages:
        return "install_packages can install it."
    if project.written.packages:
        return f"install_packages could install it, but {project.why_off('packages')}"
    return "install_packages could install it, once a person adds [packages] to devtools.toml and trusts it."
