"""The audit log: one JSON line a call, shared by every server on the root."""

import contextlib
import errno
import json
import logging
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import check_version, locked, private_folder, unwritable

AUDIT_VERSION = 1
ROTATE_BYTES = 5 << 20
OLD_FILES = 4
HELD_LINES = 1000

log = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, state: Path) -> None:
        self.path = state / "audit.jsonl"
        self._held: deque[bytes] = deque()  # until the disk takes them

    def check(self) -> None:
        """Raise if the log cannot be written, so that no call runs unlogged.

        A full disk is noticed only after a line has failed.
        """
        self._write_held()
        if not os.access(self.path, os.W_OK):
            os.close(self._open())

    def append(self, entry: dict[str, Any]) -> None:
        was_failing = bool(self._held)
        if len(self._held) < HELD_LINES:  # keep the oldest: later calls were refused by `check`
            self._held.append(json.dumps({"version": AUDIT_VERSION, **entry}).encode() + b"\n")
        try:
            self._write_held()
        except DevtoolsError as error:  # the call has happened, and its result must get out
            if not was_failing:
                log.warning("The audit log was not written: %s", error)

    def entries(self) -> Iterator[dict[str, Any]]:
        """Oldest first."""
        for path in reversed(self.files()):
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                for line in file:
                    if entry := _entry(line, path):
                        yield entry

    def files(self) -> list[Path]:
        """Newest first."""
        older = [self.path.with_name(f"audit.{age}.jsonl") for age in range(1, OLD_FILES + 1)]
        return [self.path, *older]

    def _write_held(self) -> None:
        while self._held:
            descriptor = self._open()
            try:
                size = os.lseek(descriptor, 0, os.SEEK_END)
                line = self._held[0]
                if _ends_inside_a_line(descriptor, size):
                    line = b"\n" + line
                # One write to a file opened for appending: lines from several servers never mix.
                written = os.write(descriptor, line)
                if written < len(line) - 1:  # a missing line feed is added before the next line
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            except OSError as error:
                raise unwritable(self.path.parent, error) from None
            finally:
                os.close(descriptor)
            self._held.popleft()
            if size + len(line) > ROTATE_BYTES:
                with contextlib.suppress(OSError, DevtoolsError):  # the next line tries again
                    self._rotate()

    def _open(self) -> int:
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        try:
            try:
                return os.open(self.path, flags, 0o600)
            except FileNotFoundError:
                private_folder(self.path.parent)
                return os.open(self.path, flags, 0o600)
        except OSError as error:
            raise unwritable(self.path.parent, error) from None

    def _rotate(self) -> None:
        with locked(self.path.with_suffix(".lock"), timeout=1), contextlib.suppress(FileNotFoundError):
            if self.path.stat().st_size <= ROTATE_BYTES:  # another server has just done it
                return
            files = self.files()
            for age in reversed(range(OLD_FILES)):
                with contextlib.suppress(FileNotFoundError):
                    files[age].replace(files[age + 1])


def _ends_inside_a_line(descriptor: int, size: int) -> bool:
    if size == 0:
        return False
    os.lseek(descriptor, size - 1, os.SEEK_SET)
    return os.read(descriptor, 1) != b"\n"


def _entry(line: bytes, path: Path) -> dict[str, Any] | None:
    """None for a damaged line, such as one that a full disk cut short."""
    try:
        entry: dict[str, Any] = json.loads(line)
        check_version(entry["version"], AUDIT_VERSION, path)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return entry if isinstance(entry.get("arguments", {}), dict) else None
