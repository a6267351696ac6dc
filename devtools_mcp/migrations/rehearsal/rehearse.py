"""Makes a throwaway copy of a database and measures what is done to it."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.schema import Rule, Schema, Table
from devtools_mcp.databases.url import EngineName, resolve_url
from devtools_mcp.migrations.rehearsal import mysql, postgresql, sqlite
from devtools_mcp.migrations.rehearsal.changes import data_changes, schema_changes
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, Inspector, Original
from devtools_mcp.migrations.rehearsal.effects import Effects
from devtools_mcp.migrations.rehearsal.janitor import scratch_folders
from devtools_mcp.migrations.rehearsal.loss import Contents, Outcome, compare
from devtools_mcp.migrations.rehearsal.statements import may_destroy, reaches_unnamed_tables
from devtools_mcp.migrations.rehearsal.watched import WatchedConnection
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Database
from devtools_mcp.text import plural, shorten

__all__ = ["Rehearsal", "may_destroy", "rehearse"]

COPIERS: dict[EngineName, Callable[[CopyRequest], AbstractContextManager[Copy]]] = {
    "sqlite": sqlite.make_copy,
    "postgresql": postgresql.make_copy,
    "mysql": mysql.make_copy,
}


@contextlib.contextmanager
def rehearse(project: Project, database: Database, history: Collection[str] = ()) -> Iterator["Rehearsal"]:
    """A copy that holds the target's rows, made through the read credential and gone afterwards.

    `history` has the bare names of the history tables, which are always copied and never measured.
    Raises NoRehearsal if there can be no copy. The calling thread must outlive the block.
    """
    target = resolve_url(project, database.url)
    scratch = resolve_url(project, database.rehearsal_url) if database.rehearsal_url else None
    seconds = min(database.timeout_seconds, project.user.limits.timeout_seconds)
    with scratch_folders(project, scratch) as (folder, sockets):
        order = CopyRequest(
            project, target, scratch, folder, sockets, database.copy_limit_mb, frozenset(history), seconds
        )
        with COPIERS[target.engine](order) as copy:
            copy.connection.set_timeouts(
                lock_seconds=database.lock_timeout_seconds, statement_seconds=seconds
            )
            yield Rehearsal(order, copy, database.hide)


class Rehearsal:
    """Run the migration on `connection`, or in a sandbox that is given `reach`; then call `finish`."""

    def __init__(self, order: CopyRequest, copy: Copy, hide: list[str]) -> None:
        self.shared = copy.shared
        self.reach = copy.reach
        self._order, self._copy, self._hide = order, copy, hide
        self._dialect = order.target.engine
        self._unmeasured = dict(copy.gaps.tables)
        self._schema = self._read_schema()
        # Hidden values are looked for in every table, so with `hide` none can be skipped.
        self._original = None if hide else copy.original
        self._contents = {} if self._original else self._hash(copy.meter, self._schema.tables, "before")
        self._storage = copy.meter.storage()
        self._hiding = Hiding(hide, self._schema, self._dialect)
        self.connection = WatchedConnection(copy, self._hiding)
        self._started = time.monotonic()

    def check(self, sql: str) -> None:
        """On a shared server, raise NoRehearsal for SQL that reaches outside the copy."""
        self.connection.check(sql)

    def finish(self, executed: Iterable[str] = (), seconds: float | None = None) -> Effects:
        """What has been committed so far. `executed` and `seconds` tell of what project code ran."""
        seconds = time.monotonic() - self._started if seconds is None else seconds
        self.connection.rollback()
        executed = list(executed)
        for sql in executed:
            self._copy.meter.after_statement(sql, 0)
        locks = self._copy.meter.locks()
        schema, storage = self._read_schema(), self._copy.meter.storage()
        rewritten = [label for label, was in self._storage.items() if storage.get(label, was) != was]
        contents = self._hash_afterwards(schema, rewritten)
        measured = {label: each for label, each in self._contents.items() if label not in self._unmeasured}
        outcomes = compare(measured, contents)
        at_risk = self._at_risk([*self.connection.executed, *executed], schema)
        hiding, exposed = self._hiding_afterwards(schema, outcomes, contents)
        data = [f"May lose data in {self._list(at_risk)}: it is changed, and loss was not measured."] * bool(
            at_risk
        )
        data += ["Puts hidden values in a table or column that `hide` does not name."] * exposed
        for label in sorted(outcomes, key=lambda label: not outcomes[label].loss):
            data += data_changes(self._schema.tables[label], outcomes[label], self._hiding)
        changes = schema_changes(self._hiding.visible(), hiding.visible(), outcomes)
        if self._hide and len(changes) != len(schema_changes(self._schema, schema, outcomes)):
            changes.append("Changes something that is hidden.")
        return Effects(
            data_loss=bool(at_risk) or any(outcome.loss for outcome in outcomes.values()),
            measured=not self._unmeasured,
            seconds=round(seconds, 3),
            unhides=exposed,
            schema=changes,
            data=list(dict.fromkeys(data)),
            locks=self._locks(locks),
            rewritten=self._rewrites(rewritten),
            notes=self._notes(),
        )

    def _read_schema(self) -> Schema:
        schema = self._copy.meter.schema()
        schema.tables = {k: t for k, t in schema.tables.items() if t.name not in self._order.history}
        return schema

    def _hash_afterwards(self, schema: Schema, rewritten: list[str]) -> dict[str, Contents]:
        old, new = dict(self._schema.tables), dict(schema.tables)
        if self._original:
            for label in (old.keys() & new.keys()).difference(rewritten):
                if self._original.is_intact(old[label], new[label]):
                    del old[label], new[label]
            self._contents = self._hash(self._original, old, "before")
        return self._hash(self._copy.meter, new, "after")

    def _hash(
        self, source: Inspector | Original, tables: dict[str, Table], moment: str
    ) -> dict[str, Contents]:
        contents = {}
        for number, (label, table) in enumerate(tables.items()):
            if table.holds_rows and table.columns and (moment == "after" or label not in self._unmeasured):
                try:
                    hashes = source.hashes(table)
                except SqlError as error:
                    if error.failure != "sql_error":
                        raise
                    self._unmeasured.setdefault(label, "its values cannot be read")
                else:
                    contents[label] = Contents.store(table, hashes, self._order.folder / f"{moment}{number}")
        return contents

    def _at_risk(self, executed: list[str], after: Schema) -> list[str]:
        """The tables that were not measured and that a destructive statement could have reached."""
        if not self._unmeasured:
            return []
        tables = self._schema.tables
        statements = [Mentions(sql, self._dialect) for sql in executed if may_destroy(sql, self._dialect)]
        if any(map(reaches_unnamed_tables, statements)):
            return list(self._unmeasured)
        # In a copy without rows nothing cascades and no trigger fires, so follow those by the schema.
        named = {name for statement in statements for name in statement.all}
        writes = {name for each in statements if each.key(0) != "ALTER" for name in each.all}
        if any(
            rule.kind == "trigger" for t in tables.values() if t.name.casefold() in writes for rule in t.rules
        ):
            return list(self._unmeasured)
        reached = {label for label, table in tables.items() if table.name.casefold() in named}
        reached |= {tables[label].parent for label in reached}
        reached |= {
            label for label, t in tables.items() for rule in t.rules if _follows(rule, tables, writes)
        }
        if named:  # a table may have been renamed first
            reached |= {label for label in tables if label not in after.tables}
        return [
            label
            for label in self._unmeasured
            if label in reached or (label not in tables and label.rpartition(".")[2].casefold() in named)
        ]

    def _hiding_afterwards(
        self, schema: Schema, outcomes: dict[str, Outcome], contents: dict[str, Contents]
    ) -> tuple[Hiding, bool]:
        """What to keep out of the report, and whether `hide` will no longer cover all of it."""
        hiding = Hiding(self._hide, schema, self._dialect)
        heirs = []
        for label, outcome in outcomes.items():
            old, new = self._schema.tables[label], schema.tables.get(outcome.successor or "")
            if new is None or hiding.hides(new):
                continue
            if self._hiding.hides(old):
                heirs.append(f"{new.schema}.{new.name}")
            kept = {column.name for column in new.columns}
            for name in (column.name for column in old.columns if self._hiding.hides(old, column.name)):
                if (heir := outcome.moved.get(name, name)) in kept and not hiding.hides(new, heir):
                    heirs.append(f"{new.schema}.{new.name}.{heir}")
        if heirs:
            return Hiding([*self._hide, *heirs], schema, self._dialect), True
        return hiding, bool(self._hide) and self._copied_out(hiding, contents)

    def _copied_out(self, hiding: Hiding, contents: dict[str, Contents]) -> bool:
        """Whether most of a hidden column's values are now in a visible one that did not have them."""
        arrived = []
        for label, new in contents.items():
            old = self._contents[label].load() if label in self._contents else {}
            for name, values in new.load().items():
                if not hiding.hides(new.table, name) and values != old.get(name):
                    arrived.append(set(values).difference(old.get(name, ()), [0]))
        for each in self._contents.values() if any(arrived) else ():
            for name, values in each.load().items():
                if self._hiding.hides(each.table, name) and name not in each.table.key:
                    secret = set(values) - {0}
                    if any(len(secret & fresh) * 2 > len(secret) > 0 for fresh in arrived):
                        return True
        return False

    def _locks(self, locks: dict[str, str]) -> list[str]:
        by_lock: dict[str, list[str]] = {}
        for label, lock in locks.items():
            if not label or label in self._schema.tables:
                by_lock.setdefault(lock, []).append(label)
        return [f"Locks {self._list(labels) or 'the database'}: {lock}." for lock, labels in by_lock.items()]

    def _rewrites(self, labels: list[str]) -> list[str]:
        return [
            f"Rewrites {self._list([label])}"
            + (f" ({plural(rows, 'row')})." if (rows := self._rows_to_tell(label)) else ".")
            for label in labels
            if label in self._schema.tables
        ]

    def _rows_to_tell(self, label: str) -> int:
        return (
            self._contents[label].rows if label in self._contents and label not in self._hiding.tables else 0
        )

    def _notes(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for label, reason in self._unmeasured.items():
            by_reason.setdefault(reason, []).append(label)
        gaps = [
            f"Loss was not measured in {self._list(labels)}, nor whether the rows allow the change: {reason}."
            for reason, labels in by_reason.items()
        ]
        return gaps + [self._hiding.conceal(note) for note in self._copy.gaps.notes]

    def _list(self, labels: list[str]) -> str:
        secret = self._hiding.tables | ({*labels} - {*self._schema.tables, ""} if self._hide else set())
        names = ["a hidden table" if label in secret else label for label in labels]
        return shorten(", ".join(dict.fromkeys(names)), 400)


def _follows(rule: Rule, tables: dict[str, Table], written: set[str]) -> bool:
    parent = tables.get(rule.references)
    acts = "CASCADE" in rule.definition or " SET " in rule.definition
    return acts and parent is not None and parent.name.casefold() in written
