"""Pid 1 of a sandbox that has namespaces of its own. `main` is the launcher under bubblewrap."""

from __future__ import annotations

import _socket
import _thread
import os
import sys

from devtools_mcp.launcher import channel, copy_broker, linux, loopback, rename_broker, supervisor

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_LOOPBACK_ADDRESSES = ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1"))
_BACKLOG = 128
_FIRST_ABI_WITH_SCOPES = 6


class FirstProcess(supervisor.Supervisor):
    def __init__(self, control: _socket.socket, plan: dict[str, Any]) -> None:
        super().__init__(control, plan)
        # The command's process sends its seccomp listener back through these.
        self._parent_end, self._child_end = _socket.socketpair()

    def announce(self, descriptors: list[int]) -> None:
        """Hand the worker these descriptors, then a listener for each granted port, which it relays."""
        listeners = [] if self.plan["network"] else _listen(self.plan["ports"])
        ports = [port for port, _ in listeners]
        handed = descriptors + [listener for _, listener in listeners]
        # Otherwise the command could read this process and use its descriptors.
        linux.prctl(linux.PR_SET_DUMPABLE, 0)
        channel.send(self.control, {"ports": ports}, handed)
        for descriptor in handed:
            os.close(descriptor)

    def confine(self) -> None:
        linux.drop_privileges()
        if self.plan["network"] and linux.landlock_abi() >= _FIRST_ABI_WITH_SCOPES:
            linux.scope_abstract_sockets()
        linux.apply_seccomp(self.plan["seccomp"])
        if self.plan["broker_filter"]:
            try:
                listener = linux.apply_seccomp(self.plan["broker_filter"], linux.SECCOMP_WITH_LISTENER)
            except OSError:  # a container around us has the only listener, so there is no broker
                return
            channel.send(self._child_end, {}, [listener])
            os.close(listener)
            linux.prctl(linux.PR_SET_DUMPABLE, 1)  # the broker reads the path of the program from our memory

    def handle(self, message: dict[str, Any], descriptors: list[int]) -> None:
        if "socket" in message:
            _hand_out_socket(message["socket"], descriptors[0])
            return
        super().handle(message, descriptors)

    def start_broker(self) -> None:
        self._child_end.close()
        try:
            _, (listener,) = channel.receive(self._parent_end)
        except EOFError:
            return
        if self.plan["linked"]:
            copier = copy_broker.CopyBroker(self.plan["linked"], linux.drop_privileges)
            _thread.start_new_thread(copier.serve, (listener, self.plan["calls"]))
        else:
            _thread.start_new_thread(rename_broker.serve, (listener, self.plan["root"], self.plan["calls"]))

    def signal_all(self, number: int) -> bool:
        try:
            os.kill(-1, number)  # from pid 1: every other process of this namespace
        except ProcessLookupError:
            return False
        return True


def main(descriptor: int) -> NoReturn:
    supervisor.run(descriptor, _under_bubblewrap)


def _under_bubblewrap(control: _socket.socket, plan: dict[str, Any]) -> None:
    if os.getpid() != 1:  # signal_all would reach the user's other processes
        raise OSError("bubblewrap gave no pid namespace")
    if os.geteuid() == 0:  # root owns the host's device files, and could change their modes
        for name in linux.DEVICES:
            device = os.open(f"/dev/{name}", os.O_PATH)
            linux.restrict(device, linux.READ_ONLY)
            os.close(device)
    first = FirstProcess(control, plan)
    sockets = [] if plan["network"] else loopback.open_sockets()
    first.announce([os.open("/proc", os.O_PATH), *sockets])
    linux.drop_privileges()
    first.serve()


def _hand_out_socket(family: int, reply_to: int) -> None:
    """A socket stays in the network that it was made in, so with this one the worker can call the command."""
    reply = _socket.socket(fileno=reply_to)
    try:
        made = _socket.socket(family)
        try:
            channel.send(reply, {}, [made.fileno()])
        finally:
            made.close()
    except OSError:
        pass  # the worker sees its end close
    finally:
        reply.close()


def _listen(ports: list[int]) -> list[tuple[int, int]]:
    """Each port with the descriptor of a listener on it: one for IPv4, and one for IPv6 if there is any."""
    listeners = []
    for port in ports:
        for family, address in _LOOPBACK_ADDRESSES:
            try:
                listener = _socket.socket(family)
                listener.bind((address, port))
            except OSError as error:
                if family == _socket.AF_INET:
                    raise OSError(f"port {port} cannot be relayed: {error.strerror}") from None
            else:
                listener.listen(_BACKLOG)
                listeners.append((port, listener.detach()))
    return listeners
