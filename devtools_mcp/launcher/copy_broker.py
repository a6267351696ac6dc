"""In a copy of the project, the files of a large folder are links to the real ones, which are read-only.

Before a call that writes or runs such a file goes on, the link is replaced with a copy of the file.
This decides nothing, and has no right that the command lacks.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import stat
import sys

from devtools_mcp.launcher import linux, stopped_thread

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# For each call, the indexes of its arguments: the folder (None for the working one) and the path.
CALLS: dict[str, tuple[int | None, int]] = {
    **dict.fromkeys(("open", "creat", "truncate", "execve", "chmod", "chown"), (None, 0)),
    **dict.fromkeys(("openat", "openat2", "execveat", "fchmodat", "fchmodat2", "fchownat"), (0, 1)),
    "utimensat": (0, 1),
}
_MOST_LINKS = 40
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC


class CopyBroker:
    def __init__(self, sources: list[str], confine: Callable[[], None]) -> None:
        """The links lead into the folders `sources`. `confine` gives a thread the command's rights."""
        self._sources = tuple(source + "/" for source in sources)
        self._confine = confine

    def copy_in(self, thread: stopped_thread.StoppedThread, call: str) -> None:
        """After any failure the kernel gives the command its own answer."""
        with contextlib.suppress(OSError):
            flags = _open_flags(thread, call)
            if flags & _WRITING and not flags & os.O_EXCL and (found := self._link_named(thread, call)):
                done = _thread.allocate_lock()
                done.acquire()
                _thread.start_new_thread(self._replace, (*found, bool(flags & os.O_TRUNC), done.release))
                done.acquire()

    def serve(self, listener: int, calls: dict[int, str]) -> None:
        """For a sandbox that has no other broker."""

        def answer(thread: stopped_thread.StoppedThread) -> None:
            self.copy_in(thread, calls[thread.call])
            thread.proceed()

        stopped_thread.serve(listener, answer)

    def _link_named(self, thread: stopped_thread.StoppedThread, call: str) -> tuple[str, str] | None:
        """One of our links and its text, if the call's path leads to one."""
        folder_at, path_at = CALLS[call]
        folder = linux.AT_FDCWD if folder_at is None else thread.integer(folder_at)
        descriptor = thread.open(folder, thread.path(path_at), follow=False)
        try:
            path = os.readlink(f"/proc/self/fd/{descriptor}")
        finally:
            os.close(descriptor)
        for _ in range(_MOST_LINKS):
            text = os.readlink(path)  # raises for anything but a link
            if text.startswith(self._sources):
                return path, text
            path = os.path.join(os.path.dirname(path), text)
        return None

    def _replace(self, link: str, source: str, is_emptied: bool, finish: Callable[[], None]) -> None:
        partial = f"{os.path.dirname(link)}/.{os.urandom(6).hex()}"
        try:
            self._confine()
            try:
                _copy(source, partial, is_emptied)
                os.rename(partial, link)
            except OSError:
                os.unlink(partial)
        except OSError:
            pass
        finally:
            finish()


def _open_flags(thread: stopped_thread.StoppedThread, call: str) -> int:
    """A call that is no kind of `open` counts as one that writes."""
    if call in ("open", "openat"):
        return thread.integer(1 if call == "open" else 2)
    if call == "openat2":
        return int.from_bytes(thread.memory(2, 4), "little")  # `struct open_how` starts with them
    return os.O_TRUNC if call == "creat" else os.O_RDWR


def _copy(source: str, target: str, is_emptied: bool) -> None:
    with open(os.open(source, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", buffering=0) as original:
        status = os.fstat(original.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError("not a regular file")
        needs_content = not (is_emptied and status.st_mode & stat.S_IWUSR)  # else the call could still fail
        with open(target, "xb", buffering=0) as copy:
            while needs_content and os.sendfile(copy.fileno(), original.fileno(), None, 1 << 24):
                pass
            os.fchmod(copy.fileno(), status.st_mode & 0o777)
            os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
