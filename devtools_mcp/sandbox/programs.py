"""Finds the programs that a sandbox starts, where the system would look in the wrong places."""

import os
import re
import sys
from pathlib import Path

from devtools_mcp.sandbox.base import cannot_start
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.toolchains import macos

_BATCH_SUFFIXES = (".cmd", ".bat")
_WINDOWS_SUFFIXES = (".exe", ".com", *_BATCH_SUFFIXES)
_READ_BY_CMD = re.compile(r'[&|<>^%!"()\r\n]')


def own_python() -> tuple[str, list[str]]:
    """The server's interpreter outside its environment, and what a sandbox must show for it to run."""
    program = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    base = Path(os.path.realpath(sys.base_prefix))
    needs = [Path(program), base / "lib", base / "lib64", *macos.python_libraries(base)]
    return program, [str(path) for path in needs if os.path.exists(path)]


def find_program(command: Command, directory: str, path: str, suffixes: tuple[str, ...] = ("",)) -> str:
    name = command.argv[0]
    on_path = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    folders = [directory] if os.path.dirname(name) else on_path
    for folder in folders:
        for suffix in suffixes:
            program = os.path.join(folder, name + suffix)
            if os.path.isfile(program):
                return program
    raise cannot_start(command, "No such file or directory")


def windows_program(command: Command, directory: str, path: str) -> str:
    """Windows would search the server's own PATH and folder, and hands a batch file's arguments to cmd."""
    has_suffix = command.argv[0].lower().endswith(_WINDOWS_SUFFIXES)
    suffixes = ("",) if has_suffix else _WINDOWS_SUFFIXES
    program = find_program(command, directory, path, suffixes)
    is_batch_file = program.lower().endswith(_BATCH_SUFFIXES)
    if is_batch_file and any(_READ_BY_CMD.search(word) for word in command.argv[1:]):
        reason = "it is a batch file, and cmd would take part of an argument for a command"
        raise cannot_start(command, reason)
    return program
