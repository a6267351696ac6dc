"""Landlock with seccomp, where user namespaces are refused: containers, and stock Ubuntu 24.04."""

import contextlib
import os
import sys

from devtools_mcp.launcher import linux
from devtools_mcp.sandbox import guarantees, mounts
from devtools_mcp.sandbox.backends import path_rules, seccomp, shared_host
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.network import relay
from devtools_mcp.storage import signature

assert sys.platform == "linux"

OLDEST_ABI = 3  # before it, any file could be truncated

# Landlock's rights to files.
_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_FOLDER = 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14
_DEVICE_IOCTL = 1 << 15
_CONNECT_UNIX = 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


class LandlockSandbox(shared_host.SharedHostSandbox):
    backend = "landlock"

    def _set_up(self) -> None:
        policy = self.policy
        machine = os.uname().machine
        level = abi()
        if level == 0:
            raise Unavailable("not enabled in this kernel")
        if level < OLDEST_ABI:
            raise Unavailable(f"ABI {level} is too old (Linux 6.2 has 3)")
        seccomp.require_table(machine)
        self._spawn("landlock")
        allowed = self._relocate(mounts.SYSTEM, links_large_folders=True)
        linked = self._copy.linked_sources()
        program = seccomp.build_brokered_filter(machine, level, policy.network, policy.loopback, bool(linked))
        self._disk.add("/dev/shm")
        known = _known_rights(level)
        self._allowed = allowed
        self._read_inodes = _read_inodes(allowed) if policy.prestarted else []
        plan = {
            "rights": known,
            "scopes": _ABSTRACT_SOCKETS_AND_SIGNALS if level >= 6 else 0,
            "rules": [(path, rights & known) for path, rights in _rules(allowed)],
            "own": allowed.write,
            "seccomp": program,
            "calls": seccomp.names(machine),
            "linked": linked,
            "network": policy.network,
            "ports": relay.serve_on_host(self._cleanup, policy.relays, any_port=True),
        }
        self._ask(plan | self._launcher_plan())
        self.name = f"landlock (ABI {level}, copy)"
        # Datagrams carry their address in memory, where it cannot be checked.
        allows_udp = policy.loopback and not policy.network
        self.lacks = guarantees.lacks(self.backend, ["network", "ports"] if allows_udp else [])
        self.lacks += self._copy.lacks()

    def _release_project(self) -> None:
        if _read_inodes(self._allowed) != self._read_inodes:
            raise Unavailable("a file that has a rule of its own was added or replaced")
        super()._release_project()


def abi() -> int:
    return linux.landlock_abi()


def _known_rights(level: int) -> int:
    rights = (_TRUNCATE << 1) - 1  # it, and every right before it
    if level >= 5:
        rights |= _DEVICE_IOCTL
    if level >= 9:
        rights |= _CONNECT_UNIX
    return rights


def _rules(allowed: path_rules.PathRules) -> list[tuple[str, int]]:
    writable = ~_MAKE_DEVICES
    rules = [("/proc", _READ_FILE | _READ_FOLDER)]
    rules += [(path, _READ_FOLDER) for path in allowed.listed]
    rules += _read_rules(allowed)
    rules += [(path, writable) for path in allowed.write]
    # Semaphores live in /dev/shm under names that cannot be foreseen.
    devices = {"/dev/shm": writable & ~_CONNECT_UNIX}
    for name in (*linux.DEVICES, "ptmx"):
        devices[f"/dev/{name}"] = _READ_FILE | _WRITE_FILE | _DEVICE_IOCTL
    rules += [(os.path.realpath(path), rights) for path, rights in devices.items() if os.path.exists(path)]
    return rules


def _read_rules(allowed: path_rules.PathRules) -> list[tuple[str, int]]:
    rules = []
    for top in allowed.read:
        rules += _readable(top, [allowed.project, *allowed.withheld])
    for top in allowed.installed:
        rules += _readable(top, allowed.withheld)
    return rules


def _read_inodes(allowed: path_rules.PathRules) -> list[tuple[str, int]]:
    """A rule holds for an inode, and not for a file that takes its place."""
    return [(path, (signature(path) or (0,))[0]) for path, _ in _read_rules(allowed)]


def _readable(path: str, withheld: list[str]) -> list[tuple[str, int]]:
    """A rule cannot leave anything out, so a folder with something withheld gets one for each other entry."""
    if path in withheld or os.path.islink(path):
        return []
    below = [each for each in withheld if mounts.within(each, path)]
    if not below:
        rights = _READ if os.path.isdir(path) else _EXECUTE | _READ_FILE
        return [(path, rights)]
    rules = [(path, _READ_FOLDER)]
    with contextlib.suppress(OSError):
        for name in os.listdir(path):
            rules += _readable(f"{path}/{name}", below)
    return rules
