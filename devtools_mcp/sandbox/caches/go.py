"""Keeps Go's build cache from outliving an edit that was made during a build.

Go hashes a package's files, and then compiles them. An edit in between stores the new code under the old
hash, where it is found again once the edit is undone.
"""

import contextlib
import os
import sys

from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.workspace.opening import Folder
from devtools_mcp.workspace.state import changed_since

_CLOCK_LAG_NS = 20_000_000  # file times come from a coarse clock


def drop_if_edited(policy: Policy, started_ns: int) -> None:
    """For a command that saw the real files. Sandboxed code writes the cache, so no link is followed."""
    if sys.platform == "win32":
        return
    since_ns = started_ns - _CLOCK_LAG_NS
    with contextlib.suppress(OSError), Folder.open(disk.shared_cache(policy), "go-build") as top:
        if not changed_since(policy.root, since_ns):
            return
        for _, _, files, descriptor in os.fwalk(dir_fd=top.descriptor):
            for name in files:
                with contextlib.suppress(OSError):
                    # Only the index entries: another build may be reading what they point to.
                    if name.endswith("-a") and os.lstat(name, dir_fd=descriptor).st_mtime_ns >= since_ns:
                        os.unlink(name, dir_fd=descriptor)
