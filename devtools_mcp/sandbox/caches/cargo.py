"""Keeps cargo's build folder from outliving an edit.

cargo rebuilds only if a source is newer than its last build. It misses a file that was moved into place, an
edit made while an older copy was being compiled, and one that a command made in its throwaway view.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.storage import private_folder, remove_tree, try_lock
from devtools_mcp.toolchains.toolchain import text_of
from devtools_mcp.workspace.skip_lists import WRITTEN_IN_BACKGROUND
from devtools_mcp.workspace.state import latest_move_ns
from devtools_mcp.workspace.walk import walk_project, walk_tree

_CLOCK_LAG_NS = 20_000_000  # file times come from a coarse clock
# Not by a TOML parser: one that failed on newer syntax would leave a package's stale build in place.
_NAME = re.compile(r"""\bname\s*=\s*["']([\w-]+)""")
_LARGE_FOLDERS = ("deps", "incremental", "out", "doc")  # and they hold no fingerprint


class BuildFolders:
    """One command's turn with the folders in `Policy.cached`. Commands at the same time get other ones.

    Beside each folder, the time of an empty file says since when its builds may have missed an edit.
    """

    def __init__(self, policy: Policy) -> None:
        locks = private_folder(Path(policy.cache, "locks"))
        for slot in itertools.count():
            if (lock := try_lock(locks / f"builds{slot}")) is not None:
                break
        assert lock is not None
        self._lock = lock
        self.policy = replace(policy, cached_slot=slot)
        self._folders = list(disk.cached_folders(self.policy).values())
        for folder in self._folders:
            self._drop_outdated(folder)

    def release(self, touched: Iterable[str]) -> None:
        """`touched` are the project's files that the command wrote to in its view."""
        try:
            if all(os.path.basename(path) == "Cargo.lock" for path in touched):
                for folder in self._folders:
                    with contextlib.suppress(OSError):
                        os.replace(f"{folder}.started", f"{folder}.checked")
        finally:
            os.close(self._lock)

    def _drop_outdated(self, folder: str) -> None:
        checked = Path(f"{folder}.checked")
        try:
            since_ns = checked.stat().st_mtime_ns - _CLOCK_LAG_NS
            checked.unlink()
        except OSError:  # the last command was killed, or built from files that it had edited
            since_ns = None
        Path(f"{folder}.started").touch()
        oldest_ns, manifests = _oldest_edit(self.policy, since_ns or 0)
        if since_ns is None:
            oldest_ns = 0
        if oldest_ns is not None:
            _drop_fingerprints(folder, manifests, oldest_ns - _CLOCK_LAG_NS)


def _oldest_edit(policy: Policy, since_ns: int) -> tuple[int | None, list[str]]:
    """The oldest mtime of all that changed after `since_ns`, if anything did; and each Cargo.toml."""
    times = [0] if latest_move_ns(policy.root) >= since_ns else []
    manifests = []
    skip: list[str] = []
    for path, entry, is_folder in walk_project(policy.root, skip=skip):
        if path in policy.cached or entry.name in WRITTEN_IN_BACKGROUND:
            skip.append(path)
            continue
        if entry.name == "Cargo.toml":
            manifests.append(entry.path)
        with contextlib.suppress(OSError):
            found = entry.stat(follow_symlinks=False)
            if found.st_ctime_ns < since_ns:
                continue
            leads_to_other_files = entry.is_symlink() or (
                is_folder and latest_move_ns(entry.path) >= since_ns
            )
            times.append(0 if leads_to_other_files else found.st_mtime_ns)
    return min(times, default=None), manifests


def _drop_fingerprints(folder: str, manifests: list[str], built_after_ns: int) -> None:
    """Those of the project's own packages. cargo then compiles these again, and keeps the dependencies."""
    recent = set()
    for path, entry, is_folder in walk_tree(folder, lambda _, entry: entry.name not in _LARGE_FOLDERS):
        is_fingerprint = not is_folder and "fingerprint" in os.path.dirname(path)
        if is_fingerprint and entry.stat(follow_symlinks=False).st_mtime_ns >= built_after_ns:
            recent.add(os.path.dirname(path))
    if not recent:
        return
    texts = [text_of(Path(manifest)) for manifest in manifests]
    own = {name for text in texts for name in _NAME.findall(text)}
    for path in recent:
        # debug/.fingerprint/NAME-HASH, or in cargo's newer layout debug/build/NAME/HASH/fingerprint
        names = {name for part in path.split("/") for name in (part, part.rpartition("-")[0])}
        if not names.isdisjoint(own):
            remove_tree(os.path.join(folder, path))
