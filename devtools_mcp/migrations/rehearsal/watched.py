"""The connection that a migration is given in a rehearsal."""

from collections.abc import Callable, Sequence
from typing import Any

from devtools_mcp.databases.connection import Connection, Reply, SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.migrations.rehearsal.copy import Copy, NoRehearsal
from devtools_mcp.migrations.rehearsal.lineage.follow import Executed
from devtools_mcp.migrations.rehearsal.outside import reaches_outside


class WatchedConnection(Connection):
    """Keeps statements inside the copy and hidden values out of errors, and tells the inspector of each."""

    def __init__(self, copy: Copy, hiding: Hiding) -> None:
        self.url = copy.connection.url
        self.executed: list[Executed] = []
        self._copy = copy
        self._inner = copy.connection
        self._hiding = hiding

    def check(self, sql: str) -> None:
        if self._copy.shared and (what := reaches_outside(sql, self.url.engine, self._copy.neighbours)):
            raise NoRehearsal(
                f"A statement could reach outside the copy ({what}), so it is not run on the shared server "
                "of `rehearsal_url`.",
                "Install the database's server programs on this machine, for a private copy in the sandbox.",
            )

    def execute(self, sql: str, params: Sequence[Any] = (), *, fetch: bool = True) -> Reply:
        return self._watch(sql, lambda: self._inner.execute(sql, params, fetch=fetch))

    def copy_in(self, sql: str, data: str) -> Reply:
        return self._watch(sql, lambda: self._inner.copy_in(sql, data))

    def _watch(self, sql: str, run: Callable[[], Reply]) -> Reply:
        self.check(sql)
        try:
            reply = run()
        except SqlError as error:
            raise self._hiding.conceal_error(error, sql) from None
        self.executed.append(Executed(sql, reply.changed))
        self._copy.inspector.after_statement(sql, reply.changed)
        return reply

    @property
    def in_transaction(self) -> bool:
        return self._inner.in_transaction

    def begin(self) -> None:
        self._inner.begin()

    def set_timeouts(self, *, lock_seconds: float, statement_seconds: float) -> None:
        self._inner.set_timeouts(lock_seconds=lock_seconds, statement_seconds=statement_seconds)

    def cancel(self) -> None:
        self._inner.cancel()

    def try_lock(self, key: int | str) -> bool:
        return True  # nobody else has this copy, and MySQL's named locks span the server

    def unlock(self, key: int | str) -> None:
        pass

    def current_schema(self) -> str:
        return self._inner.current_schema()

    def column_names(self, table: str, schema: str = "") -> list[str]:
        return self._inner.column_names(table, schema)

    def quote(self, *names: str) -> str:
        return self._inner.quote(*names)

    def close(self) -> None:
        """The session lasts as long as the copy."""
        self.rollback()
