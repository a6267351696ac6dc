"""A thread that seccomp has stopped in a system call, as the broker sees and answers it."""

from __future__ import annotations

import _struct
import contextlib
import errno
import fcntl
import os
import sys

from devtools_mcp.launcher import linux

assert sys.platform == "linux"

AT_FDCWD = -100
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_CONTINUE, _AT_NUMBER, _AND_RETURN_IT = 1, 1, 2
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_PATH_MAX = 4096


def refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))


class StoppedThread:
    def __init__(self, listener: int) -> None:
        self._listener = listener
        notice = bytearray(80)
        fcntl.ioctl(listener, _RECEIVE, notice)
        self._id, self.thread, _, self.call, _, _, *self.arguments = _struct.unpack("<QIIiIQ6Q", notice)

    def integer(self, index: int) -> int:
        """An argument that the kernel reads as a C int."""
        low: int = self.arguments[index] & 0xFFFFFFFF
        return low - (1 << 32) if low >> 31 else low

    def memory(self, index: int, size: int) -> bytes:
        """Up to `size` bytes from where an argument points."""
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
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
        """Our own descriptor for what it names, which cannot be swapped later. No path: `folder` itself."""
        base = f"/proc/{self.thread}/".encode()
        start = base + (b"cwd" if folder == AT_FDCWD else b"fd/%d" % folder)
        if path is None:
            return os.open(start, os.O_PATH)
        if not path:
            raise refusal(errno.ENOENT)
        for own, ours in ((b"/proc/self/", base), (b"/dev/fd/", base + b"fd/")):
            path = ours + path[len(own) :] if path.startswith(own) else path
        return os.open(os.path.join(start, path), os.O_PATH | (0 if follow else os.O_NOFOLLOW))

    def field(self, file: str, name: bytes) -> bytes:
        """A line's value in one of its files under /proc; empty if there is none."""
        with open(f"/proc/{self.thread}/{file}", "rb") as lines:
            return next((line.split()[1] for line in lines if line.startswith(name + b":")), b"")

    def borrow(self, number: int) -> int | None:
        """A duplicate of its descriptor; None in Docker, which refuses that."""
        try:
            process = linux.call("syscall", _PIDFD_OPEN, int(self.field("status", b"Tgid")), 0)
            try:
                return linux.call("syscall", _PIDFD_GETFD, process, number, 0)
            finally:
                os.close(process)
        except OSError:
            return None

    def give(self, descriptor: int, flags: int, number: int | None = None) -> None:
        """Put our descriptor in place of its `number`, or else return a new one from its call."""
        how = _AND_RETURN_IT if number is None else _AT_NUMBER
        request = _struct.pack("<QIIII", self._id, how, descriptor, number or 0, flags & os.O_CLOEXEC)
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request))

    def finish(self, error: int = 0) -> None:
        self._send(-error, 0)

    def proceed(self) -> None:
        """Only for a call judged by its registers: memory can change before the kernel reads it."""
        self._send(0, _CONTINUE)

    def _send(self, error: int, flags: int) -> None:
        with contextlib.suppress(OSError):  # it was killed meanwhile
            fcntl.ioctl(self._listener, _SEND, bytearray(_struct.pack("<QqiI", self._id, 0, error, flags)))


def require_within(descriptor: int, folders: list[str], error: int) -> str:
    """A path for the descriptor, if it lies in one of `folders` or in no folder at all, as a pipe does."""
    path = f"/proc/self/fd/{descriptor}"
    place = os.readlink(path) + "/"
    if not place.startswith(("pipe:", "socket:", "/memfd:", *(folder + "/" for folder in folders))):
        raise refusal(error)
    return path
