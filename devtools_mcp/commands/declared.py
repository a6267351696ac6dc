"""From a check or an action in devtools.toml to what a worker runs."""

import os

from devtools_mcp.changes.scope import scope_of
from devtools_mcp.commands.spec import Invocation
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Call
from devtools_mcp.workspace import paths

PLACEHOLDER = "{path}"


def takes_path(argv: list[str]) -> bool:
    return any(PLACEHOLDER in word for word in argv)


def declared_command(
    call: Call, table: str, argv: list[str], directory: str, path: str
) -> tuple[Invocation, str]:
    """With the caller's `path` in place of the placeholder. Also returns that path, from the root."""
    project = call.project
    if PLACEHOLDER in argv[0]:
        raise _invalid(table, f"{PLACEHOLDER} cannot name the program")
    if not argv[0].strip():
        raise _invalid(table, "the program's name is empty")
    if len(argv) == 1 and " " in argv[0] and not os.path.lexists(project.root / directory / argv[0][:255]):
        raise _invalid(table, 'no shell splits the command, so write one word an item: ["ruff", "check"]')
    try:
        folder = paths.find(project.root, directory, project.settings.files.hide)
    except DevtoolsError as error:
        raise _invalid(table, f"`directory` is of no use. {error.message.rstrip('.')}") from None
    if not folder.is_folder:
        raise _invalid(table, "`directory` is not a folder")
    target = paths.find(project.root, path, project.settings.files.hide).real
    argument = _as_argument(project, target, folder.real) if path else "."
    invocation = Invocation(
        table=table,
        argv=[word.replace(PLACEHOLDER, argument) for word in argv],
        directory=folder.real,
        python=project.settings.tests.python,
        trust_command=project.command_line("trust"),
        scope=scope_of(call),
    )
    return invocation, target


def _as_argument(project: Project, target: str, directory: str) -> str:
    """It starts with a dot, so no program takes it for an option, an @file or a package's name."""
    relative = os.path.relpath(project.root / target, project.root / directory).replace(os.sep, "/")
    return relative if relative.partition("/")[0] in (".", "..") else f"./{relative}"


def _invalid(table: str, why: str) -> DevtoolsError:
    return DevtoolsError("invalid_settings", f"[{table}]: {why}.", "Correct it in devtools.toml.")
