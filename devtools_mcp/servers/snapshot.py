"""The project's files as they were when a server started, to tell whether it has become stale."""

import glob
import os
import re
import stat
import time

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.servers.events import Events
from devtools_mcp.workspace.listings import CLOCK_TICK_NS, join
from devtools_mcp.workspace.scan import scan
from devtools_mcp.workspace.skip_lists import WRITTEN_IN_BACKGROUND

# Logs, editors' swap files and SQLite's side files change all the time, and hold no code.
_NO_CODE = re.compile(r".*(?:\.log|\.sw[a-p]|~|-wal|-shm|-journal)|\.#.*")
_SECOND_NS = 1_000_000_000
_COARSEST_TICK_SECONDS = 2  # FAT's

Stamps = dict[str, tuple[int, ...]]  # of one folder's entries, by name


class Snapshot:
    """Take it before the server's view is made."""

    def __init__(self, policy: Policy) -> None:
        self._root = policy.root
        found = scan(policy.root, policy.hide, policy.reveal)
        self._hidden = set(found.hidden)
        cached = tuple(f"{folder}/" for folder in policy.cached)  # the server has its own
        folders = [folder for folder in found.listings if not f"{folder}/".startswith(cached)]
        folders += self._package_folders(found.installed)
        self._events = Events([self._full(folder) for folder in folders])
        self._linked: set[str] = set()  # folders with a file that can be edited through another name
        self._stamps = {folder: self._read(folder) for folder in folders}
        self._changed = self._made_meanwhile({path: each.folders for path, each in found.listings.items()})
        self._wait_for_the_clock()

    def changed(self) -> str | None:
        """A path that was edited, added or removed since."""
        if self._changed is None:
            folders = self._stamps if self._events.any_new() else self._linked
            self._changed = self._first_difference(list(folders))
        return self._changed

    def close(self) -> None:
        self._events.close()

    def _first_difference(self, folders: list[str]) -> str | None:
        for folder in folders:
            before, now = self._stamps[folder], self._read(folder)
            if before != now:
                name, _ = min(before.items() ^ now.items())
                return join(folder, name)
        return None

    def _read(self, folder: str) -> Stamps:
        stamps: Stamps = {}
        try:
            with os.scandir(self._full(folder)) as entries:
                for entry in entries:
                    if not self._counts(folder, entry.name):
                        continue
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        stamps[entry.name] = (0, status.st_ino)
                        continue
                    stamps[entry.name] = (status.st_ctime_ns, status.st_ino, status.st_size)
                    if status.st_nlink > 1:
                        self._linked.add(folder)
        except OSError:
            pass  # it is gone, or is being changed: what was read differs from what was there
        return stamps

    def _counts(self, folder: str, name: str) -> bool:
        if name in WRITTEN_IN_BACKGROUND or _NO_CODE.fullmatch(name):
            return False
        return join(folder, name) not in self._hidden

    def _package_folders(self, installed: list[str]) -> list[str]:
        """An install shows in the top folder of the packages. An edit deep inside one does not."""
        folders = []
        for top in installed:
            if os.path.basename(top) == "node_modules":
                folders.append(top)
            else:
                libraries = glob.glob("lib/*/site-packages", root_dir=self._full(top))
                folders += [join(top, library) for library in libraries]
        return folders

    def _made_meanwhile(self, scanned: dict[str, tuple[str, ...]]) -> str | None:
        """A folder that came after the scan. Nothing watches it, so it counts as a change."""
        for folder, known in scanned.items():
            stamps = self._stamps.get(folder, {})
            folders = {name for name, stamp in stamps.items() if stamp[0] == 0}
            if new := folders.difference(known):
                return join(folder, min(new))
        return None

    def _wait_for_the_clock(self) -> None:
        """Until it ticks, a second edit of a file would get the time of the first."""
        times = [stamp[0] for stamps in self._stamps.values() for stamp in stamps.values()]
        newest = max(times, default=0)
        tick = _COARSEST_TICK_SECONDS if newest % _SECOND_NS == 0 else CLOCK_TICK_NS / _SECOND_NS
        age = (time.time_ns() - newest) / _SECOND_NS
        time.sleep(min(max(tick - age, 0), tick))

    def _full(self, folder: str) -> str:
        return os.path.join(self._root, folder)
