"""Runs one SQL migration with its history row: the same code on a copy and on the target."""

import contextlib
import functools
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.splitter import Statement
from devtools_mcp.migrations.model import Failure, StepFailed, Watcher
from devtools_mcp.migrations.sql.script import Block, Script
from devtools_mcp.migrations.sql.shape import head
from devtools_mcp.migrations.target import Target
from devtools_mcp.text import plural

if TYPE_CHECKING:
    from devtools_mcp.migrations.sql.format import File

# If one of these fails it leaves nothing behind, unlike
# a concurrent index build, a procedure or a DROP of several.
_ALL_OR_NOTHING = re.compile(
    r"(?!.*\bCONCURRENTLY\b)(CREATE|ALTER|RENAME|INSERT|UPDATE|DELETE|SELECT)\b", re.I
)


class Ledger:
    """Writes one format's history. Each method is called inside a transaction."""

    def start(self, file: "File") -> None:
        """Before a migration that is not atomic: mark it as unfinished, if the format can."""

    def retract(self, file: "File") -> None:
        """Undo `start`, as the migration failed and left nothing."""

    def record(self, file: "File", script: Script, milliseconds: int, *, started: bool) -> None:
        raise NotImplementedError


class SimpleLedger(Ledger):
    """One write for each migration, and no mark for an unfinished one. The journal has that."""

    def __init__(self, write: Callable[["File"], None]) -> None:
        self._write = write

    def record(self, file: "File", script: Script, milliseconds: int, *, started: bool) -> None:
        self._write(file)


class Executor:
    def __init__(self, connection: Connection, watcher: Watcher, target: Target, foreign_keys: bool) -> None:
        """`foreign_keys`: whether the format's own tool has them enforced, where that is a choice."""
        self.connection = connection
        self.engine = target.engine
        self.watcher = watcher
        self.target = target
        self._foreign_keys = self.engine.foreign_key_guard(connection, foreign_keys)
        self._schema = connection.current_schema()
        # How far the current file has got.
        self._committed: list[Statement] = []
        self._running: Statement | None = None
        self._committing = False

    def run(self, file: "File", script: Script, ledger: Ledger) -> None:
        self._committed = []
        self._running = None
        self._committing = False
        block = script.blocks[0]
        marked_as_started = False
        try:
            self.watcher.starting(file.name)
            began = time.monotonic()
            self.engine.reset_session(self.connection, self._schema)
            self.target.set_migration_timeouts(self.connection)
            self._foreign_keys.prepare(script.statements)
            if script.atomic:
                self.engine.begin(self.connection, block.begin)
                self._execute(block)
            else:
                with self.connection.transaction():
                    ledger.start(file)
                marked_as_started = True
                for block in script.blocks:
                    self._run_apart(file, script, block)
                self.watcher.at_risk(file.name, _what_stays(script, self._committed, []))
                block = Block([], "BEGIN")  # for the history row
                self.engine.begin(self.connection, block.begin)
            self._foreign_keys.check()
            milliseconds = round((time.monotonic() - began) * 1000)
            ledger.record(file, script, milliseconds, started=marked_as_started)
            self._commit()
        except SqlError as error:
            failure = self._failure(file, script, block, error)
            with contextlib.suppress(SqlError):
                self.connection.rollback()
                if marked_as_started and not failure.partial:
                    with self.connection.transaction():
                        ledger.retract(file)
            raise StepFailed(failure) from None
        self.watcher.finished(file.name)

    def _run_apart(self, file: "File", script: Script, block: Block) -> None:
        """Run a block that commits without the history row."""
        if block.begin:
            self.engine.begin(self.connection, block.begin)
            self._execute(block)
            if block.rolls_back:
                self.connection.rollback()
                return
        self.watcher.at_risk(file.name, _what_stays(script, self._committed, block.statements))
        if not block.begin:
            self._execute(block)
        self._commit()
        self._committed += block.statements
        if block.begin:
            self.watcher.at_risk(file.name, _what_stays(script, self._committed, []))

    def _execute(self, block: Block) -> None:
        for statement in block.statements:
            self.watcher.execute(statement, functools.partial(self._send, statement))
            self._running = None

    def _send(self, statement: Statement) -> object:
        self._running = statement
        if statement.data is not None:
            return self.connection.copy_in(statement.sql, statement.data)
        return self.connection.execute(statement.sql, fetch=False)

    def _commit(self) -> None:
        self._committing = True
        self.connection.commit()
        self._committing = False

    def _failure(self, file: "File", script: Script, block: Block, error: SqlError) -> Failure:
        in_doubt = self._in_doubt(block, error)
        failure = Failure(file.name, error.code, error.message, error.detail, file.path, state=error.state)
        if self._running:
            failure.line = self._running.line + error.line_in(self._running.sql) - 1
            failure.statement = self._running.sql
        if script.atomic and in_doubt:
            failure.left = "The connection was lost while it committed: list_migrations says whether it did."
        else:
            failure.left = _what_stays(script, self._committed, in_doubt)
        failure.partial = not script.atomic and bool(self._committed or in_doubt)
        return failure

    def _in_doubt(self, block: Block, error: SqlError) -> list[Statement]:
        """The statements that may or may not have taken effect."""
        connection_lost = error.failure == "connection_lost"
        if connection_lost and self._committing:
            return block.statements
        if self._running is None or block.begin:
            return []
        if connection_lost:
            return [self._running]
        if self.engine.statements_are_atomic or _ALL_OR_NOTHING.match(head(self._running, self.engine.name)):
            return []
        return [self._running]


def _what_stays(script: Script, committed: list[Statement], in_doubt: list[Statement]) -> str:
    if not committed and not in_doubt:
        return "Nothing of it stays in the database."
    text = f"{len(committed)} of its {plural(script.size, 'statement')} committed"
    if committed:
        text += f" (the last at line {committed[-1].line})"
    if len(in_doubt) == 1:
        text += f"; the one at line {in_doubt[0].line} was started and may have taken effect"
    elif in_doubt:
        text += f"; the transaction from line {in_doubt[0].line} may have committed"
    return text + "."
