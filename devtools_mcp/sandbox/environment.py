"""Builds the environment of every sandboxed command."""

import os

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.toolchains.toolchain import Toolchain


def environment_for(paths: SandboxPaths, command: Command, toolchain: Toolchain | None) -> dict[str, str]:
    """Later ones win: our defaults, the project's settings, the toolchain, what the command needs."""
    settings = paths.policy.env
    of_toolchain = toolchain.env if toolchain else {}
    env = {"HOME": paths.home, "TMPDIR": paths.temp, **command.defaults}
    if any(name.startswith(".cache/") for name in paths.policy.home_links):
        env.pop("XDG_CACHE_HOME", None)  # or programs would not look in ~/.cache for what was granted
    env |= settings | of_toolchain
    if "PYTHONPATH" in settings and "PYTHONPATH" in of_toolchain:
        env["PYTHONPATH"] = settings["PYTHONPATH"] + os.pathsep + of_toolchain["PYTHONPATH"]
    env |= command.env

    folders = [*command.path, *(toolchain.path if toolchain else [])]
    folders += env.get("PATH", os.defpath).split(os.pathsep)
    folders += toolchain.last_path if toolchain else []
    named = [folder for folder in folders if folder]  # an empty entry would mean the working folder
    env["PATH"] = os.pathsep.join(dict.fromkeys(named))

    env["PWD"] = paths.directory(command.directory)
    env["DEVTOOLS_SANDBOXED"] = "1"
    return env
