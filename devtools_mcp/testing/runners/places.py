"""Ties the paths that a runner prints to the project's files."""

import contextlib
import os
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.report import Failure
from devtools_mcp.text import decode_plain
from devtools_mcp.workspace.paths import open_file

MAX_SOURCE_BYTES = 8 << 20

# As compilers and interpreters name a place: a.c:3, A.java:[3,7], A.cs(3,7), a.php on line 3.
_PLACE = re.compile(r"(?<![\w./\\-])((?:[A-Z]:)?[\w./\\-]{1,400}\.\w{1,8})(?::\[?|\(| on line )(\d{1,9})")


def project_file(sandbox: SandboxPaths, path: str, *folders: str) -> str:
    """From the root; empty if it is no project file. A relative `path` may start at any of `folders`."""
    for folder in folders or ("",):
        full = os.path.normpath(os.path.join(sandbox.root, folder, path))
        relative = sandbox.relative(full)
        if relative and os.path.isfile(os.path.join(sandbox.policy.root, relative)):
            return relative
    return ""


def first_error(sandbox: SandboxPaths, output: str, folder: str) -> Failure | None:
    """The first line of a build's output that names a place in the project, and is no warning."""
    for line in output.splitlines():
        if "warn" in line.lower():
            continue
        for path, number in _PLACE.findall(line[:2000]):
            if file := project_file(sandbox, path, folder):
                return Failure("", line.strip(), "build", file, int(number))
    return None


def source_of(sandbox: SandboxPaths, file: str) -> str:
    """Empty for what is missing, hidden or outside."""
    policy = sandbox.policy
    with contextlib.suppress(DevtoolsError), open_file(Path(policy.root), file, policy.hide) as opened:
        return decode_plain(opened.read(MAX_SOURCE_BYTES))
    return ""


def holds(folder: str, path: str) -> bool:
    """Whether `path` is `folder` or lies in it. Both are relative to the root, which is ""."""
    return not folder or f"{path}/".startswith(f"{folder}/")
