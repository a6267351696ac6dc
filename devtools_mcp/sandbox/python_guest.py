"""Runs one of our guest modules in a project's interpreter."""

import os
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.toolchains.toolchain import Toolchain

ENTRY = str(Path(__file__).resolve().parent.parent / "guest" / "entry" / "_devtools_guest.py")


def guest_command(
    paths: SandboxPaths, directory: str, python: Toolchain, module: str, *arguments: str
) -> Command:
    """Runs `main()` of a module in guest/, such as "python.pytest_main"."""
    env = {
        "DEVTOOLS_EXCHANGE": paths.exchange,
        "PYTHONPYCACHEPREFIX": os.path.join(paths.cache, "bytecode"),
    }
    return Command([python.program, ENTRY, module, *arguments], directory, env)
