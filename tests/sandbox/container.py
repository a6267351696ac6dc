"""Runs a command without user namespaces: `container.py ubuntu|docker ARGV...`.

They are used up only inside a namespace of its own, so nothing changes for the machine.
`docker` also refuses pidfd_getfd, as Docker's default seccomp profile does.
"""

import contextlib
import os
import struct
import sys

sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))

from devtools_mcp.launcher import linux


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


kind, *argv = sys.argv[1:]
uid, gid = os.geteuid(), os.getegid()
with contextlib.suppress(OSError):  # on a machine that refuses them anyway
    linux.call("unshare", 0x10000000)
    write("/proc/self/setgroups", "deny")
    write("/proc/self/uid_map", f"{uid} {uid} 1")
    write("/proc/self/gid_map", f"{gid} {gid} 1")
    write("/proc/sys/user/max_user_namespaces", "0")  # each namespace has its own
if kind == "docker":
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 438), (0x06, 0, 0, 0x00050001), (0x06, 0, 0, 0x7FFF0000)]
    linux.apply_seccomp(b"".join(struct.pack("<HBBI", *step) for step in steps))
os.execv(argv[0], argv)
