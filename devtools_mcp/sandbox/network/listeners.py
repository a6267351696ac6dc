"""Finds the TCP ports on which some processes listen."""

import contextlib
import os
import socket
import struct
from typing import NamedTuple

# Columns and a state in /proc/net/tcp.
_ADDRESS, _STATE, _INODE = 1, 3, 9
_LISTENING = "0A"
_TABLES = {"tcp": socket.AF_INET, "tcp6": socket.AF_INET6}
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1", "*": "127.0.0.1"}
_ROWS_BYTES = 512  # to fill a larger buffer, the kernel would go through every connection of the machine


class Listener(NamedTuple):
    host: str  # an address at which it can be called
    port: int

    @property
    def family(self) -> int:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET


def listeners_in_proc(proc: str, pids: list[str]) -> list[Listener]:
    """On Linux. The processes share a network."""
    held = {target for pid in pids for target in _open_files(f"{proc}/{pid}/fd")}
    for pid in pids:
        with contextlib.suppress(OSError):  # it has just ended
            listening = _all_listeners(f"{proc}/{pid}/net")
            return [listener for inode, listener in listening.items() if f"socket:[{inode}]" in held]
    return []


def listeners_by_lsof(pids: list[int]) -> list[Listener]:
    """On macOS."""
    import subprocess

    if not pids:
        return []
    argv = ["/usr/sbin/lsof", "-nP", "-a", "-p", ",".join(map(str, pids)), "-iTCP", "-sTCP:LISTEN", "-Fn"]
    listing = subprocess.run(argv, input="", capture_output=True, text=True).stdout
    found = []
    for line in listing.splitlines():
        if line.startswith("n"):  # n127.0.0.1:8000, n[::1]:8000 or n*:8000
            host, _, port = line[1:].rpartition(":")
            found.append(Listener(_LOOPBACK_FOR.get(host, host.strip("[]")), int(port)))
    return found


def _open_files(folder: str) -> list[str]:
    targets = []
    with contextlib.suppress(OSError):
        for number in os.listdir(folder):
            with contextlib.suppress(OSError):
                targets.append(os.readlink(f"{folder}/{number}"))
    return targets


def _all_listeners(net: str) -> dict[str, Listener]:
    """By inode, IPv4 first."""
    found = {}
    for table, family in _TABLES.items():
        if family == socket.AF_INET6 and not os.path.exists(f"{net}/{table}"):
            continue
        with open(f"{net}/{table}", "rb", buffering=_ROWS_BYTES) as rows:
            rows.readline()  # the headings
            for row in rows:
                fields = row.decode().split()
                if fields[_STATE] != _LISTENING:  # those that listen come first
                    break
                address, _, port = fields[_ADDRESS].partition(":")
                host = socket.inet_ntop(family, _packed(address))
                found[fields[_INODE]] = Listener(_LOOPBACK_FOR.get(host, host), int(port, 16))
    return found


def _packed(address: str) -> bytes:
    """The kernel prints an address as 32-bit words in the machine's byte order."""
    words = [int(address[at : at + 8], 16) for at in range(0, len(address), 8)]
    return struct.pack(f"={len(words)}I", *words)
