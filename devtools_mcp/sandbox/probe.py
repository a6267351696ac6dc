"""Finds out which sandbox this machine gives, by setting one up."""

import os
from pathlib import Path

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.process import open_process
from devtools_mcp.storage import private_folder


def probe(cache: Path, backend: str = "auto") -> str:
    """The backend's name, with what it lacks. Raises `no_sandbox`."""
    empty = os.path.realpath(private_folder(cache / "probe" / "project"))
    with open_process(Policy(empty, str(cache / "probe" / "cache"), backend)) as process:
        if process.lacks:
            return f"{process.sandbox_name}, lacking {', '.join(process.lacks)}"
        return process.sandbox_name
