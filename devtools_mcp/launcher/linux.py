"""The Linux system calls that Python does not wrap."""

from __future__ import annotations

import ctypes
import os
import sys

assert sys.platform == "linux"

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = (
    1,
    4,
    24,
    36,
    38,
)
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REC, MS_PRIVATE = 1, 2, 4, 8, 1 << 14, 1 << 18
READ_ONLY, NO_SETUID, NO_DEVICES = 1, 2, 4  # for mount_setattr
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000

# Calls from 424 up have the same number on every architecture.
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446
_SECCOMP = {"x86_64": 317, "aarch64": 277}
_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}


def call(name: str, *arguments: object, about: str = "") -> int:
    """Call a C function, raising OSError when it fails."""
    converted = [
        os.fsencode(each) if isinstance(each, str) else ctypes.c_long(each) if isinstance(each, int) else each
        for each in arguments
    ]
    result: int = getattr(_libc, name)(*converted)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{about or name}: {os.strerror(number)}")
    return result


def words(*values: int) -> bytes:
    """A C structure of 64-bit fields."""
    return b"".join(value.to_bytes(8, "little") for value in values)


def prctl(option: int, *values: object) -> None:
    call("prctl", option, *values, *[0] * (4 - len(values)))


def mount(kind: str, target: str, options: str = "", flags: int = MS_NOSUID | MS_NODEV) -> None:
    call("mount", kind, target, kind, flags, options, about=f"mount {kind}")


def clone_tree(descriptor: int, attributes: int) -> int:
    """A detached copy of the mounts at `descriptor`, which can be attached after the old root is gone."""
    flags = 1 | os.O_CLOEXEC | _AT_EMPTY_PATH | _AT_RECURSIVE
    tree = call("syscall", _OPEN_TREE, descriptor, "", flags, about="open_tree")
    restrict(tree, attributes, _AT_RECURSIVE)
    return tree


def restrict(descriptor: int, attributes: int, flags: int = 0) -> None:
    change = words(attributes, 0, 0, 0)
    call("syscall", _MOUNT_SETATTR, descriptor, "", _AT_EMPTY_PATH | flags, change, 32, about="mount_setattr")


def attach(tree: int, target: str) -> None:
    from_descriptor, follow_target = 0x4, 0x10
    flags = from_descriptor | follow_target
    call("syscall", _MOVE_MOUNT, tree, "", _AT_FDCWD, target, flags, about=f"mount {target}")


def pivot_root(folder: str) -> None:
    os.chdir(folder)
    call("syscall", _PIVOT_ROOT[os.uname().machine], ".", ".", about="pivot_root")
    call("umount2", ".", 2)  # the old root lies on top; 2 detaches it
    os.chdir("/")


def drop_privileges() -> None:
    """With no_new_privs, not even root regains a capability by running a program."""
    for capability in range(64):
        try:
            prctl(PR_CAPBSET_DROP, capability)
        except OSError:  # past the last one, or we never had the right to
            break
    call("capset", ctypes.create_string_buffer(words(0x20080522)), bytes(24))
    prctl(PR_SET_NO_NEW_PRIVS, 1)


def landlock_abi() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return call("syscall", _LANDLOCK_CREATE, 0, 0, 1)
    except OSError:
        return 0


def landlock_ruleset(file_rights: int, scopes: int) -> int:
    """What it names is refused, but for the rules added to it. Older kernels accept fields that are 0."""
    return call("syscall", _LANDLOCK_CREATE, words(file_rights, 0, scopes), 24, 0, about="landlock")


def landlock_allow(ruleset: int, descriptor: int, rights: int) -> None:
    call("syscall", _LANDLOCK_ADD, ruleset, 1, words(rights, descriptor), 0, about="landlock")


def landlock_enforce(ruleset: int) -> None:
    call("syscall", _LANDLOCK_RESTRICT, ruleset, 0, about="landlock")


def scope_abstract_sockets() -> None:
    """Abstract unix sockets (X11, D-Bus) belong to the network, so sharing it would share them."""
    landlock_enforce(landlock_ruleset(0, 1))


def apply_seccomp(program: bytes, flags: int = 0) -> int:
    code = ctypes.create_string_buffer(program, len(program))
    header = words(len(program) // 8, ctypes.addressof(code))
    return call("syscall", _SECCOMP[os.uname().machine], 1, flags, header, about="seccomp")


def open_real(path: str) -> int:
    """Open a path that was vetted as real, refusing it if a link has been put on the way since."""
    descriptor = os.open(path, os.O_PATH)
    if os.readlink(f"/proc/self/fd/{descriptor}") != path:
        os.close(descriptor)
        raise OSError(f"{path} has become a link")
    return descriptor
