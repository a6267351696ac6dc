"""Builds the seccomp filters: classic BPF over `struct seccomp_data`."""

import errno
import struct

from devtools_mcp.sandbox.backends import system_calls
from devtools_mcp.sandbox.base import Unavailable

_REFUSED = (
    "mount umount2 pivot_root open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr "
    "open_tree_attr unshare setns add_key request_key keyctl bpf perf_event_open userfaultfd "
    "open_by_handle_at init_module finit_module delete_module kexec_load kexec_file_load swapon swapoff "
    "reboot syslog"
)
# Their arguments lie in memory, where a filter cannot look; libraries fall back on ENOSYS.
_ABSENT = "clone3 io_uring_setup io_uring_enter io_uring_register"

# Without namespaces, these could change outside files and processes: Landlock does not check them.
_METADATA = "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utimensat"
_OLD_OR_RARE = "utime utimes futimesat file_setattr mq_open mq_unlink"
_ATTRIBUTES = "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat"
_ON_A_PID = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"

# BPF instructions.
_LOAD = 0x20
_AND = 0x54
_IF_EQUAL = 0x15
_IF_AT_LEAST = 0x35
_IF_ANY_BIT = 0x45
_RETURN = 0x06

# Offsets in `struct seccomp_data`.
_CALL_AT = 0
_ARCHITECTURE_AT = 4
_ARGUMENTS_AT = 16

_X32_BIT = 0x40000000
_CLONE_NEWUSER = 0x10000000
_MSG_FASTOPEN = 0x20000000
_WRITING = 0o1003  # O_WRONLY, O_RDWR, O_TRUNC
_TYPING = (0x5412, 0x541C)  # TIOCSTI, TIOCLINUX
_FILE_FLAGS = (0x40086602, 0x401C5820, 0x40806685, 0x40087602, 0x40086604)  # chattr, verity, versions
_SET_OWNER_IOCTLS = (0x8901, 0x8902)  # a descriptor's owner is sent SIGIO
_SET_OWNER_FCNTLS = (8, 15)
_TIOCGPTPEER = 0x5441

# The arguments of socket(): families, types and protocols.
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
_STREAM, _DATAGRAM, _SEQPACKET = 1, 2, 5
_TYPE_MASK = 0xF  # the other bits are flags
_TCP, _UDP = 6, 17

Program = list[tuple[int, int, int, int]]


def _answer(action: int) -> Program:
    return [(_RETURN, 0, 0, action)]


def _fail(number: int) -> Program:
    return _answer(0x00050000 | number)


_ALLOW = _answer(0x7FFF0000)
_ASK_BROKER = _answer(0x7FC00000)
_KILL = _answer(0x80000000)


def build_filter(machine: str) -> bytes:
    """For a sandbox with namespaces of its own."""
    return _assemble(machine, _common())


def build_rename_filter(machine: str) -> bytes:
    """Sends renames to launcher/rename_broker.py first."""
    return _assemble(machine, dict.fromkeys(("rename", "renameat", "renameat2"), _ASK_BROKER))


def build_copy_filter(machine: str) -> bytes:
    """Sends the calls that write or run a file to launcher/copy_broker.py first."""
    metadata = ("chmod", "fchmodat", "fchmodat2", "chown", "fchownat", "utimensat")
    return _assemble(machine, _copy_rules() | dict.fromkeys(metadata, _ASK_BROKER))


def _copy_rules() -> dict[str, Program]:
    rules = dict.fromkeys(("creat", "truncate", "openat2", "execve", "execveat"), _ASK_BROKER)
    rules["open"] = _unless_flag(1, _WRITING, _ASK_BROKER)
    rules["openat"] = _unless_flag(2, _WRITING, _ASK_BROKER)
    return rules


def build_brokered_filter(
    machine: str, abi: int, network: bool, loopback: bool, has_links: bool = False
) -> bytes:
    """For a Landlock sandbox: what its ABI cannot stop is refused here, or goes to launcher/broker.py."""
    refuse = _fail(errno.EPERM)
    rules = _common()
    rules |= dict.fromkeys(f"{_METADATA} connect setpriority ioprio_set".split(), _ASK_BROKER)
    rules |= dict.fromkeys(_OLD_OR_RARE.split(), _fail(errno.ENOSYS))
    rules |= dict.fromkeys(_ATTRIBUTES.split(), _fail(errno.EOPNOTSUPP))
    rules |= dict.fromkeys(_ON_A_PID.split(), _switch(0, {0: _ALLOW}, _ASK_BROKER))
    ioctls = dict.fromkeys((*_TYPING, *_FILE_FLAGS), refuse) | {_TIOCGPTPEER: _ASK_BROKER}
    if abi < 6:
        rules |= dict.fromkeys(_SIGNALS.split(), _ASK_BROKER)
        rules["pidfd_send_signal"] = _fail(errno.ENOSYS)
        rules["fcntl"] = _switch(1, dict.fromkeys(_SET_OWNER_FCNTLS, refuse), _ALLOW)
        ioctls |= dict.fromkeys(_SET_OWNER_IOCTLS, refuse)
    rules["ioctl"] = _switch(1, ioctls, _ALLOW)
    rules |= _socket_rules(abi, network, loopback)
    if has_links:
        rules |= _copy_rules()
    return _assemble(machine, rules)


def _socket_rules(abi: int, network: bool, loopback: bool) -> dict[str, Program]:
    """A datagram goes to any address without connect(), and so does Fast Open."""
    denied = _fail(errno.EACCES)
    rules = {}
    only_connected = _switch(1, {_STREAM: _ALLOW, _SEQPACKET: _ALLOW}, denied, mask=_TYPE_MASK)
    unix = _ALLOW if abi >= 9 else only_connected
    kinds = {_STREAM: _switch(2, {0: _ASK_BROKER, _TCP: _ASK_BROKER}, _fail(errno.EPROTONOSUPPORT))}
    if loopback:
        kinds[_DATAGRAM] = _switch(2, {0: _ASK_BROKER, _UDP: _ASK_BROKER}, denied)
    internet = _ALLOW if network else _switch(1, kinds, denied, mask=_TYPE_MASK)
    families = {_UNIX: unix, _INET: internet, _INET6: internet, _NETLINK: _switch(2, {0: _ALLOW}, denied)}
    rules["socket"] = _switch(0, families, _fail(errno.EAFNOSUPPORT))
    rules["socketpair"] = _switch(0, {_UNIX: unix}, _fail(errno.EAFNOSUPPORT))
    for name, flags_at in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        rules[name] = _unless_flag(flags_at, _MSG_FASTOPEN, _fail(errno.EOPNOTSUPP))
    return rules


def names(machine: str) -> dict[int, str]:
    return {number: name for name, number in system_calls.numbers(machine).items()}


def _common() -> dict[str, Program]:
    refuse = _fail(errno.EPERM)
    families = dict.fromkeys((_UNIX, _INET, _INET6, _NETLINK), _ALLOW)
    return {
        **dict.fromkeys(_REFUSED.split(), refuse),
        **dict.fromkeys(_ABSENT.split(), _fail(errno.ENOSYS)),
        "clone": _unless_flag(0, _CLONE_NEWUSER, refuse),
        "ioctl": _switch(1, dict.fromkeys(_TYPING, refuse), _ALLOW),
        "socket": _switch(0, families, _fail(errno.EAFNOSUPPORT)),
    }


def require_table(machine: str) -> None:
    if machine not in system_calls.ARCHITECTURES:
        raise Unavailable(f"there is no system call table for {machine}")


def _assemble(machine: str, rules: dict[str, Program]) -> bytes:
    require_table(machine)
    numbers = system_calls.numbers(machine)
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_AT),
        (_IF_EQUAL, 1, 0, system_calls.ARCHITECTURES[machine]),
        *_KILL,
        (_LOAD, 0, 0, _CALL_AT),
    ]
    program += _when(_IF_AT_LEAST, _X32_BIT, _fail(errno.ENOSYS))
    for name, rule in rules.items():
        if system_calls.exists(name, machine):
            program += _when(_IF_EQUAL, numbers[name], rule)
    return b"".join(struct.pack("<HBBI", *instruction) for instruction in program + _ALLOW)


def _switch(argument: int, cases: dict[int, Program], otherwise: Program, mask: int = 0) -> Program:
    program = _load(argument)
    if mask:
        program.append((_AND, 0, 0, mask))
    for value, then in cases.items():
        program += _when(_IF_EQUAL, value, then)
    return program + otherwise


def _unless_flag(argument: int, flag: int, answer: Program) -> Program:
    return _load(argument) + _when(_IF_ANY_BIT, flag, answer) + _ALLOW


def _when(test: int, value: int, then: Program) -> Program:
    return [(test, 0, len(then), value), *then]


def _load(argument: int) -> Program:
    return [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * argument)]  # its low half, which is all that these calls read
