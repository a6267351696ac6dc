"""Drops the project's cached bytecode where Python would wrongly accept it.

Python compares only a source's size and its mtime in whole seconds. Here the real project's change times
decide. A test run also checks what it sees (guest/python/bytecode.py), which covers copies and libraries.
"""

import contextlib
import os
import sys
from collections.abc import Collection

from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.views.view import View
from devtools_mcp.workspace.opening import Folder
from devtools_mcp.workspace.state import latest_move_ns

_COMPILING_NS = 1_000_000_000  # an edit may fall between reading a source and storing its bytecode


def drop_rewritten(paths: SandboxPaths, view: View) -> None:
    """After a run. What it wrote over a source is discarded, and may have had the source's size and mtime."""
    sources = [path for path in view.touched() if path.endswith(".py") or path in view.scan.listings]
    if sources:
        drop_stale(paths, rewritten={os.path.join(paths.policy.root, path) for path in sources})


def drop_stale(paths: SandboxPaths, everything: bool = False, rewritten: Collection[str] = ()) -> None:
    """Sandboxed code writes that cache, so no link in it is followed."""
    if sys.platform == "win32":
        return
    with (
        contextlib.suppress(OSError),
        Folder.open(disk.shared_cache(paths.policy), f"bytecode{paths.root}") as top,
    ):
        moved_ns = {"": 0}  # a folder that was swapped in brings its files' old times with it
        for cached, folders, files, descriptor in os.fwalk(dir_fd=top.descriptor):
            folders[:] = [name for name in folders if name != "site-packages"]
            source = os.path.normpath(os.path.join(paths.policy.root, cached))
            own_ns = sys.maxsize if source in rewritten else latest_move_ns(source)
            moved_ns[cached] = max(own_ns, moved_ns[os.path.dirname(cached)])
            for name in files:
                module = f"{source}/{name.partition('.')[0]}.py"
                changed_ns = max(moved_ns[cached], _changed_ns(module))
                with contextlib.suppress(OSError):
                    compiled_ns = os.lstat(name, dir_fd=descriptor).st_mtime_ns
                    if everything or module in rewritten or compiled_ns < changed_ns + _COMPILING_NS:
                        os.unlink(name, dir_fd=descriptor)


def _changed_ns(path: str) -> int:
    try:
        return max(os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns)
    except OSError:
        return sys.maxsize
