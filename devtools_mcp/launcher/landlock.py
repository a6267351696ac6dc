"""The launcher of the Landlock sandbox. It stays outside the rules, to answer for what they cannot judge."""

from __future__ import annotations

import _socket
import _thread
import contextlib
import os
import sys

from devtools_mcp.launcher import (
    broker,
    channel,
    copy_broker,
    host_launcher,
    linux,
    stopped_thread,
    supervisor,
)

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, lambda control, plan: _LandlockLauncher(control, plan).serve())


class _LandlockLauncher(host_launcher.HostLauncher):
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        super().__init__(control, plan)
        self._ruleset = linux.landlock_ruleset(plan["rights"], plan["scopes"])
        for path, rights in plan["rules"]:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                descriptor = linux.open_real(path)
                linux.landlock_allow(self._ruleset, descriptor, rights)
                os.close(descriptor)
        # The broker acts for the command, so it must not have rights that the command lacks.
        linux.drop_privileges()
        # A confined child sends its seccomp listener back through these.
        self._parent_end, self._child_end = _socket.socketpair()
        self._check_confinement_works()
        channel.send(control, {})

    def confine(self) -> None:
        linux.landlock_enforce(self._ruleset)
        listener = linux.apply_seccomp(self.plan["seccomp"], linux.SECCOMP_WITH_LISTENER)
        channel.send(self._child_end, {}, [listener])
        os.close(listener)

    def start_broker(self) -> None:
        self._child_end.close()
        try:
            _, (listener,) = channel.receive(self._parent_end)
        except EOFError:  # the command has not started
            return
        copier = None
        if self.plan["linked"]:
            copier = copy_broker.CopyBroker(
                self.plan["linked"], lambda: linux.landlock_enforce(self._ruleset)
            )
        _thread.start_new_thread(stopped_thread.serve, (listener, broker.Broker(self.plan, copier).answer))

    def _check_confinement_works(self) -> None:
        """A container or Yama may refuse a part, which must show now and not as a failed test."""
        pid = os.fork()
        if pid == 0:
            try:
                self.confine()
                os.utime(self.plan["own"][0])  # a call that goes through the broker
                os._exit(0)
            except OSError as error:
                channel.send(self._child_end, {"error": str(error.strerror)})
            finally:
                os._exit(1)
        answer, listeners = channel.receive(self._parent_end)
        for listener in listeners:
            stopped_thread.answer_next(listener, broker.Broker(self.plan).answer)
            os.close(listener)
        _, status = os.waitpid(pid, 0)
        if status != 0:
            raise OSError(answer.get("error", "a process may not read its child's memory here"))
