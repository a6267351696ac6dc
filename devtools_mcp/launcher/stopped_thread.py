"""A thread that seccomp has stopped in a system call, as the broker sees and answers it."""

from __future__ import annotations

import _struct
import contextlib
import errno
import fcntl
import os
import select
import sys

from devtools_mcp.launcher import linux

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The ioctls of seccomp_unotify(2), each with the layout of its structure and with its flags.
_RECEIVE = 0xC0502100
_NOTICE = _struct.Struct("<QIIiIQ6Q")  # id, thread, flags, call, architecture, instruction, six arguments

_SEND = 0xC0182101
_RESPONSE = _struct.Struct("<QqiI")  # id, return value, error, flags
_CONTINUE = 1

_ADD_DESCRIPTOR = 0x40182103
_NEW_DESCRIPTOR = _struct.Struct("<QIIII")  # id, flags, our descriptor, its number there, its flags there
_AT_NUMBER = 1
_AND_RETURN_IT = 2

# The numbers of system calls.
_PIDFD_OPEN = 434
_PIDFD_GETFD = 438

_PATH_MAX = 4096
_IN_NO_FOLDER = ("pipe:", "socket:", "/memfd:")  # how /proc shows such descriptors


def refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))


class StoppedThread:
    def __init__(self, listener: int) -> None:
        self._listener = listener
        notice = bytearray(_NOTICE.size)
        fcntl.ioctl(listener, _RECEIVE, notice)
        self._id, self.tid, _, self.call, _, _, *self.arguments = _NOTICE.unpack(notice)

    def integer(self, index: int) -> int:
        """An argument that the kernel reads as a C int."""
        low_bytes = self.arguments[index].to_bytes(8, "little")[:4]
        return int.from_bytes(low_bytes, "little", signed=True)

    def memory(self, index: int, size: int) -> bytes:
        """Up to `size` bytes from where an argument points."""
        descriptor = os.open(f"/proc/{self.tid}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, self.arguments[index])
        except (OSError, OverflowError):
            raise refusal(errno.EFAULT) from None
        finally:
            os.close(descriptor)

    def path(self, index: int) -> bytes:
        path, ended, _ = self.memory(index, _PATH_MAX).partition(b"\0")
        if not ended:
            raise refusal(errno.ENAMETOOLONG)
        return path

    def open(self, folder: int, path: bytes | None, follow: bool = True) -> int:
        """Open a path as the thread sees it, from its descriptor `folder`. With no path, open that itself.

        The descriptor is ours, so the thread cannot swap the file between our check and our call.
        """
        its_proc = b"/proc/%d/" % self.tid
        link = b"cwd" if folder == linux.AT_FDCWD else b"fd/%d" % folder
        start = its_proc + link
        if path is None:
            return os.open(start, os.O_PATH)
        if not path:
            raise refusal(errno.ENOENT)

        # Opened here, these would mean our own process.
        if path.startswith(b"/proc/self/"):
            path = its_proc + path.removeprefix(b"/proc/self/")
        elif path.startswith(b"/dev/fd/"):
            path = its_proc + path.removeprefix(b"/dev/")
        flags = os.O_PATH if follow else os.O_PATH | os.O_NOFOLLOW
        return os.open(os.path.join(start, path), flags)

    def proc_field(self, file: str, name: bytes) -> bytes:
        """A line's value in one of its files under /proc; empty if there is none."""
        with open(f"/proc/{self.tid}/{file}", "rb") as lines:
            for line in lines:
                if line.startswith(name + b":"):
                    return line.split()[1]
        return b""

    def borrow(self, number: int) -> int | None:
        """A duplicate of its descriptor; None in Docker, which refuses that."""
        try:
            pid = int(self.proc_field("status", b"Tgid"))
            process = linux.call("syscall", _PIDFD_OPEN, pid, 0)
            try:
                return linux.call("syscall", _PIDFD_GETFD, process, number, 0)
            finally:
                os.close(process)
        except OSError:
            return None

    def give(self, descriptor: int, flags: int, number: int | None = None) -> None:
        """Put our descriptor in place of its `number`, or else return a new one from its call."""
        how = _AND_RETURN_IT if number is None else _AT_NUMBER
        request = _NEW_DESCRIPTOR.pack(self._id, how, descriptor, number or 0, flags & os.O_CLOEXEC)
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request))

    def finish(self, error: int = 0) -> None:
        """End its call with this errno, or with success. The kernel does not run the call."""
        self._send(-error, 0)

    def proceed(self) -> None:
        """Let the kernel run the call. Safe only if no pointer was judged: memory can change meanwhile."""
        self._send(0, _CONTINUE)

    def _send(self, error: int, flags: int) -> None:
        response = _RESPONSE.pack(self._id, 0, error, flags)
        with contextlib.suppress(OSError):  # it was killed meanwhile
            fcntl.ioctl(self._listener, _SEND, bytearray(response))


def serve(listener: int, answer: Callable[[StoppedThread], None]) -> None:
    """Answer each stopped call, until the command's last process has ended."""
    watch = select.poll()
    watch.register(listener, select.POLLIN)
    try:
        while watch.poll()[0][1] != select.POLLHUP:
            answer_next(listener, answer)
    finally:
        os.close(listener)  # so that such calls fail, and never hang


def answer_next(listener: int, answer: Callable[[StoppedThread], None]) -> None:
    try:
        thread = StoppedThread(listener)
    except OSError:
        return  # it was interrupted or killed
    answer(thread)


def require_within(descriptor: int, folders: list[str], error: int) -> str:
    """A path for the descriptor, if it lies in one of `folders` or in no folder at all, as a pipe does."""
    path = f"/proc/self/fd/{descriptor}"
    target = os.readlink(path) + "/"
    is_within = any(target.startswith(folder + "/") for folder in folders)
    if not is_within and not target.startswith(_IN_NO_FOLDER):
        raise refusal(error)
    return path
