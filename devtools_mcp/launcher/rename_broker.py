"""Lets a command rename the project's folders on an overlay, where the kernel answers EXDEV.

An overlay renames only folders that lie wholly in its upper layer. So before such a call goes on, the
folder is moved there. This decides nothing, and has no right that the command lacks.
"""

from __future__ import annotations

import errno
import os
import stat
import sys

from devtools_mcp.launcher import linux, stopped_thread

assert sys.platform == "linux"


def serve(listener: int, root: str, calls: dict[int, str]) -> None:
    linux.drop_privileges()  # each thread has its own
    stopped_thread.serve(listener, lambda thread: _answer(thread, root, calls))


def _answer(thread: stopped_thread.StoppedThread, root: str, calls: dict[int, str]) -> None:
    try:
        folder = _folder_to_rename(thread, calls[thread.call])
        if folder.startswith(root + "/"):
            _lift(folder)
    except (OSError, RecursionError):
        pass  # the kernel then gives the command its own answer
    thread.proceed()


def _folder_to_rename(thread: stopped_thread.StoppedThread, call: str) -> str:
    """Empty if it is no folder."""
    start, path_at = (linux.AT_FDCWD, 0) if call == "rename" else (thread.integer(0), 1)
    descriptor = thread.open(start, thread.path(path_at).rstrip(b"/"), follow=False)
    try:
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        return os.readlink(f"/proc/self/fd/{descriptor}") if is_folder else ""
    finally:
        os.close(descriptor)


def _lift(folder: str) -> None:
    aside = f"{os.path.dirname(folder)}/.{os.urandom(6).hex()}"
    try:
        _move(folder, aside)
    finally:
        if os.path.lexists(aside):  # after a failure too, so that nothing goes missing
            _move(aside, folder)


def _move(source: str, target: str) -> None:
    try:
        os.rename(source, target)
        return
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.ENOTEMPTY):
            raise
    status = os.lstat(source)
    os.makedirs(target, 0o700, exist_ok=True)
    for name in os.listdir(source):
        _move(f"{source}/{name}", f"{target}/{name}")
    os.chmod(target, stat.S_IMODE(status.st_mode))
    os.rmdir(source)
