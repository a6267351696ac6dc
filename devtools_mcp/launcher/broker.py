"""Answers the system calls that Landlock cannot judge: modes, owners and times, other processes, terminals.

An argument that lies in memory could change after it was checked. So the broker checks its own copy,
and makes the call itself.
"""

from __future__ import annotations

import errno
import os
import sys

from devtools_mcp.launcher import connect_broker, copy_broker, linux, processes, stopped_thread

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from devtools_mcp.launcher.stopped_thread import StoppedThread

_AT_SYMLINK_NOFOLLOW = 0x100
_MODE_BITS = 0o7777
_TWO_TIMESPECS = 32  # bytes

# For each call, the indexes of its arguments: the folder or file descriptor, the path, the new value
# and the flags. None where it has no such argument.
_METADATA_CALLS: dict[str, tuple[int | None, int | None, int, int | None]] = {
    "chmod": (None, 0, 1, None),
    "fchmod": (0, None, 1, None),
    "fchmodat": (0, 1, 2, None),
    "fchmodat2": (0, 1, 2, 3),
    "chown": (None, 0, 1, None),
    "lchown": (None, 0, 1, None),
    "fchown": (0, None, 1, None),
    "fchownat": (0, 1, 2, 4),
    "utimensat": (0, 1, 2, 3),
}
# These calls can aim at a process, a group or a user. This first argument says that the second is a pid.
_AIMS_AT_PROCESS = {"setpriority": 0, "ioprio_set": 1}


class Broker:
    def __init__(self, plan: dict[str, Any], copier: copy_broker.CopyBroker | None = None) -> None:
        self._copier = copier
        self._plan = plan
        self._connections = connect_broker.ConnectBroker(plan)

    def answer(self, thread: StoppedThread) -> None:
        name = self._plan["calls"][thread.call]
        if self._copier and name in copy_broker.CALLS:
            self._copier.copy_in(thread, name)
        try:
            if name in _METADATA_CALLS:
                self._change_metadata(thread, name)
            elif name in copy_broker.CALLS:
                thread.proceed()  # Landlock judges it
            elif name == "socket":
                self._connections.make_socket(thread)
            elif name == "connect":
                self._connections.connect(thread)
            elif name == "ioctl":
                _open_terminal(thread)
            else:
                _allow_on_own_process(thread, name)
        except (OSError, ValueError) as error:
            thread.finish(getattr(error, "errno", None) or errno.EINVAL)

    def _change_metadata(self, thread: StoppedThread, name: str) -> None:
        """Change a file's mode, owner or times, if the file is in one of the sandbox's own folders."""
        _, _, value_at, _ = _METADATA_CALLS[name]
        descriptor = _open_target(thread, name)
        try:
            target = stopped_thread.require_within(descriptor, self._plan["own"], errno.EACCES)
            if "chmod" in name:
                os.chmod(target, thread.integer(value_at) & _MODE_BITS)
            elif "chown" in name:
                user = thread.integer(value_at)
                group = thread.integer(value_at + 1)
                linux.call("chown", target, user, group)
            else:
                linux.call("utimensat", linux.AT_FDCWD, target, _read_times(thread, value_at), 0)
        finally:
            os.close(descriptor)
        thread.finish()


def _open_target(thread: StoppedThread, name: str) -> int:
    """Our own descriptor for the file that one of the _METADATA_CALLS names."""
    folder_at, path_at, _, flags_at = _METADATA_CALLS[name]
    folder = linux.AT_FDCWD if folder_at is None else thread.integer(folder_at)
    flags = 0 if flags_at is None else thread.integer(flags_at)
    if name == "lchown":
        flags = _AT_SYMLINK_NOFOLLOW

    path = None  # which means the descriptor itself
    if path_at is not None:
        is_futimens = name == "utimensat" and not thread.arguments[path_at]  # it passes a NULL path
        if not is_futimens:
            path = thread.path(path_at)
    if path == b"" and flags & linux.AT_EMPTY_PATH:
        path = None
    return thread.open(folder, path, follow=not flags & _AT_SYMLINK_NOFOLLOW)


def _read_times(thread: StoppedThread, index: int) -> bytes | None:
    if not thread.arguments[index]:
        return None  # NULL means now
    # Pad a short read, or the kernel would read past our copy.
    return thread.memory(index, _TWO_TIMESPECS).ljust(_TWO_TIMESPECS, b"\xff")


def _allow_on_own_process(thread: StoppedThread, name: str) -> None:
    """Signals, limits and priorities, for the command's own processes only."""
    pid = thread.integer(0)
    if name in _AIMS_AT_PROCESS:
        if thread.integer(0) != _AIMS_AT_PROCESS[name]:
            raise stopped_thread.refusal(errno.EPERM)
        pid = thread.integer(1)

    launcher = os.getpid()
    if name == "kill" and pid < -1:
        # This aims at a group. A group lies within one session and the command has its own,
        # so if one member is the command's, all are.
        ours = any(_group_of(process) == -pid for process in processes.descendants(launcher))
    else:
        ours = pid == 0 or processes.descends_from(launcher, pid)
    if not ours:
        raise stopped_thread.refusal(errno.ESRCH)
    thread.proceed()


def _group_of(pid: int) -> int:
    try:
        return os.getpgid(pid)
    except ProcessLookupError:
        return 0


def _open_terminal(thread: StoppedThread) -> None:
    """Open the other end of the command's pty. A rule for /dev/pts would open the user's terminals too."""
    index = thread.proc_field(f"fdinfo/{thread.integer(0)}", b"tty-index")
    if not index:
        raise stopped_thread.refusal(errno.ENOTTY)
    flags = thread.integer(2)
    allowed_flags = flags & (os.O_ACCMODE | os.O_NONBLOCK)
    descriptor = os.open(f"/dev/pts/{int(index)}", allowed_flags | os.O_NOCTTY)
    try:
        thread.give(descriptor, flags)
    finally:
        os.close(descriptor)
