"""Private folders, atomic writes, versions of stored data, locks and careful reads. Standard library only."""

import contextlib
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from devtools_mcp.errors import DevtoolsError

T = TypeVar("T")

# Opening a FIFO must not wait for a writer; Windows must not translate line ends.
READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def unwritable(path: Path, error: OSError) -> DevtoolsError:
    return DevtoolsError(
        "state_unwritable",
        f"Cannot write to {path}: {error.strerror}.",
        "Free some disk space or fix that folder's permissions, then try again.",
        retryable=True,
    )


def private_folder(path: Path) -> Path:
    """Make `path`, and each missing parent, readable by this user alone."""
    if not os.path.isdir(path):
        private_folder(path.parent)
        try:
            path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise unwritable(path, error) from error
    return path


def check_version(stored: object, supported: int, what: object) -> None:
    """Raise `newer_format` if a later release wrote `what`, and ValueError if `stored` is not a version."""
    if type(stored) is not int or stored < 1:
        raise ValueError("it has no valid version")
    if stored > supported:
        raise DevtoolsError(
            "newer_format",
            f"{what} is in the format of a newer devtools-mcp, which this one cannot read.",
            "A person can upgrade devtools-mcp, or go on with the release that wrote it.",
        )


def write_atomically(
    path: Path | str, data: bytes, mode: int | None = None, *, sync: bool = False, dir_fd: int | None = None
) -> None:
    """Replace `path` in one step, so that a reader sees the old content or the new. Raises OSError.

    Without `mode`, the umask decides the permissions. `sync` waits until the data is on the disk.
    With `dir_fd`, `path` is a name in that open folder.
    """
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.part")
    descriptor = os.open(partial, _CREATE_FLAGS, 0o666 if mode is None else 0o600, dir_fd=dir_fd)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            if sys.platform != "win32" and mode is not None and mode != 0o600:
                os.fchmod(descriptor, mode)
            if sync:
                file.flush()
                os.fsync(descriptor)
        _retry_on_windows(lambda: os.replace(partial, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd))
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(partial, dir_fd=dir_fd)
        raise


def write_json(path: Path, value: object) -> None:
    """Store `value` atomically, in a file that only this user can read."""
    try:
        write_atomically(path, json.dumps(value).encode(), 0o600)
    except OSError as error:
        raise unwritable(path.parent, error) from error


def read_json(path: Path) -> dict[str, Any] | None:
    """The object stored at `path`, or None if there is no file. Damage raises ValueError."""
    try:
        value = json.loads(_retry_on_windows(path.read_bytes))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _retry_on_windows(step: Callable[[], T]) -> T:
    """Windows refuses to replace a file while it is being read, and the other way round."""
    if sys.platform == "win32":
        for _ in range(100):
            with contextlib.suppress(PermissionError):
                return step()
            time.sleep(0.01)
    return step()


def read_small(path: Path | str, limit: int = 1 << 20) -> bytes | None:
    """A regular file's bytes; None if it is missing, unreadable, special or over `limit`."""
    try:
        descriptor = os.open(path, READ_FLAGS)
    except (OSError, ValueError):
        return None
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode) or found.st_size > limit:
            return None
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(limit)
    finally:
        os.close(descriptor)


def signature(path: Path | str) -> tuple[int, ...] | None:
    """Changes whenever the file does, even if its size and mtime are put back."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def remove_tree(path: Path | str) -> None:
    """Delete a folder that project code may have left with odd modes. Follows no link."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if not os.path.isdir(path) or os.path.islink(path):
        return
    with contextlib.suppress(OSError):
        os.chmod(path, 0o700)
    for folder, names, _ in os.walk(path):
        for name in names:
            inner = os.path.join(folder, name)
            if not os.path.islink(inner):
                with contextlib.suppress(OSError):
                    os.chmod(inner, 0o700)
    shutil.rmtree(path, ignore_errors=True)


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed or the process dies; None if taken."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _lock(descriptor, shared=False)
    except OSError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: Path) -> bool:
    """Whether `try_lock` holds it. Two checks at once do not disturb each other, except on Windows."""
    try:
        descriptor = os.open(path, READ_FLAGS)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        _lock(descriptor, shared=True)
    except OSError:
        return True
    finally:
        os.close(descriptor)
    return False


def _lock(descriptor: int, *, shared: bool) -> None:
    """Raises OSError if it is taken. Windows has no shared lock."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


@contextlib.contextmanager
def locked(path: Path, timeout: float = 10) -> Iterator[None]:
    """Hold a short lock against other processes."""
    deadline = time.monotonic() + timeout
    while (descriptor := try_lock(path)) is None:
        if time.monotonic() > deadline:
            raise DevtoolsError("busy", f"Another process holds {path}.", "Try again.", retryable=True)
        time.sleep(0.002)
    try:
        yield
    finally:
        os.close(descriptor)
