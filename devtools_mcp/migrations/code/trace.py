"""Follows project code through a plan's migrations: what each one executed, and where it stopped."""

import re
from collections.abc import Callable
from dataclasses import replace

from devtools_mcp.databases.hiding import MARK
from devtools_mcp.databases.splitter import Statement, split, tokens
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.code.guest import CodeFailed
from devtools_mcp.migrations.code.messages import Event
from devtools_mcp.migrations.model import Failure, Step, Watcher
from devtools_mcp.migrations.target import Target

_MAY_STAY = "it was running outside a transaction, so some of its statements may have committed."
_NOTHING_STAYS = "Nothing of it stays in the database."
_TIMEOUTS = {
    **dict.fromkeys(("55P03", "1205"), "lock_timeout"),
    **dict.fromkeys(("57014", "1969", "3024"), "statement_timeout"),
}
_SCHEMA_CHANGE = re.compile(r"(?i)\s*(?:CREATE|ALTER|DROP|COMMENT|RENAME|SET)\b")


class Trace:
    def __init__(
        self, target: Target, paths: dict[str, str], watcher: Watcher, note_committed: Callable[[], None]
    ):
        """`note_committed` tells the watcher what has committed."""
        self.steps: dict[str, Step] = {}  # in the order in which they started
        self.current: Step | None = None
        self.executed: list[str] = []  # as it was sent
        self._target = target
        self._paths = paths
        self._watcher = watcher
        self._note_committed = note_committed
        self._early: list[Statement] = []  # by env.py or a signal, before the first migration

    def on_event(self, event: Event) -> None:
        if event.event == "starting" and event.name in self._paths:
            if event.settled:
                self._note_committed()
            self.current = Step(event.name, self._paths[event.name], self._early, atomic=True)
            self.steps[event.name] = self.current
            self._early = []
            self._watcher.starting(event.name)
        elif event.event == "statement":
            statements = self.current.statements if self.current else self._early
            for sql in self._each_statement(event.sql):
                self.executed.append(sql)
                statements.append(Statement(_without_values(self._target, sql), event.line))
        elif event.event == "loose" and self.current:
            self.current.atomic = False
            self._watcher.at_risk(self.current.name, _MAY_STAY)
        elif event.event == "finished" and self.current:
            self._add_counts(self.current.statements, event.counts)

    def _each_statement(self, sql: str) -> list[str]:
        """Code can send several at once."""
        parts = split(sql, self._target.engine.name) if ";" in sql else []
        return [part.sql for part in parts] if len(parts) > 1 else [sql]

    def _add_counts(self, statements: list[Statement], counts: dict[str, int]) -> None:
        """A repeated write is shown once, with how often it ran."""
        counts = {_without_values(self._target, sql.strip()): count for sql, count in counts.items()}
        for index, statement in enumerate(statements):
            if count := counts.get(statement.sql):
                statements[index] = replace(statement, sql=f"{statement.sql} /* {count:,} times */")

    def failure(self, error: DevtoolsError, ran: list[str], *, known: bool) -> Failure:
        """`ran` has committed. `known`: the history could still be read to tell that."""
        step = self.current or Step(next(iter(self._paths)), "", [], atomic=True)
        failure = Failure(step.name, error.code, error.message, path=step.path, left=_NOTHING_STAYS)
        if isinstance(error, CodeFailed):
            event = error.event
            failure.code = _TIMEOUTS.get(event.state, error.code)
            failure.message = event.message
            failure.detail = error.advice
            failure.state = event.state
            failure.statement = _without_values(self._target, event.sql)
            tells_more = event.line and not event.file.endswith(("manage.py", "env.py"))
            if event.file and (tells_more or not step.path):
                failure.path, failure.line = event.file, event.line
        if not known:
            failure.left = "The connection was lost: list_migrations says what has committed."
            failure.partial = not step.atomic
        elif step.name in ran:
            failure.left = "It committed. What failed came after it."
        elif not step.atomic:
            failure.left, failure.partial = _MAY_STAY.capitalize(), True
        elif len(self.steps) > len(ran) + 1:
            failure.left = f"{_NOTHING_STAYS} Those before it in the same transaction were rolled back too."
        return failure


def _without_values(target: Target, sql: str) -> str:
    """Code can paste a row's values into its SQL, so with `hide` no literal of a write is shown."""
    if not target.settings.hide or _SCHEMA_CHANGE.match(sql):
        return sql
    for token in reversed(tokens(sql, target.engine.name)):
        if token.kind in ("string", "number"):
            sql = f"{sql[: token.start]}'{MARK}'{sql[token.end :]}"
    return sql
