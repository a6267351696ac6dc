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

            # Orphans become our children, so a daemon stays among our descendants.
            linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)

    def end_all(self) -> None:
        # macOS hides the environment of some programs, and so their mark. Their group still finds them.
        if self.command:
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
                _send_signal(pid, number)
            except PermissionError:  # it became another user, as with sudo
                continue
            except ProcessLookupError:
                pass
            signalled = True
        return signalled


def _send_signal(pid: int, number: int) -> None:
    if number == _signal.SIGKILL:
        # Kill its whole group in one step, which a chain of quick forks cannot outrun.
        group = os.getpgid(pid)
        if group != os.getpgrp():
            os.killpg(group, number)
            return
    os.kill(pid, number)


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, _launch)


def _launch(control: _socket.socket, plan: dict[str, Any]) -> None:
    launcher = HostLauncher(control, plan)
    channel.send(control, {})
    launcher.serve()
