"""Finds the programs that a sandbox starts, where the system would look in the wrong places."""

import os
import re
import sys

from devtools_mcp.sandbox.base import cannot_start
from devtools_mcp.sandbox.policy import Command

_READ_BY_CMD = re.compile(r'[&|<>^%!"()\r\n]')


def own_python() -> tuple[str, list[str]]:
    """The server's interpreter outside its environment, and what a sandbox must show for it to run."""
    program = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    base = os.path.realpath(sys.base_prefix)
    needs = [program, *(os.path.join(base, name) for name in ("lib", "lib64", "Python", "Resources"))]
    brew, found, _ = base.partition("/Cellar/")  # Homebrew's Python links against its neighbours
    needs += [f"{brew}/{name}" for name in ("Cellar", "opt", "lib") if found]
    return program, [path for path in needs if os.path.exists(path)]


def find_program(command: Command, directory: str, path: str, suffixes: tuple[str, ...] = ("",)) -> str:
    name = command.argv[0]
    folders = [directory] if os.path.dirname(name) else filter(os.path.isabs, path.split(os.pathsep))
    for folder in folders:
        for suffix in suffixes:
            if os.path.isfile(program := os.path.join(folder, name + suffix)):
                return program
    raise cannot_start(command, "No such file or directory")


def windows_program(command: Command, directory: str, path: str) -> str:
    """Windows would search the server's own PATH and folder, and hands a batch file's arguments to cmd."""
    known = (".exe", ".com", ".cmd", ".bat")
    program = find_program(
        command, directory, path, ("",) if command.argv[0].lower().endswith(known) else known
    )
    if program.lower().endswith(known[2:]) and any(map(_READ_BY_CMD.search, command.argv[1:])):
        raise cannot_start(
            command, "it is a batch file, and cmd would take part of an argument for a command"
        )
    return program
