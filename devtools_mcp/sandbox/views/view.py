"""Builds the throwaway view of the project: a layer that hides paths, or a copy without them."""

import errno
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.workspace.scan import Scan, walk

assert sys.platform != "win32"


def write_whiteouts(root: str, hidden: list[str], layer: str) -> None:
    """In an overlay, a device 0:0 makes the same path in the layers below absent."""
    made = {""}
    for path in sorted(hidden):
        parts = path.split("/")
        parents = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        if any(parent not in made and os.path.lexists(f"{layer}/{parent}") for parent in parents):
            continue  # already under a whiteout
        for parent in parents:
            if parent not in made:
                os.mkdir(f"{layer}/{parent}")
                made.add(parent)
        if not os.path.lexists(f"{layer}/{path}"):
            os.mknod(f"{layer}/{path}", stat.S_IFCHR, 0)
    # A merged folder takes its mode and times from its top layer.
    for folder in made - {""}:
        if os.path.isdir(f"{root}/{folder}"):
            shutil.copystat(f"{root}/{folder}", f"{layer}/{folder}")


def copy_project(policy: Policy, scan: Scan, target: str, relink: Callable[[str], str] = os.readlink) -> None:
    """Copy files, folders and links, but nothing hidden. Installed and cached folders are left empty."""
    hidden, empty = set(scan.hidden), {*policy.cached, *scan.installed}
    room = policy.limits.disk_mb << 20
    skip: list[str] = []
    for path, entry, is_folder in walk(policy.root, [], skip):
        copy = os.path.join(target, path)
        try:
            if path in hidden:
                skip.append(path)
            elif is_folder:
                os.makedirs(copy, entry.stat().st_mode | 0o700, exist_ok=True)
                skip += [path] if path in empty else []
            elif entry.is_symlink():
                os.symlink(relink(entry.path), copy)
            elif entry.is_file(follow_symlinks=False):
                if (room := room - entry.stat().st_size) < 0:
                    raise _too_large()
                shutil.copy2(entry.path, copy, follow_symlinks=False)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise _too_large() from None
            skip.append(path)  # unreadable, or gone since it was listed


def next_file_time(folder: str) -> int:
    """A time after every change so far. Files have a clock of their own, which may tick only every 10 ms."""
    times: list[int] = []
    while len(set(times)) < 2:
        time.sleep(0.001 if times else 0)
        os.utime(folder)
        times.append(os.stat(folder).st_ctime_ns)
    return times[-1]


def _too_large() -> DevtoolsError:
    return DevtoolsError(
        "project_too_large",
        "The project does not fit in the sandbox's private copy.",
        "List its large data folders in `hide` under [files] in devtools.toml, "
        "or a person can raise `disk_mb` under [limits] in their own config.toml.",
    )
