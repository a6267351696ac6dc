"""Keeps the project from a prestarted command, where the sandbox cannot mount anything later.

The view waits under another name, and empty folders stand in its place. The command may be able to write
around them, so no link is followed.
"""

import contextlib
import os
import sys

from devtools_mcp.sandbox import mounts
from devtools_mcp.storage import signature
from devtools_mcp.workspace.opening import Folder
from devtools_mcp.workspace.scan import Scan

assert sys.platform != "win32"


def move(top: str, source: str, target: str) -> None:
    """Both paths are relative to `top`."""
    with (
        Folder.open(top, os.path.dirname(source)) as old,
        Folder.open(top, os.path.dirname(target)) as new,
    ):
        old_name, new_name = os.path.basename(source), os.path.basename(target)
        os.rename(old_name, new_name, src_dir_fd=old.descriptor, dst_dir_fd=new.descriptor)


def make_placeholders(root: str, folders: list[str]) -> None:
    """Before the command starts."""
    for path in folders:
        folder = os.path.normpath(os.path.join(root, path))
        if mounts.within(folder, root) and os.path.realpath(folder) == folder:
            with contextlib.suppress(FileExistsError, NotADirectoryError):
                os.makedirs(folder)


def outline(root: str, scan: Scan, real_folders: list[str]) -> object:
    """What a sandbox's mounts or rules are made from. They follow inodes, and cannot change afterwards.

    `real_folders` are those of the project that the command reaches as they really are.
    """
    inodes = {top: (signature(f"{root}/{top}") or (0,))[0] for top in real_folders}
    hidden = [f"{root}/{top}/{path}" for top in real_folders for path in scan.hidden_in(top)]
    covered = {path: signature(path) for path in (*hidden, *mounts.git_configs(root))}
    return inodes, covered
