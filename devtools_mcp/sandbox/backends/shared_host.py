"""What the Unix backends without namespaces share: the real disk, and the host's process table."""

import os
import sys
from typing import Any

from devtools_mcp.launcher import processes
from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.backends import launched, usage
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.workspace.scan import scan

assert sys.platform != "win32"


class SharedHostSandbox(launched.LaunchedSandbox):
    def exceeded(self) -> str | None:
        limits = self.policy.limits
        if sys.platform == "linux":
            pids = [str(pid) for pid in processes.descendants(self._launcher.pid)]
            over = usage.over_limit("/proc", pids, limits)
        else:
            over = usage.over_limit_by_size(processes.marked(self._launcher.pid, self._mark), limits)
        return over or self._disk.exceeded()

    def environment(self, command: Command) -> dict[str, str]:
        return {**super().environment(command), "DEVTOOLS_BOX": self._mark}

    def _make_folders(self) -> None:
        self._mark = os.urandom(12).hex()
        self._scratch = self._make_scratch()
        self.home, self.temp = self._scratch.folder("home"), self._scratch.short_temp()
        self.exchange = self.exchange_outside = self._scratch.folder("exchange")
        self.cache = disk.shared_cache(self.policy)
        self._disk.add(self.temp)
        self.scan = scan(self.policy.root, self.policy.hide, self.policy.reveal)

    def _launcher_plan(self) -> dict[str, Any]:
        # The limit counts all of the user's threads, so it only stops a fork bomb between two looks.
        running = usage.threads_on_machine()
        ceiling = 2 * running + self.policy.limits.processes if running else None
        return {"mark": self._mark, "rlimits": self._rlimits(ceiling)}
