"""Makes a Landlock sandbox's connections for it: to its own servers and the granted ports, and nowhere else.

Landlock's own rules see ports but not addresses, and socket paths only from ABI 9.
"""

from __future__ import annotations

import _socket
import _thread
import contextlib
import errno
import os
import sys

from devtools_mcp.launcher import linux, processes, stopped_thread

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from devtools_mcp.launcher.stopped_thread import StoppedThread

# The kernel's name for a socket's protocol -> its family and type.
_SOCKET_KINDS = {
    b"TCP": (_socket.AF_INET, _socket.SOCK_STREAM),
    b"TCPv6": (_socket.AF_INET6, _socket.SOCK_STREAM),
    b"UDP": (_socket.AF_INET, _socket.SOCK_DGRAM),
    b"UDPv6": (_socket.AF_INET6, _socket.SOCK_DGRAM),
    b"UNIX-STREAM": (_socket.AF_UNIX, _socket.SOCK_STREAM),
    b"UNIX": (_socket.AF_UNIX, _socket.SOCK_DGRAM),
}

# The parts of a `struct sockaddr`.
_FAMILY = slice(0, 2)
_PORT = slice(2, 4)
_IPV4_HOST = slice(4, 8)
_IPV6_HOST = slice(8, 24)
_UNIX_PATH = slice(2, None)
_SHORTEST_ADDRESS = 2
_LONGEST_ADDRESS = 128
_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"  # what an IPv4 address starts with, written as IPv6
_IPV6_LOOPBACK = bytes(15) + b"\1"

# Columns and states in /proc/net/tcp and /proc/net/unix.
_TCP_ADDRESS, _TCP_STATE, _TCP_INODE = 1, 3, 9
_UNIX_STATE, _UNIX_INODE = 5, 6
_TCP_LISTENING = b"0A"
_UNIX_UNCONNECTED = b"01"


class ConnectBroker:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        self._own_sockets: set[int] = set()  # the inodes of the command's internet sockets

    def make_socket(self, thread: StoppedThread) -> None:
        """Make the socket tied to loopback, so that a server on 0.0.0.0 is not open to the network."""
        family = thread.integer(0)
        type_and_flags = thread.integer(1)
        protocol = thread.integer(2)
        descriptor = linux.call("socket", family, type_and_flags, protocol)
        try:
            _tie_to_loopback(descriptor)
            self._own_sockets.add(os.fstat(descriptor).st_ino)
            thread.give(descriptor, type_and_flags)
        finally:
            os.close(descriptor)

    def connect(self, thread: StoppedThread) -> None:
        """Connect the command's socket. Where it cannot be borrowed, connect a new one and swap that in."""
        number = thread.integer(0)  # of the socket's descriptor in the command
        size = thread.integer(2)
        if not _SHORTEST_ADDRESS <= size <= _LONGEST_ADDRESS:
            raise stopped_thread.refusal(errno.EINVAL)
        address = thread.memory(1, size)
        family = int.from_bytes(address[_FAMILY], "little")
        flags = int(thread.proc_field(f"fdinfo/{number}", b"flags"), 8)

        with contextlib.ExitStack() as stack:
            borrowed = thread.borrow(number)
            if borrowed is None:
                kind = _kind_of(f"/proc/{thread.tid}/fd/{number}")
            else:
                stack.callback(os.close, borrowed)
                kind = _kind_of(borrowed)

            if family == _socket.AF_UNIX:
                address = self._unix_address(thread, address, stack)
            elif family in (_socket.AF_INET, _socket.AF_INET6):
                is_stream = kind is None or kind[1] == _socket.SOCK_STREAM
                address = self._internet_address(address, is_stream)
            elif borrowed is None:  # netlink, or the end of an association: a new socket would not do
                thread.finish()
                return

            if borrowed is None:
                descriptor = self._replacement_socket(kind, flags, stack)
                in_place_of = number
            else:
                descriptor = borrowed
                in_place_of = None
            arguments = (thread, descriptor, address, flags, in_place_of, stack.pop_all())

        if flags & os.O_NONBLOCK:
            _connect_and_answer(*arguments)
        else:  # it may wait for a server of the command's, whose own calls need the broker too
            _thread.start_new_thread(_connect_and_answer, arguments)

    def _replacement_socket(
        self, kind: tuple[int, int] | None, flags: int, stack: contextlib.ExitStack
    ) -> int:
        if kind is None:
            raise stopped_thread.refusal(errno.EACCES)
        family, socket_type = kind
        descriptor = linux.call("socket", family, socket_type | (flags & os.O_NONBLOCK), 0)
        stack.callback(os.close, descriptor)
        if family != _socket.AF_UNIX and not self._plan["network"]:
            _tie_to_loopback(descriptor)
        return descriptor

    def _unix_address(self, thread: StoppedThread, address: bytes, stack: contextlib.ExitStack) -> bytes:
        """The address to connect to. Raises if the socket is not the command's own."""
        name = address[_UNIX_PATH]
        if name.startswith(b"\0"):  # an abstract name, which is no file
            if not _is_own_abstract_socket(name):
                raise stopped_thread.refusal(errno.ECONNREFUSED)
            return address
        # Connect through a descriptor, so that the file cannot be swapped after the check.
        path = name.partition(b"\0")[0]
        descriptor = thread.open(linux.AT_FDCWD, path)
        stack.callback(os.close, descriptor)
        checked_path = stopped_thread.require_within(descriptor, self._plan["own"], errno.EACCES)
        return address[_FAMILY] + checked_path.encode()

    def _internet_address(self, address: bytes, is_stream: bool) -> bytes:
        """The address to connect to: for a granted port, that of its relay. Raises if it is not allowed."""
        port = int.from_bytes(address[_PORT], "big")
        is_local = _is_local(address)
        if is_local and is_stream and port in self._plan["ports"]:
            relay_port = int(self._plan["ports"][port])
            return address[_FAMILY] + relay_port.to_bytes(2, "big") + address[_PORT.stop :]
        if self._plan["network"]:
            return address
        if not is_local:
            raise stopped_thread.refusal(errno.ENETUNREACH)
        if is_stream and not self._is_own_port(port):
            raise stopped_thread.refusal(errno.ECONNREFUSED)
        return address

    def _is_own_port(self, port: int) -> bool:
        listening = _listeners(port)
        return bool(listening) and listening <= self._own_sockets


def _tie_to_loopback(descriptor: int) -> None:
    device = b"lo\0"
    linux.call("setsockopt", descriptor, _socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, device, len(device))


def _kind_of(socket: int | str) -> tuple[int, int] | None:
    protocol = os.getxattr(socket, "system.sockprotoname")
    return _SOCKET_KINDS.get(protocol.rstrip(b"\0"))


def _is_local(address: bytes) -> bool:
    if address[0] == _socket.AF_INET:
        host = address[_IPV4_HOST]
    else:
        host = address[_IPV6_HOST].removeprefix(_IPV4_IN_IPV6)
    if not any(host):  # 0.0.0.0 and :: lead to this machine too
        return True
    if len(host) == 4:
        return host[0] == 127
    return host == _IPV6_LOOPBACK


def _connect_and_answer(
    thread: StoppedThread,
    descriptor: int,
    address: bytes,
    flags: int,
    in_place_of: int | None,
    stack: contextlib.ExitStack,
) -> None:
    with stack:
        error = _errno_of(lambda: linux.call("connect", descriptor, address, len(address)))
        if in_place_of is not None and error in (0, errno.EINPROGRESS):
            swap_error = _errno_of(lambda: thread.give(descriptor, flags, in_place_of))
            error = swap_error or error
    thread.finish(error)


def _errno_of(attempt: Any) -> int:
    try:
        attempt()
    except OSError as error:
        return error.errno or errno.EINVAL
    return 0


def _listeners(port: int) -> set[int]:
    """The inodes of every socket that listens on this port, at any address."""
    found = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/net/{table}", "rb") as rows:
            next(rows)  # the headings
            for row in rows:
                fields = row.split()
                if fields[_TCP_STATE] != _TCP_LISTENING:  # those that listen come first
                    break
                hex_port = fields[_TCP_ADDRESS].rpartition(b":")[2]
                if int(hex_port, 16) == port:
                    found.add(int(fields[_TCP_INODE]))
    return found


def _is_own_abstract_socket(name: bytes) -> bool:
    """Whether every socket that is bound to this name is open in one of the command's processes."""
    row_ending = b" " + name.replace(b"\0", b"@") + b"\n"
    with open("/proc/net/unix", "rb") as rows:
        with_name = [row.split() for row in rows if row.endswith(row_ending)]
    bound = set()
    for fields in with_name:
        # Connections that wait to be accepted show the name too, but in another state.
        if len(fields) > _UNIX_INODE and fields[_UNIX_STATE] == _UNIX_UNCONNECTED:
            bound.add(b"socket:[%s]" % fields[_UNIX_INODE])
    return bool(bound) and bound <= _open_in_command()


def _open_in_command() -> set[bytes]:
    """What the descriptors of the command's processes point at. Any of them may go away meanwhile."""
    targets = set()
    for pid in processes.descendants(os.getpid()):
        folder = b"/proc/%d/fd/" % pid
        try:
            numbers = os.listdir(folder)
        except OSError:
            continue
        for number in numbers:
            with contextlib.suppress(OSError):
                targets.add(os.readlink(folder + number))
    return targets
