"""Finds the program of each check and action."""

from collections.abc import Iterator

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.toolchains.programs import find_program
from devtools_mcp.workspace.paths import locate


def check(context: DoctorContext) -> Iterator[Finding]:
    """None is run: a check may take minutes, and an action may reach out."""
    project = context.project
    for name, declared in project.settings.checks.items():
        yield _find(project, f"checks.{name}", declared.directory, declared.argv[0])
    for name, action in project.settings.actions.items():
        yield _find(project, f"actions.{name}", action.directory, action.argv[0])
        if action.apply_argv[0] != action.argv[0]:
            yield _find(project, f"actions.{name}", action.directory, action.apply_argv[0])


def _find(project: Project, entry: str, directory: str, program: str) -> Finding:
    root = project.root
    try:
        found = find_program(root, locate(root, directory), program, project.settings.tests.python)
    except DevtoolsError as error:
        return from_error(error, f"[{entry}]")
    return ok(f"[{entry}]: found {found.description}.")
