"""Sets up the namespaces sandbox, and stays as its pid 1.

Besides the supervisor's messages it takes two: `show` mounts the project, and `placeholders` prepares
for a command that starts before that.
Everything is imported first, as the interpreter's own files are gone after the pivot.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

from devtools_mcp.launcher import channel, filesystem, first_process, linux, loopback, supervisor

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_CLONE_NEWNS = 0x20000
_CLONE_NEWUTS = 0x4000000
_CLONE_NEWIPC = 0x8000000
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWPID = 0x20000000
_CLONE_NEWNET = 0x40000000


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, _launch)


def _launch(control: _socket.socket, plan: dict[str, Any]) -> None:
    _unshare(plan)
    child = os.fork()  # only a child enters the new pid namespace, as its pid 1
    if child:
        control.close()
        os.waitpid(child, 0)
    else:
        linux.prctl(linux.PR_SET_PDEATHSIG, _signal.SIGKILL)
        _NamespacesLauncher(control, plan).serve()


def _unshare(plan: dict[str, Any]) -> None:
    outer_uid = os.geteuid()
    outer_gid = os.getegid()
    namespaces = _CLONE_NEWUSER | _CLONE_NEWNS | _CLONE_NEWPID | _CLONE_NEWIPC | _CLONE_NEWUTS
    if not plan["network"]:
        namespaces |= _CLONE_NEWNET
    linux.call("unshare", namespaces)
    maps = {
        "setgroups": "deny",  # the kernel wants this before gid_map
        "uid_map": f"{plan['uid']} {outer_uid} 1",
        "gid_map": f"{plan['gid']} {outer_gid} 1",
    }
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(content.encode())


class _NamespacesLauncher(first_process.FirstProcess):
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        super().__init__(control, plan)
        self._files = filesystem.FileSystem(plan)
        self._privileged = True
        if not plan["network"]:
            loopback.set_up()
        self.announce([self._files.scratch, self._files.exchange, self._files.proc])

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
        # Mounting and starting the command need privileges, and can come in either order.
        if self.command and self._files.shown and self._privileged:
            self._privileged = False
            linux.drop_privileges()
