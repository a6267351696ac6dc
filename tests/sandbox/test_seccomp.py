"""Both architectures' filters in a small interpreter, and their tables against the kernel's headers."""

import errno
import re
import struct
from pathlib import Path

import pytest

from devtools_mcp.sandbox.backends import seccomp, system_calls

ALLOW, ASK, KILL = 0x7FFF0000, 0x7FC00000, 0x80000000
HEADERS = {"x86_64": "x86_64-linux-gnu/asm/unistd_64.h", "aarch64": "asm-generic/unistd.h"}
each_machine = pytest.mark.parametrize("machine", system_calls.ARCHITECTURES)


def verdict(program, machine, call, *arguments, architecture=None):
    number = system_calls.numbers(machine).get(call, call)
    padded = [*arguments, 0, 0, 0, 0, 0, 0][:6]
    data = struct.pack("<IIQ6Q", number, architecture or system_calls.ARCHITECTURES[machine], 0, *padded)
    steps, at, held = list(struct.iter_unpack("<HBBI", program)), 0, 0
    while steps[at][0] != 0x06:
        code, if_true, if_false, value = steps[at]
        if code == 0x20:
            (held,) = struct.unpack_from("<I", data, value)
        elif code == 0x54:
            held &= value
        else:
            at += (
                if_true if {0x15: held == value, 0x35: held >= value, 0x45: held & value}[code] else if_false
            )
        at += 1
    return steps[at][3] & 0xFFFF or steps[at][3]  # an errno, else the action


@each_machine
def test_the_numbers_are_the_kernels(machine):
    if not (header := Path("/usr/include", HEADERS[machine])).exists():
        pytest.skip("no kernel headers for it")
    defined = {
        name: int(n) for name, n in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", header.read_text())
    }
    ours = system_calls.numbers(machine)
    newest = max(number for name, number in defined.items() if name != "syscalls")
    every_name = system_calls.numbers("x86_64")
    assert {name: number for name, number in ours.items() if number <= newest} == {
        name: defined[name] for name in every_name if name in defined
    }


@each_machine
@pytest.mark.parametrize("abi", [None, 3, 9])
def test_what_every_filter_refuses(machine, abi):
    program = (
        seccomp.build_brokered_filter(machine, abi, False, False) if abi else seccomp.build_filter(machine)
    )
    for call in [("mount",), ("keyctl",), ("clone", 0x10000011), ("ioctl", 0, 1 << 32 | 0x5412)]:
        assert verdict(program, machine, *call) == errno.EPERM
    for call in ("io_uring_setup", "clone3", 0x40000001):
        assert verdict(program, machine, call) == errno.ENOSYS
    for call in [
        ("clone", 0x11),
        ("ioctl", 0, 0x5401),
        ("socket", 1, 0x80001),
        ("sendto",),
        ("prlimit64", 0),
    ]:
        assert verdict(program, machine, *call) == ALLOW
    assert verdict(program, machine, "socket", 40, 1) == errno.EAFNOSUPPORT  # vsock
    assert verdict(program, machine, 1, architecture=0x40000003) == KILL  # 32-bit


@each_machine
@pytest.mark.parametrize(
    ("call", "on_abi_3", "on_abi_9"),
    [
        (("kill", 7), ASK, ALLOW),
        (("fcntl", 3, 8), errno.EPERM, ALLOW),
        (("socket", 1, 2), errno.EACCES, ALLOW),
        (("socket", 2, 0x801), ASK, ASK),
        (("socket", 10, 2), errno.EACCES, errno.EACCES),
        (("socket", 2, 1, 262), errno.EPROTONOSUPPORT, errno.EPROTONOSUPPORT),
        (("sendmsg", 3, 0, 0x20000000), errno.EOPNOTSUPP, errno.EOPNOTSUPP),
        (("fsetxattr",), errno.EOPNOTSUPP, errno.EOPNOTSUPP),
        (("ioctl", 3, 0x40086602), errno.EPERM, errno.EPERM),
        (("fchmodat",), ASK, ASK),
        (("prlimit64", 7), ASK, ASK),
    ],
)
def test_seccomp_makes_up_for_what_an_abi_lacks(machine, call, on_abi_3, on_abi_9):
    programs = [seccomp.build_brokered_filter(machine, abi, False, False) for abi in (3, 9)]
    assert [verdict(program, machine, *call) for program in programs] == [on_abi_3, on_abi_9]
