"""A SQLite session that can touch its own file and no other."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_FORBIDDEN_PRAGMAS = ("temp_store_directory", "data_store_directory", "hard_heap_limit", "soft_heap_limit")
_STEPS_BETWEEN_CHECKS = 10_000  # of the deadline, in instructions of SQLite's virtual machine


class Session:
    def __init__(self, path: str, mode: str, original: str = "") -> None:
        """`mode` is a SQLite URI's: ro, rwc or memory. `original` is attached read-only, by that name."""
        self.raw = sqlite3.connect(
            f"{Path(path).as_uri()}?mode={mode}", uri=True, isolation_level=None, check_same_thread=False
        )
        if original:
            self.raw.execute("ATTACH ? AS original", [f"{Path(original).as_uri()}?mode=ro&immutable=1"])
        self.raw.text_factory = lambda data: data.decode("utf-8", "replace")
        self.raw.set_authorizer(_stay_in_file)
        self.raw.set_progress_handler(self.overdue, _STEPS_BETWEEN_CHECKS)
        self.statement_seconds = float("inf")
        self.deadline = float("inf")

    def overdue(self) -> bool:
        return time.monotonic() > self.deadline

    def start(self, sql: str, params: Sequence[Any]) -> sqlite3.Cursor:
        self.deadline = time.monotonic() + self.statement_seconds
        return self.raw.execute(sql, params)

    def run(self, sql: str, params: Sequence[Any], fetch: bool) -> tuple[list[tuple[Any, ...]], int]:
        """The statement's rows, and how many it changed."""
        cursor = self.start(sql, params)
        rows = [row for row in cursor if fetch]  # it runs only as far as it is read, so read it either way
        return rows, max(cursor.rowcount, 0)

    def describe(self, error: Exception) -> tuple[str, str, str]:
        """The kind of a failure, its message and SQLite's name for it."""
        message = str(error)
        name = getattr(error, "sqlite_errorname", "")
        if message == "interrupted" and self.overdue():
            return "statement_timeout", f"The statement ran for over {self.statement_seconds:g} s.", name
        if message == "interrupted":
            return "cancelled", "The statement was cancelled.", name
        if name.startswith("SQLITE_BUSY"):
            return "lock_timeout", message, name
        if name == "SQLITE_AUTH":
            message += ": SQL may not reach another file (ATTACH, VACUUM INTO) or change the process"
        return "sql_error", message, name


def _stay_in_file(action: int, first: str | None, *_: str | None) -> int:
    # A plain VACUUM attaches a temporary database, whose name is empty.
    if action == sqlite3.SQLITE_ATTACH and first != "":
        return sqlite3.SQLITE_DENY
    if action == sqlite3.SQLITE_PRAGMA and (first or "").lower() in _FORBIDDEN_PRAGMAS:
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK
