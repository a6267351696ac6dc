"""Notes for a program that could not do in its view what its argv asks, even if it succeeded."""

import os
import re
from pathlib import Path

from devtools_mcp.commands.guard_rails import program_name
from devtools_mcp.commands.spec import Invocation
from devtools_mcp.text import few
from devtools_mcp.workspace.paths import display_path
from devtools_mcp.workspace.skip_lists import CACHES

NO_WILDCARDS = "No shell expands `*`: name the files, or use the program's own patterns."
_UV_TOOL_IS_MISSING = re.compile(r"resolving tool dependencies.{0,100}?Because ([\w.-]+)", re.DOTALL)


def notes_on(root: Path, command: Invocation, hidden: list[str]) -> list[str]:
    """`hidden` are the paths that the sandbox left out."""
    program = program_name(command.argv[0])
    words = [word for word in command.argv[1:] if word and not word.startswith("-")]
    paths = [os.path.relpath(root / command.directory / word, root) for word in words]
    notes = []
    if unseen := sorted(set(paths).intersection(hidden)):
        names = few([display_path(path) for path in unseen])
        notes.append(f"The program saw nothing of {names}, which the sandbox hides.")
    if program == "rm" and any("*" in path and not os.path.lexists(root / path) for path in paths):
        notes.append(NO_WILDCARDS)
    caches = {name for path in paths for name in path.split("/")} & CACHES
    if caches and program in ("rm", "find"):
        notes.append(f"Changes never include {few(sorted(caches))}, so the project keeps its own.")
    if program == "chmod" and any(os.path.isdir(root / path) for path in paths):
        notes.append("Of a folder's mode, changes include only the rights of its group and of others.")
    return notes


def notes_on_downloads(output: str, offered: list[str]) -> list[str]:
    found = _UV_TOOL_IS_MISSING.search(output)
    if not found:
        return []
    step = f"Run `{found[1]}` by its own name."
    if "install_packages" in offered:
        step += f' If it is not installed: install_packages(add=["{found[1]}"], dev=true).'
    return [f"`uvx` and `uv tool run` can download nothing here. {step}"]
