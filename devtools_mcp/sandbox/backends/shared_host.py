"""What the Unix backends without namespaces share: the real disk, and the host's process table."""

import os
import sys
import time
from typing import Any

from devtools_mcp.launcher import processes
from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.backends import launched, path_rules, usage
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.network.listeners import Listener, listeners_by_lsof, listeners_in_proc
from devtools_mcp.sandbox.views import relocated
from devtools_mcp.workspace.listings import CLOCK_TICK_NS

assert sys.platform != "win32"


class SharedHostSandbox(launched.LaunchedSandbox):
    def exceeded(self) -> StopReason | None:
        limits = self.policy.limits
        if sys.platform == "linux":
            pids = [str(pid) for pid in processes.descendants(self._launcher.pid)]
            over = usage.over_limit("/proc", pids, limits)
        else:
            over = usage.over_limit_by_size(processes.marked(self._launcher.pid, self._mark), limits)
        return over or self._disk.exceeded()

    def listeners(self) -> list[Listener]:
        if sys.platform == "linux":
            pids = [str(pid) for pid in processes.descendants(self._launcher.pid)]
            found = listeners_in_proc("/proc", pids)
        else:
            found = listeners_by_lsof(list(processes.marked(self._launcher.pid, self._mark)))
        return found

    def adapt_environment(self, env: dict[str, str]) -> dict[str, str]:
        return {**env, "DEVTOOLS_BOX": self._mark}

    def _make_folders(self, scratch: disk.Scratch, root: str) -> None:
        self._mark = os.urandom(12).hex()  # by which the command's processes can be told from others
        self.paths = disk.paths_in(scratch, self.policy, root)
        self._disk.add(self.paths.temp)

    def _relocate(self, system: tuple[str, ...], links_large_folders: bool = False) -> path_rules.PathRules:
        """Set up a copy at another path. `system` is what may be read of the machine."""
        scratch = self._make_scratch()
        view = relocated.RelocatedView(self.policy, links_large_folders)
        self._use_copy(view)
        self._copy = view
        self.can_prestart = True
        if self.policy.prestarted:
            view.prepare()
            # A standby takes an environment that is as new as itself for one that has changed.
            time.sleep(CLOCK_TICK_NS / 1e9)
        self._make_folders(scratch, view.folder)
        return path_rules.rules_for(self.paths, view, system)

    def _withhold_project(self, folders: list[str]) -> None:
        self._copy.set_aside(folders)

    def _release_project(self) -> None:
        self._scan_again()
        self._copy.put_back()
        self._copy.prepare()

    def _launcher_plan(self) -> dict[str, Any]:
        # The limit counts all of the user's threads, so it only stops a fork bomb until we next count.
        running = usage.threads_on_machine()
        ceiling = 2 * running + self.policy.limits.processes if running else None
        return {"mark": self._mark, "rlimits": self._rlimits(ceiling)}
