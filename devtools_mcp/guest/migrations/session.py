"""The guest's side of a migration job: the worker's messages come as files, and events go back as lines.

migrations/code/messages.py describes them.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from .. import events
from ..failures import Describer, cut, summary
from ..python import bytecode
from .database_errors import driver_error, state_of
from .files import LoadedFiles, NotPreviewed
from .login import Login, is_installed

_MAX_STATEMENT = 20_000
_MAX_DISTINCT_WRITES = 2000  # in one migration
_MAX_NAMED = 5
_POLL_SECONDS = 0.002
_CHANGES_NOTHING = re.compile(
    r"(?is)\s*(?:SELECT\b(?:.*\bFROM\b|\s+(?:@@|(?:pg_catalog\.)?(?:version|quote|database|current_\w+)\b))"
    r"|SHOW\b|DESCRIBE\b|PRAGMA\b|BEGIN\s*(?:IMMEDIATE)?$|(?:RELEASE |ROLLBACK TO )?SAVEPOINT\b)"
)
_SECOND_STATEMENT = re.compile(r";\s*\S")
_WRITES_ROWS = re.compile(r"(?i)\s*(?:INSERT|UPDATE|DELETE|REPLACE|SELECT|WITH)\b")


class Refusal(BaseException):
    """Not an Exception, so that neither the project nor its tool takes it for one of their own."""

    def __init__(self, code: str, message: str, next: str = "") -> None:
        super().__init__(message)
        self.fields = {"code": code, "message": message, "next": next}


class MigrationSession:
    def __init__(self) -> None:
        request = events.request()
        self.request = request
        self.login = Login(**request["login"])
        self.describer = Describer(request["root"])
        self.files = LoadedFiles(self.describer.relative, request["previewed"], request["complete"])
        self._events = events.Events()
        self._messages_read = 0
        self._muted = False
        self._allowed: set[str] = set()  # statements that the worker has checked
        self.bookkeeping: list[str] = []  # a `table.column` for each value that the tool itself overwrote
        self.failed_after_skipping = False  # see alembic_startup.py
        # The last statement that failed.
        self._failed_sql = ""
        self._failed_with: BaseException | None = None
        # The migration that is running.
        self._migration = ""
        self._path = ""
        self._is_atomic = True
        self._writes: dict[str, int] = {}  # how often each statement that writes rows has run
        self._reported: set[str] = set()  # those of them that were reported since the last schema change
        # For a statement that no code of the migration's file has called: the line that it stems from.
        self.line = 0
        self.deferred_lines: dict[str, int] = {}

    def main(self, package: str, start: Callable[[], None]) -> None:
        """`start` loads the project and calls `serve`."""
        sys.path.insert(0, os.getcwd())
        bytecode.drop_stale(self.request["root"])
        # A fresh clone may lack the SQLite file's folder, in which the app opens other files as it loads.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.join(self.request["root"], self.request["database_folder"]))
        self.login.install(self.request["variables"])
        self.files.watch()
        with self._reporting_errors():
            if not is_installed(package):
                raise Refusal("missing", package)
            start()

    def serve(self, driver: object) -> None:
        """Each message names a method of `driver` and gives its arguments. It returns the answer's fields."""
        while True:
            arguments = self._next_message()
            with self._reporting_errors():
                method = getattr(driver, arguments.pop("do"))
                answer = method(**arguments)
                self._emit("answer", files=self.files.digests, **answer)

    @property
    def is_in_migration(self) -> bool:
        return bool(self._migration)

    def display_path(self, path: str) -> str:
        """The path from the root, or from the folder of installed packages."""
        path = os.path.abspath(path)
        return self.describer.relative(path) or path.rpartition(f"site-packages{os.sep}")[2]

    def connected(self, connection: Any) -> None:
        """Verify a new connection of the driver's, and set its timeouts."""
        self.verify(connection)
        cursor = connection.cursor()
        for sql in self.request["setup"]:
            cursor.execute(sql)
        if self.request["session_id"]:
            cursor.execute(self.request["session_id"])
            self._emit("connected", number=cursor.fetchall()[0][0])
        cursor.close()
        connection.commit()

    def verify(self, connection: Any) -> None:
        """Refuse a connection that leads to any other database than the configured one."""
        if not self.request["probe"]:
            return
        try:
            cursor = connection.cursor()
            cursor.execute(self.request["probe"])
            found = str(cursor.fetchall()[0][-1])
            cursor.close()
        except Exception:  # it leads to another engine, which does not know this query
            found = ""
        if self.login.engine == "sqlite":
            is_same = os.path.isfile(found) and os.path.samefile(found, self.login.database)
        else:
            is_same = found == self.request["identity"]
        if not is_same:
            raise Refusal(
                "wrong_database",
                "The project's code connected by itself to another database than the configured one.",
                "Let it connect through SQLAlchemy's create_engine, or Django's DATABASES.",
            )

    def expect(self, what: str, found: set[str], expected: set[str]) -> None:
        if found != expected:
            disputed = ", ".join(sorted(found ^ expected)[:_MAX_NAMED])
            raise Refusal(
                "history_mismatch",
                f"The project's code and devtools-mcp disagree on {what}: {disputed}.",
                "If the project migrates as it loads, move that to where the app starts serving. If it "
                "sets a search path of its own, add `?schema=NAME` to the database's URLs. Then try again.",
            )

    @contextlib.contextmanager
    def running(self, name: str, path: str, *, atomic: bool, settled: bool) -> Iterator[None]:
        """Around one migration. `settled` says that the migrations before it have committed."""
        self._emit_for_journal("starting", name=name, settled=settled)
        self._migration = name
        self._path = path
        self._is_atomic = True
        self._writes = {}
        self._reported = set()
        self.line = 0
        self.deferred_lines = {}
        if not atomic:
            self.mark_not_atomic()
        yield
        self._migration = ""
        repeated = {cut(sql, _MAX_STATEMENT): count for sql, count in self._writes.items() if count > 1}
        self._emit("finished", counts=repeated)

    def mark_not_atomic(self) -> None:
        """What the running migration does from here on commits without its history row."""
        if self._migration and self._is_atomic:
            self._is_atomic = False
            self._emit_for_journal("loose")

    def executing(self, sql: str, times: int = 1) -> None:
        """Report a statement before it runs. Bound values are never reported: they may come from rows."""
        if self.request["ask_first"] and sql not in self._allowed:
            self._emit("check", sql=sql, waits=True)
            self._next_message()
            self._allowed.add(sql)

        is_about_history = not self._migration and self.request["table"] in sql
        only_reads = _CHANGES_NOTHING.match(sql) and not _SECOND_STATEMENT.search(sql)
        if self._muted or is_about_history or only_reads:
            return
        self.line = self.deferred_lines.get(sql, self.line)
        if _WRITES_ROWS.match(sql):
            if len(self._writes) >= _MAX_DISTINCT_WRITES and sql not in self._writes:
                first_words = " ".join(sql.split()[:3])
                sql = f"{first_words} /* and more like it */"
            if not self._is_news(sql, times):
                return
        else:
            self._reported.clear()
        shown = cut(sql.strip().rstrip(";"), _MAX_STATEMENT)
        self._emit("statement", sql=shown, line=self._line_in_migration())

    def _is_news(self, write: str, times: int) -> bool:
        """A data migration may run one write for each row, so a repeat is only counted.

        After a schema change it is reported again: two rebuilds of a table copy its rows with the same text.
        """
        if write in self._reported:
            self._writes[write] += times
            return False
        self._reported.add(write)
        self._writes.setdefault(write, times)
        return True

    def statement_failed(self, sql: str, error: BaseException) -> None:
        self._failed_sql = sql
        self._failed_with = error

    @contextlib.contextmanager
    def muting(self) -> Iterator[None]:
        """In this block no statement is reported: the tool is writing its history, or only reading."""
        was_muted = self._muted
        self._muted = True
        try:
            yield
        finally:
            self._muted = was_muted

    def _line_in_migration(self) -> int:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != self._path:
            frame = frame.f_back
        return frame.f_lineno if frame else self.line or 1

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._emit("refusal", **refusal.fields)
        except NotPreviewed as file:
            self._emit("refusal", code="plan_stale", message=f"`{file}` is not as the preview loaded it")
        except (Exception, SystemExit) as error:
            self._emit_error(error)

    def _emit_error(self, error: BaseException) -> None:
        failure = self.describer.describe(error)
        fields = {key: failure[key] for key in ("message", "file", "line", "detail")}
        if self._migration and self.line and os.path.basename(fields["file"] or "") in ("", "manage.py"):
            fields["file"] = self.display_path(self._path)
            fields["line"] = self.line
        if from_database := driver_error(error):
            # The project may have caught the last statement's error, and failed on something else.
            is_last_statement = driver_error(self._failed_with) is from_database
            fields["message"] = summary(from_database)
            fields["state"] = state_of(from_database)
            fields["sql"] = cut(self._failed_sql, _MAX_STATEMENT) if is_last_statement else ""
            fields["by_database"] = True
        self._emit("error", kind=failure["type"], after_skipping=self.failed_after_skipping, **fields)

    def _emit_for_journal(self, event: str, **fields: object) -> None:
        """In an apply, this waits until the worker has written the event to its journal."""
        self._emit(event, waits=self.request["journaled"], **fields)
        if self.request["journaled"]:
            self._next_message()

    def _emit(self, event: str, **fields: object) -> None:
        sys.stdout.flush()
        self._events.emit(event, **fields)

    def _next_message(self) -> dict[str, Any]:
        self._messages_read += 1
        path = os.path.join(events.EXCHANGE, f"message-{self._messages_read}.json")
        while True:  # until the file is there, and whole
            with contextlib.suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
                message: dict[str, Any] = json.load(file)
                return message
            time.sleep(_POLL_SECONDS)
