"""Runs one of our guest modules in a project's interpreter."""

import os
from pathlib import Path

from devtools_mcp.sandbox.base import Sandbox
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.toolchains.toolchain import Toolchain

ENTRY = str(Path(__file__).resolve().parent.parent / "guest" / "entry" / "_devtools_guest.py")


def guest_command(
    sandbox: Sandbox, directory: str, python: Toolchain, module: str, *arguments: str
) -> Command:
    """Runs `main()` of a module in guest/."""
    env = {
        **python.env,
        "DEVTOOLS_EXCHANGE": sandbox.exchange,
        "PYTHONPYCACHEPREFIX": os.path.join(sandbox.cache, "bytecode"),
    }
    if paths := [each["PYTHONPATH"] for each in (sandbox.policy.env, python.env) if "PYTHONPATH" in each]:
        env["PYTHONPATH"] = os.pathsep.join(paths)
    return Command([python.program, ENTRY, module, *arguments], directory, env, python.path)
