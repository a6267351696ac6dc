"""Answers the system calls that Landlock cannot judge: modes, owners and times, other processes, terminals.

Where an argument lies in memory, the broker checks its own copy and makes the call itself.
"""

from __future__ import annotations

import errno
import os
import select
import sys

from devtools_mcp.launcher import connect_broker, linux, processes, stopped_thread

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = 0x100, 0x1000

# call -> which arguments hold its folder or file descriptor, its path, its new value and its flags
_METADATA: dict[str, tuple[int | None, int | None, int, int | None]] = {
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
_ONE_PROCESS = {"setpriority": 0, "ioprio_set": 1}  # their first argument, when the second is a pid


class Broker:
    def __init__(self, listener: int, plan: dict[str, Any]) -> None:
        self._listener = listener
        self._plan = plan
        self._connections = connect_broker.ConnectBroker(plan)

    def serve(self) -> None:
        watch = select.poll()
        watch.register(self._listener, select.POLLIN)
        try:
            while watch.poll()[0][1] != select.POLLHUP:
                self.answer_next()
        finally:
            os.close(self._listener)  # so that such calls fail, and never hang

    def answer_next(self) -> None:
        try:
            thread = stopped_thread.StoppedThread(self._listener)
        except OSError:
            return  # it was interrupted or killed
        name = self._plan["calls"][thread.call]
        try:
            if name in _METADATA:
                self._change_metadata(thread, name)
            elif name == "socket":
                self._connections.make_socket(thread)
            elif name == "connect":
                self._connections.connect(thread)
            elif name == "ioctl":
                _open_terminal(thread)
            else:
                _reach_process(thread, name)
        except (OSError, ValueError) as error:
            thread.finish(getattr(error, "errno", None) or errno.EINVAL)

    def _change_metadata(self, thread: stopped_thread.StoppedThread, name: str) -> None:
        folder_at, path_at, value_at, flags_at = _METADATA[name]
        flags = _AT_SYMLINK_NOFOLLOW * (name == "lchown") if flags_at is None else thread.integer(flags_at)
        has_path = path_at is not None and (thread.arguments[path_at] or name != "utimensat")
        path = thread.path(path_at) if path_at is not None and has_path else None
        folder = stopped_thread.AT_FDCWD if folder_at is None else thread.integer(folder_at)
        follow = not flags & _AT_SYMLINK_NOFOLLOW
        descriptor = thread.open(folder, (path or None) if flags & _AT_EMPTY_PATH else path, follow)
        try:
            target = stopped_thread.require_within(descriptor, self._plan["own"], errno.EACCES)
            if "chmod" in name:
                os.chmod(target, thread.integer(value_at) & 0o7777)
            elif "chown" in name:
                linux.call("chown", target, thread.integer(value_at), thread.integer(value_at + 1))
            else:
                times = thread.memory(value_at, 32).ljust(32, b"\xff") if thread.arguments[value_at] else None
                linux.call("utimensat", stopped_thread.AT_FDCWD, target, times, 0)
        finally:
            os.close(descriptor)
        thread.finish()


def _reach_process(thread: stopped_thread.StoppedThread, name: str) -> None:
    """Signals, limits and priorities, for the command's own processes only."""
    if name in _ONE_PROCESS and thread.integer(0) != _ONE_PROCESS[name]:
        raise stopped_thread.refusal(errno.EPERM)
    pid, keeper = thread.integer(1 if name in _ONE_PROCESS else 0), os.getpid()
    if pid < -1 and name == "kill":  # a group lies within one session, and the command has its own
        ours = any(_group_of(each) == -pid for each in processes.descendants(keeper))
    else:
        ours = pid == 0 or processes.descends_from(keeper, pid)
    if not ours:
        raise stopped_thread.refusal(errno.ESRCH)
    thread.proceed()


def _group_of(pid: int) -> int:
    try:
        return os.getpgid(pid)
    except ProcessLookupError:
        return 0


def _open_terminal(thread: stopped_thread.StoppedThread) -> None:
    """The other end of a pty that it made. A rule for /dev/pts would open the user's own terminals too."""
    if not (index := thread.field(f"fdinfo/{thread.integer(0)}", b"tty-index")):
        raise stopped_thread.refusal(errno.ENOTTY)
    flags = thread.integer(2)
    descriptor = os.open(f"/dev/pts/{int(index)}", flags & (os.O_ACCMODE | os.O_NONBLOCK) | os.O_NOCTTY)
    try:
        thread.give(descriptor, flags)
    finally:
        os.close(descriptor)
