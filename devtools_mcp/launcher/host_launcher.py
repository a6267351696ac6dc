"""The launcher of a sandbox without namespaces: it keeps track of the command's processes itself."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import contextlib
import os
import sys

from devtools_mcp.launcher import channel, processes, supervisor

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class HostLauncher(supervisor.Supervisor):
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        super().__init__(control, plan)
        if sys.platform == "linux":
            from devtools_mcp.launcher import linux

            linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)

    def end_all(self) -> None:
        if self.command:  # macOS shows no environment for some programs, but their group gives them away
            with contextlib.suppress(OSError):
                os.killpg(self.command, _signal.SIGKILL)
        super().end_all()

    def signal_all(self, number: int) -> bool:
        if sys.platform == "linux":
            found = processes.descendants(os.getpid())
        else:
            found = list(processes.marked(os.getpid(), self.plan["mark"]))
        signalled = False
        for pid in found:
            try:
                # A whole group goes in one step, which a chain of quick forks cannot outrun.
                if number == _signal.SIGKILL and (group := os.getpgid(pid)) != os.getpgrp():
                    os.killpg(group, number)
                else:
                    os.kill(pid, number)
            except PermissionError:  # it became another user, as with sudo
                continue
            except ProcessLookupError:
                pass
            signalled = True
        return signalled


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, _keep)


def _keep(control: _socket.socket, plan: dict[str, Any]) -> None:
    keeper = HostLauncher(control, plan)
    channel.send(control, {})
    keeper.serve()
