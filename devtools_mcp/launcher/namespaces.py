"""Sets up the namespaces sandbox, and stays as its pid 1.

Beside the supervisor's messages it takes `placeholders` and `show` (the project appears).
Everything is imported first, as the interpreter's own files are gone after the pivot.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import fcntl
import os
import sys

from devtools_mcp.launcher import channel, filesystem, first_process, linux, supervisor

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_NEW_USER_MOUNT_PID_IPC_UTS = 0x10000000 | 0x20000 | 0x20000000 | 0x8000000 | 0x4000000
_NEW_NETWORK = 0x40000000
_SIOCSIFFLAGS, _UP_AND_RUNNING = 0x8914, 0x41


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, _launch)


def _launch(control: _socket.socket, plan: dict[str, Any]) -> None:
    _unshare(plan)
    if first := os.fork():
        control.close()
        os.waitpid(first, 0)
    else:
        linux.prctl(linux.PR_SET_PDEATHSIG, _signal.SIGKILL)
        _Launcher(control, plan).serve()


def _unshare(plan: dict[str, Any]) -> None:
    uid, gid = os.geteuid(), os.getegid()
    linux.call("unshare", _NEW_USER_MOUNT_PID_IPC_UTS | (0 if plan["network"] else _NEW_NETWORK))
    maps = {"setgroups": "deny", "uid_map": f"{plan['uid']} {uid} 1", "gid_map": f"{plan['gid']} {gid} 1"}
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(content.encode())


class _Launcher(first_process.FirstProcess):
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        super().__init__(control, plan)
        self._files = files = filesystem.FileSystem(plan)
        self._privileged = True
        if not plan["network"]:
            probe = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
            fcntl.ioctl(probe, _SIOCSIFFLAGS, b"lo".ljust(16, b"\0") + linux.words(_UP_AND_RUNNING, 0, 0))
            probe.close()
        self.announce([files.scratch, files.exchange, files.proc])

    def handle(self, message: dict[str, Any], descriptors: list[int]) -> None:
        if "placeholders" in message:
            self._files.show_placeholders(message["placeholders"])
            self._files.seal()
        elif "show" in message:
            self._files.show_project()
            self._files.seal()
            channel.send(self.control, {})
        else:
            super().handle(message, descriptors)
        if self.command and self._files.shown and self._privileged:
            self._privileged = False
            linux.drop_privileges()
