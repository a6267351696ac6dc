"""The Linux system calls that Python does not wrap."""

from __future__ import annotations

import ctypes
import os
import sys

assert sys.platform == "linux"

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long

# NEW_LISTENER, and WAIT_KILLABLE_RECV: once a broker has taken a call, only a fatal signal interrupts it.
SECCOMP_WITH_LISTENER = 1 << 3 | 1 << 5

DEVICES = ("null", "zero", "full", "random", "urandom", "tty")  # those that a sandbox may use

# Options of prctl(2).
PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

# Flags of mount(2).
MS_RDONLY = 1
MS_NOSUID = 2
MS_NODEV = 4
MS_NOEXEC = 8
MS_REC = 1 << 14
MS_PRIVATE = 1 << 18

# Attributes of mount_setattr(2).
READ_ONLY = 1
NO_SETUID = 2
NO_DEVICES = 4

# Other constants, under the names that the kernel's headers give them.
AT_FDCWD = -100
AT_EMPTY_PATH = 0x1000
_AT_RECURSIVE = 0x8000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 0x4
_MOVE_MOUNT_T_SYMLINKS = 0x10
_MNT_DETACH = 2
_LINUX_CAPABILITY_VERSION_3 = 0x20080522
_LANDLOCK_CREATE_RULESET_VERSION = 1
_LANDLOCK_RULE_PATH_BENEATH = 1
_LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET = 1
_SECCOMP_SET_MODE_FILTER = 1

_MOST_CAPABILITIES = 64
_CAPABILITY_SETS_SIZE = 24  # effective, permitted and inheritable, of 64 bits each
_BPF_INSTRUCTION_SIZE = 8

# The numbers of system calls. From 424 up they are the same on every architecture.
_OPEN_TREE = 428
_MOVE_MOUNT = 429
_MOUNT_SETATTR = 442
_LANDLOCK_CREATE = 444
_LANDLOCK_ADD = 445
_LANDLOCK_RESTRICT = 446
_SECCOMP = {"x86_64": 317, "aarch64": 277}
_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}


def call(name: str, *arguments: object, about: str = "") -> int:
    """Call a C function, raising OSError when it fails."""
    converted = [_to_c(argument) for argument in arguments]
    result: int = getattr(_libc, name)(*converted)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{about or name}: {os.strerror(number)}")
    return result


def _to_c(argument: object) -> object:
    if isinstance(argument, str):
        return os.fsencode(argument)
    if isinstance(argument, int):
        return ctypes.c_long(argument)  # ctypes would pass only 32 bits
    return argument


def words(*values: int) -> bytes:
    """A C structure of 64-bit fields."""
    return b"".join(value.to_bytes(8, "little") for value in values)


def prctl(option: int, *values: object) -> None:
    unused = [0] * (4 - len(values))  # the kernel insists that they are 0
    call("prctl", option, *values, *unused)


def mount(kind: str, target: str, options: str = "", flags: int = MS_NOSUID | MS_NODEV) -> None:
    call("mount", kind, target, kind, flags, options, about=f"mount {kind}")


def clone_tree(descriptor: int, attributes: int) -> int:
    """A detached copy of the mounts at `descriptor`, which can be attached after the old root is gone."""
    flags = _OPEN_TREE_CLONE | os.O_CLOEXEC | AT_EMPTY_PATH | _AT_RECURSIVE
    tree = call("syscall", _OPEN_TREE, descriptor, "", flags, about="open_tree")
    restrict(tree, attributes, _AT_RECURSIVE)
    return tree


def restrict(descriptor: int, attributes: int, flags: int = 0) -> None:
    """Set attributes such as READ_ONLY on a mount."""
    change = words(attributes, 0, 0, 0)  # struct mount_attr
    flags |= AT_EMPTY_PATH
    call("syscall", _MOUNT_SETATTR, descriptor, "", flags, change, len(change), about="mount_setattr")


def attach(tree: int, target: str) -> None:
    flags = _MOVE_MOUNT_F_EMPTY_PATH | _MOVE_MOUNT_T_SYMLINKS
    call("syscall", _MOVE_MOUNT, tree, "", AT_FDCWD, target, flags, about=f"mount {target}")


def pivot_root(folder: str) -> None:
    os.chdir(folder)
    call("syscall", _PIVOT_ROOT[os.uname().machine], ".", ".", about="pivot_root")
    call("umount2", ".", _MNT_DETACH)  # the old root now lies on top of the new one
    os.chdir("/")


def drop_privileges() -> None:
    """With no_new_privs, not even root regains a capability by running a program."""
    for capability in range(_MOST_CAPABILITIES):
        try:
            prctl(PR_CAPBSET_DROP, capability)
        except OSError:  # past the last one, or we never had the right to
            break
    header = ctypes.create_string_buffer(words(_LINUX_CAPABILITY_VERSION_3))
    no_capabilities = bytes(_CAPABILITY_SETS_SIZE)
    call("capset", header, no_capabilities)
    prctl(PR_SET_NO_NEW_PRIVS, 1)


def landlock_abi() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return call("syscall", _LANDLOCK_CREATE, 0, 0, _LANDLOCK_CREATE_RULESET_VERSION)
    except OSError:
        return 0


def landlock_ruleset(file_rights: int, scopes: int) -> int:
    """A ruleset that refuses these rights, except where a rule is added for them."""
    network_rights = 0
    attributes = words(file_rights, network_rights, scopes)  # older kernels accept unknown fields that are 0
    return call("syscall", _LANDLOCK_CREATE, attributes, len(attributes), 0, about="landlock")


def landlock_allow(ruleset: int, descriptor: int, rights: int) -> None:
    rule = words(rights, descriptor)
    call("syscall", _LANDLOCK_ADD, ruleset, _LANDLOCK_RULE_PATH_BENEATH, rule, 0, about="landlock")


def landlock_enforce(ruleset: int) -> None:
    call("syscall", _LANDLOCK_RESTRICT, ruleset, 0, about="landlock")


def scope_abstract_sockets() -> None:
    """Abstract unix sockets (X11, D-Bus) belong to the network, so sharing it would share them."""
    landlock_enforce(landlock_ruleset(file_rights=0, scopes=_LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET))


def apply_seccomp(program: bytes, flags: int = 0) -> int:
    code = ctypes.create_string_buffer(program, len(program))
    header = words(len(program) // _BPF_INSTRUCTION_SIZE, ctypes.addressof(code))  # struct sock_fprog
    return call(
        "syscall", _SECCOMP[os.uname().machine], _SECCOMP_SET_MODE_FILTER, flags, header, about="seccomp"
    )


def open_real(path: str) -> int:
    """Open a path that had no symbolic link in it when the worker checked. Raises if it has one now."""
    descriptor = os.open(path, os.O_PATH)
    if os.readlink(f"/proc/self/fd/{descriptor}") != path:
        os.close(descriptor)
        raise OSError(f"{path} has become a link")
    return descriptor
