"""Finds the program of each check and action."""

from collections.abc import Iterator

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolchains.programs import find_program
from devtools_mcp.workspace.paths import locate


def check(context: DoctorContext) -> Iterator[Finding]:
    """None is run: a check may take minutes, and an action may reach out."""
    root, settings = context.project.root, context.project.settings
    commands = [(f"checks.{name}", each.directory, each.argv[0]) for name, each in settings.checks.items()]
    for name, action in settings.actions.items():
        programs = dict.fromkeys((action.argv[0], action.apply_argv[0]))
        commands += [(f"actions.{name}", action.directory, program) for program in programs]
    for entry, directory, program in commands:
        try:
            found = find_program(root, locate(root, directory), program, settings.tests.python)
        except DevtoolsError as error:
            yield from_error(error, f"[{entry}]")
        else:
            yield ok(f"[{entry}]: found {found.description}.")
