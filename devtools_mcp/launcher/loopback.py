"""Sets up the only interface of a sandbox's own network."""

import _socket
import fcntl
import os
import struct
import sys

assert sys.platform == "linux"

_SIOCSIFFLAGS = 0x8914  # sets the flags of a network interface
_SIOCSIFADDR = 0x8916  # adds an address to one
_UP_AND_RUNNING = 0x41
_INDEX = 1
_REQUEST_SIZE = 40  # of struct ifreq


def set_up() -> None:
    sockets = open_sockets()
    _ask(sockets[0], _SIOCSIFFLAGS, struct.pack("16sH", b"lo", _UP_AND_RUNNING))
    add_addresses(sockets)
    for descriptor in sockets:
        os.close(descriptor)


def open_sockets() -> list[int]:
    """An interface is set up through a socket of its network: one for IPv4, and one for any IPv6."""
    ipv4 = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM).detach()
    try:
        return [ipv4, _socket.socket(_socket.AF_INET6, _socket.SOCK_DGRAM).detach()]
    except OSError:
        return [ipv4]


def add_addresses(sockets: list[int]) -> None:
    """With AI_ADDRCONFIG, glibc resolves nothing unless there is an address beside 127.0.0.1 and ::1."""
    ipv4 = struct.pack("16sHH4s", b"lo:1", _socket.AF_INET, 0, _socket.inet_aton("127.0.0.2"))
    ipv6 = struct.pack("16sIi", _socket.inet_pton(_socket.AF_INET6, "fd00::1"), 128, _INDEX)
    try:
        for descriptor, request in zip(sockets, (ipv4, ipv6), strict=False):
            _ask(descriptor, _SIOCSIFADDR, request)
    except OSError:
        return  # IPv6 is switched off, or a security module refuses; most programs work without


def _ask(descriptor: int, command: int, request: bytes) -> None:
    fcntl.ioctl(descriptor, command, request.ljust(_REQUEST_SIZE, b"\0"))
