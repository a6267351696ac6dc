"""The launcher of the Landlock sandbox. It stays outside the rules, to answer for what they cannot judge."""

from __future__ import annotations

import _socket
import _thread
import contextlib
import os
import sys

from devtools_mcp.launcher import broker, channel, host_launcher, linux, supervisor

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, lambda control, plan: _Launcher(control, plan).serve())


class _Launcher(host_launcher.HostLauncher):
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        super().__init__(control, plan)
        self._ruleset = linux.landlock_ruleset(plan["rights"], plan["scopes"])
        for path, rights in plan["rules"]:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                descriptor = linux.open_real(path)
                linux.landlock_allow(self._ruleset, descriptor, rights)
                os.close(descriptor)
        linux.drop_privileges()  # here too, or root would do on the command's behalf what it may not
        self._ours, self._theirs = _socket.socketpair()
        self._try_out()
        channel.send(control, {})

    def confine(self) -> None:
        linux.landlock_enforce(self._ruleset)
        listener = linux.apply_seccomp(self.plan["seccomp"], _NEW_LISTENER | _WAIT_KILLABLE)
        channel.send(self._theirs, {}, [listener])
        os.close(listener)

    def handle(self, message: dict[str, Any], descriptors: list[int]) -> None:
        super().handle(message, descriptors)
        if "argv" in message:
            self._theirs.close()
            _, (listener,) = channel.receive(self._ours)
            _thread.start_new_thread(broker.Broker(listener, self.plan).serve, ())

    def _try_out(self) -> None:
        """A container or Yama may refuse a part, which must show now and not as a failed test."""
        if (pid := os.fork()) == 0:
            try:
                self.confine()
                os.utime(self.plan["own"][0])
                os._exit(0)
            except OSError as error:
                channel.send(self._theirs, {"error": str(error.strerror)})
            finally:
                os._exit(1)
        answer, listeners = channel.receive(self._ours)
        for listener in listeners:
            broker.Broker(listener, self.plan).answer_next()
            os.close(listener)
        if os.waitpid(pid, 0)[1]:
            raise OSError(answer.get("error", "a process may not read its child's memory here"))
