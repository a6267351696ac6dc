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

_KINDS = {
    b"TCP": (_socket.AF_INET, _socket.SOCK_STREAM),
    b"TCPv6": (_socket.AF_INET6, _socket.SOCK_STREAM),
    b"UDP": (_socket.AF_INET, _socket.SOCK_DGRAM),
    b"UDPv6": (_socket.AF_INET6, _socket.SOCK_DGRAM),
    b"UNIX-STREAM": (_socket.AF_UNIX, _socket.SOCK_STREAM),
    b"UNIX": (_socket.AF_UNIX, _socket.SOCK_DGRAM),
}
_MAPPED = bytes(10) + b"\xff\xff"  # what an IPv4 address starts with, written as IPv6


class ConnectBroker:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        self._made: set[int] = set()  # the inodes of the command's internet sockets

    def make_socket(self, thread: stopped_thread.StoppedThread) -> None:
        """Tied to loopback for good, so that a server on 0.0.0.0 is not open to the network."""
        descriptor = linux.call("socket", *map(thread.integer, range(3)))
        try:
            linux.call("setsockopt", descriptor, _socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo", 3)
            self._made.add(os.fstat(descriptor).st_ino)
            thread.give(descriptor, thread.integer(1))
        finally:
            os.close(descriptor)

    def connect(self, thread: stopped_thread.StoppedThread) -> None:
        number, size = thread.integer(0), thread.integer(2)
        if not 2 <= size <= 128:
            raise stopped_thread.refusal(errno.EINVAL)
        address = thread.memory(1, size)
        family = int.from_bytes(address[:2], "little")
        flags = int(thread.field(f"fdinfo/{number}", b"flags"), 8)
        with contextlib.ExitStack() as stack:
            theirs = thread.borrow(number)
            if theirs is not None:
                stack.callback(os.close, theirs)
            named = f"/proc/{thread.thread}/fd/{number}" if theirs is None else theirs
            kind = _KINDS.get(os.getxattr(named, "system.sockprotoname").rstrip(b"\0"))
            if family == _socket.AF_UNIX:
                address = self._unix_address(thread, address, stack)
            elif family in (_socket.AF_INET, _socket.AF_INET6):
                address = self._internet_address(address, kind is None or kind[1] == _socket.SOCK_STREAM)
            elif theirs is None:  # netlink, or the end of an association: a new socket would not do
                return thread.finish()
            descriptor = self._stand_in(kind, flags, stack) if theirs is None else theirs
            work = (thread, descriptor, address, flags, number if theirs is None else None, stack.pop_all())
        if flags & os.O_NONBLOCK:
            _dial(*work)
        else:  # a full backlog must not hold up the server's own calls
            _thread.start_new_thread(_dial, work)

    def _stand_in(self, kind: tuple[int, int] | None, flags: int, stack: contextlib.ExitStack) -> int:
        """A new socket, to take the place of one that cannot be borrowed."""
        if kind is None:
            raise stopped_thread.refusal(errno.EACCES)
        descriptor = linux.call("socket", kind[0], kind[1] | flags & os.O_NONBLOCK, 0)
        stack.callback(os.close, descriptor)
        if kind[0] != _socket.AF_UNIX and not self._plan["network"]:
            linux.call("setsockopt", descriptor, _socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo", 3)
        return descriptor

    def _unix_address(
        self, thread: stopped_thread.StoppedThread, address: bytes, stack: contextlib.ExitStack
    ) -> bytes:
        if address[2:3] == b"\0":
            if not _is_own_abstract(address[2:]):
                raise stopped_thread.refusal(errno.ECONNREFUSED)
            return address
        descriptor = thread.open(stopped_thread.AT_FDCWD, address[2:].partition(b"\0")[0])
        stack.callback(os.close, descriptor)
        return (
            address[:2] + stopped_thread.require_within(descriptor, self._plan["own"], errno.EACCES).encode()
        )

    def _internet_address(self, address: bytes, is_stream: bool) -> bytes:
        port = int.from_bytes(address[2:4], "big")
        host = address[4:8] if address[0] == _socket.AF_INET else address[8:24].removeprefix(_MAPPED)
        local = not any(host) or (host[0] == 127 if len(host) == 4 else host == bytes(15) + b"\1")
        if local and is_stream and port in self._plan["ports"]:
            return address[:2] + int(self._plan["ports"][port]).to_bytes(2, "big") + address[4:]
        if self._plan["network"]:
            return address
        if not local:
            raise stopped_thread.refusal(errno.ENETUNREACH)
        if is_stream and not ((listening := _listeners(port)) and listening <= self._made):
            raise stopped_thread.refusal(errno.ECONNREFUSED)
        return address


def _dial(
    thread: stopped_thread.StoppedThread,
    descriptor: int,
    address: bytes,
    flags: int,
    in_place_of: int | None,
    stack: contextlib.ExitStack,
) -> None:
    with stack:
        error = _error_of(lambda: linux.call("connect", descriptor, address, len(address)))
        if in_place_of is not None and error in (0, errno.EINPROGRESS):
            error = _error_of(lambda: thread.give(descriptor, flags, in_place_of)) or error
    thread.finish(error)


def _error_of(attempt: Any) -> int:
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
            next(rows)
            for fields in map(bytes.split, rows):
                if fields[3] != b"0A":  # those that listen come first
                    break
                if int(fields[1][-4:], 16) == port:
                    found.add(int(fields[9]))
    return found


def _is_own_abstract(name: bytes) -> bool:
    shown = b" " + name.replace(b"\0", b"@") + b"\n"
    with open("/proc/net/unix", "rb") as rows:
        named = [row.split() for row in rows if row.endswith(shown)]
    # Connections that wait to be accepted show the name too, in state 02 or 03.
    bound = {b"socket:[%s]" % row[6] for row in named if len(row) > 6 and row[5] == b"01"}
    held = set()
    for pid in processes.descendants(os.getpid()) if bound else ():
        with contextlib.suppress(OSError):
            for number in os.listdir(folder := b"/proc/%d/fd/" % pid):
                with contextlib.suppress(OSError):
                    held.add(os.readlink(folder + number))
    return bool(bound) and bound <= held
