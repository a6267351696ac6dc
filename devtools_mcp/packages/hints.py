"""Points a result that lacks a dependency to install_packages, or says why that is off."""

import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Result

_INSTALL_ADVICE = re.compile(r"A person can (?:run|create one) \(?`(?:uv|p?npm|[^`]*\b(?:pip|venv)) ")
_MISSING = re.compile(r"No module named '?\w+(?![\w.])|Cannot find (?:module|package) '[@\w]")


def add_to_error(call: Call, error: DevtoolsError) -> None:
    if _INSTALL_ADVICE.search(error.next):
        error.next += f" {_hint(call)}"


def add_to_result(call: Call, result: Result) -> None:
    if isinstance(result, RunResult) and result.exit_code and _MISSING.search(result.text()):
        result.notes = [*result.notes, f"A dependency may be missing. {_hint(call)}"]


def _hint(call: Call) -> str:
    project = call.project
    if project.settings.packages:
        return "install_packages can install it."
    if project.written.packages:
        return f"install_packages could install it, but {project.why_off('packages')}"
    return "install_packages could install it, once a person adds [packages] to devtools.toml and trusts it."
