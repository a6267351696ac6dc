"""Runs a schema's statements on a copy, going on past those that fail."""

from collections.abc import Callable

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.engine import read_schema
from devtools_mcp.databases.schema import Schema
from devtools_mcp.migrations.rehearsal.copy import Omissions
from devtools_mcp.migrations.rehearsal.outside import reaches_outside
from devtools_mcp.text import plural, shorten

Repair = Callable[[str, SqlError], str | None]  # gives another statement to try, if it knows one


class Restorer:
    def __init__(self, copy: Connection, omissions: Omissions, neighbours: frozenset[str] | None) -> None:
        """`neighbours` names the server's other databases. It is None on a private server, which has none."""
        self._copy = copy
        self._omissions = omissions
        self._neighbours = neighbours
        self._failed: dict[str, str] = {}  # statement -> its error
        self._refused: list[str] = []

    def run(self, statements: list[str], repair: Repair = lambda sql, error: None) -> None:
        """Earlier failures are tried again, for as long as that gets further."""
        pending = [sql for sql in statements if self._stays_inside(sql)] + list(self._failed)
        while pending:
            self._failed = {}
            for sql in pending:
                if problem := self._try(sql, repair):
                    self._failed[sql] = problem
            if len(self._failed) == len(pending):
                return
            pending = list(self._failed)

    def report(self, target: Schema) -> None:
        problems = list(dict.fromkeys([*self._failed.values(), *self._refused]))
        if problems:
            self._note_missing_tables(target)
            count = plural(len(self._failed) + len(self._refused), "statement")
            self._omissions.notes.append(
                f"The copy lacks {count} of the schema: {shorten('; '.join(problems), 500)}."
            )

    def _note_missing_tables(self, target: Schema) -> None:
        made = {table.name for table in read_schema(self._copy).tables.values()}
        missing = {table.name for table in target.tables.values()} - made
        self._omissions.missing_objects |= {name.casefold() for name in missing}

    def _stays_inside(self, sql: str) -> bool:
        if self._neighbours is None:
            return True
        if what := reaches_outside(sql, self._copy.url.engine, self._neighbours):
            self._refused.append(f"{what} could reach outside it")
        return not what

    def _try(self, sql: str, repair: Repair) -> str:
        """The error's message, or nothing."""
        try:
            self._copy.execute(sql, fetch=False)
        except SqlError as error:
            if error.failure != "sql_error":
                raise
            other = repair(sql, error)
            return self._try(other, lambda sql, error: None) if other else error.message
        return ""
