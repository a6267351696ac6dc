"""Ties the paths that a runner prints to the project's files."""

import contextlib
import os
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.base import Box
from devtools_mcp.text import decode
from devtools_mcp.workspace.paths import open_file

MAX_SOURCE_BYTES = 8 << 20


def project_file(box: Box, path: str, *folders: str) -> str:
    """From the root; empty if it is no project file. A relative `path` may start at any of `folders`."""
    for folder in folders or ("",):
        full = os.path.normpath(os.path.join(box.root, folder, path))
        if (relative := box.relative(full)) and os.path.isfile(os.path.join(box.policy.root, relative)):
            return relative
    return ""


def source_of(box: Box, file: str) -> str:
    """Empty for what is missing, hidden or outside."""
    with (
        contextlib.suppress(DevtoolsError),
        open_file(Path(box.policy.root), file, box.policy.hide) as opened,
    ):
        return decode(opened.read(MAX_SOURCE_BYTES))
    return ""


def holds(folder: str, path: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")
