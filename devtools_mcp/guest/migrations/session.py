"""The guest's side of a talk about migrations: orders come as files, and events go back as lines.

migrations/python/messages.py describes them.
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
from .files import LoadedFiles, NotPreviewed
from .login import Login, is_installed

_MAX_STATEMENT = 20_000
_MAX_DISTINCT_WRITES = 2000  # in one migration
_ONLY_LOOKS = re.compile(
    r"(?is)\s*(?:SELECT\b(?:.*\bFROM\b|\s+(?:@@|(?:pg_catalog\.)?(?:version|quote|database|current_\w+)\b))"
    r"|SHOW\b|DESCRIBE\b|PRAGMA\b|BEGIN\s*(?:IMMEDIATE)?$|(?:RELEASE |ROLLBACK TO )?SAVEPOINT\b)"
)
_WRITES_ROWS = re.compile(r"(?i)\s*(?:INSERT|UPDATE|DELETE|REPLACE|SELECT|WITH)\b")


class Refusal(BaseException):
    """Not an Exception, so that neither the project nor its tool takes it for one of their own."""

    def __init__(self, code: str, message: str, next: str = "") -> None:
        super().__init__(message)
        self.fields = {"code": code, "message": message, "next": next}


class Session:
    def __init__(self) -> None:
        self.request = request = events.request()
        self.login = Login(**request["login"])
        self.describer = Describer(request["root"])
        self.files = LoadedFiles(self.describer.relative, request["previewed"], request["complete"])
        self.step = ""  # the migration that is running
        self.muted = False  # while the tool keeps its history, or only looks
        self.failed: tuple[str, BaseException | None] = ("", None)  # the last statement that did
        self._events = events.Events()
        self._orders = 0
        self._path = ""
        self._writes: dict[str, int] = {}
        self._checked: set[str] = set()
        self._loose = False

    def main(self, package: str, start: Callable[[], None]) -> None:
        """`start` loads the project and calls `serve`."""
        sys.path.insert(0, os.getcwd())
        bytecode.drop_stale(self.request["root"])
        self.login.install(self.request["variables"])
        self.files.watch()
        with self._reporting():
            if not is_installed(package):
                raise Refusal("missing", package)
            start()

    def serve(self, tool: object) -> None:
        """Each order names a method of `tool`, which returns the answer's fields."""
        while True:
            order = self._next_order()
            with self._reporting():
                answer = getattr(tool, order.pop("do"))(**order)
                self._emit("answer", files=self.files.digests, **answer)

    def shown(self, path: str) -> str:
        """From the root, or from the folder of installed packages."""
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
        if not self.request["probe"]:
            return
        try:
            cursor = connection.cursor()
            cursor.execute(self.request["probe"])
            found = str(cursor.fetchall()[0][-1])
            cursor.close()
        except Exception:  # another engine's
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
            odd = ", ".join(sorted(found ^ expected)[:5])
            raise Refusal(
                "history_mismatch",
                f"The project's code and devtools-mcp disagree on {what}: {odd}.",
                "Try again. If the project sets a search path of its own, add `?schema=NAME` to the "
                "database's URLs.",
            )

    @contextlib.contextmanager
    def running(self, name: str, path: str, *, atomic: bool, settled: bool) -> Iterator[None]:
        """`settled`: the migrations before this one have committed."""
        self._tell("starting", name=name, settled=settled)
        self.step, self._path, self._writes, self._loose = name, path, {}, False
        if not atomic:
            self.loosen()
        yield
        self.step = ""
        counts = {cut(sql, _MAX_STATEMENT): count for sql, count in self._writes.items() if count > 1}
        self._emit("finished", counts=counts)

    def loosen(self) -> None:
        """What the running migration does from here on commits without its history row."""
        if self.step and not self._loose:
            self._loose = True
            self._tell("loose")

    def executing(self, sql: str, times: int = 1) -> None:
        """Bound values are never reported: they may come from rows."""
        if self.request["ask_first"] and sql not in self._checked:
            self._emit("check", sql=sql, waits=True)
            self._next_order()
            self._checked.add(sql)
        if self.muted or _ONLY_LOOKS.match(sql) or (not self.step and self.request["table"] in sql):
            return
        if _WRITES_ROWS.match(sql):
            if len(self._writes) >= _MAX_DISTINCT_WRITES and sql not in self._writes:
                sql = " ".join(sql.split()[:3]) + " /* and more like it */"
            self._writes[sql] = self._writes.get(sql, 0) + times
            if self._writes[sql] > times:
                return
        self._emit("statement", sql=cut(sql.strip().rstrip(";"), _MAX_STATEMENT), line=self._line())

    @contextlib.contextmanager
    def muting(self) -> Iterator[None]:
        before, self.muted = self.muted, True
        try:
            yield
        finally:
            self.muted = before

    def _line(self) -> int:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != self._path:
            frame = frame.f_back
        return frame.f_lineno if frame else 1

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._emit("refusal", **refusal.fields)
        except NotPreviewed as file:
            self._emit("refusal", code="plan_stale", message=f"`{file}` is not as the preview loaded it")
        except (Exception, SystemExit) as error:
            found = self.describer.describe(error)
            fields = {key: found[key] for key in ("message", "file", "line", "detail")}
            if driver_error := _driver_error(error):
                sql, cause = self.failed
                sql = cut(sql, _MAX_STATEMENT) if _driver_error(cause) is driver_error else ""
                fields.update(
                    message=summary(driver_error), state=_state(driver_error), sql=sql, by_database=True
                )
            self._emit("error", kind=found["type"], **fields)

    def _tell(self, event: str, **fields: object) -> None:
        """In an apply, wait until it is in the journal."""
        self._emit(event, waits=self.request["journaled"], **fields)
        if self.request["journaled"]:
            self._next_order()

    def _emit(self, event: str, **fields: object) -> None:
        sys.stdout.flush()
        self._events.emit(event, **fields)

    def _next_order(self) -> dict[str, Any]:
        self._orders += 1
        path = os.path.join(events.EXCHANGE, f"order-{self._orders}.json")
        while True:
            with contextlib.suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
                order: dict[str, Any] = json.load(file)
                return order
            time.sleep(0.002)


def _driver_error(error: BaseException | None) -> BaseException | None:
    """The innermost of the database errors that wrap one another."""
    found = None
    for _ in range(10):
        if error is None:
            break
        if any(
            kind.__name__ in ("DatabaseError", "DBAPIError", "PostgresError") for kind in type(error).mro()
        ):
            found = error
        error = error.__cause__
    return found


def _state(error: BaseException) -> str:
    number = error.args[0] if error.args and isinstance(error.args[0], int) else ""
    names = ("pgcode", "sqlstate", "sqlite_errorname")
    return str(number or next(filter(None, (getattr(error, name, "") for name in names)), ""))
