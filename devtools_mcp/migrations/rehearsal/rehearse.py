"""Makes a throwaway copy of a database and measures what is done to it."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.private_servers.janitor import private_home
from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.databases.url import EngineName, resolve_url
from devtools_mcp.migrations.rehearsal import mysql, postgresql, shared_server, sqlite
from devtools_mcp.migrations.rehearsal.changes import data_changes, schema_changes
from devtools_mcp.migrations.rehearsal.contents import Contents
from devtools_mcp.migrations.rehearsal.copy import Copy, CopyRequest, Inspector, Original
from devtools_mcp.migrations.rehearsal.counters import counter_changes
from devtools_mcp.migrations.rehearsal.destructive import changes_large_objects, tables_at_risk
from devtools_mcp.migrations.rehearsal.effects import Effects
from devtools_mcp.migrations.rehearsal.exposure import copied_into_sight, moved_into_sight
from devtools_mcp.migrations.rehearsal.lineage.follow import Descent, Executed, Lineage
from devtools_mcp.migrations.rehearsal.loss import Snapshot, compare, empty_and_dropped
from devtools_mcp.migrations.rehearsal.matching import Outcome
from devtools_mcp.migrations.rehearsal.shortfall import Shortfall, find_shortfall
from devtools_mcp.migrations.rehearsal.watched import WatchedConnection
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Database
from devtools_mcp.text import plural, shorten

COPIERS: dict[EngineName, Callable[[CopyRequest], AbstractContextManager[Copy]]] = {
    "sqlite": sqlite.make_copy,
    "postgresql": postgresql.make_copy,
    "mysql": mysql.make_copy,
}


@contextlib.contextmanager
def rehearse(
    project: Project, database: Database, history: Collection[str] = (), extensions: Collection[str] = ()
) -> Iterator["Rehearsal"]:
    """A copy that holds the target's rows, made through the read credential and gone afterwards.

    `history` has the bare names of the history tables, which are always copied and never measured.
    `extensions` are those that the copy's server must have.
    Raises NoRehearsal if there can be no copy. The calling thread must outlive the block.
    """
    target = resolve_url(project, database.url)
    scratch = resolve_url(project, database.rehearsal_url) if database.rehearsal_url else None
    seconds = min(database.timeout_seconds, project.user.limits.timeout_seconds)
    drop_copies = (shared_server.sweep, asdict(scratch)) if scratch else None
    with private_home(project, drop_copies) as home:
        limit_mb = database.copy_limit_mb
        request = CopyRequest(
            home, target, scratch, limit_mb, frozenset(history), seconds, frozenset(extensions)
        )
        with COPIERS[target.engine](request) as copy:
            copy.connection.set_timeouts(
                lock_seconds=database.lock_timeout_seconds, statement_seconds=seconds
            )
            yield Rehearsal(request, copy, database.hide)


@dataclass(frozen=True)
class ProjectRun:
    """What project code did to the copy, through sessions of its own."""

    executed: list[str] = field(default_factory=list)
    seconds: float | None = None
    # How many values its tool overwrote in records of its own, by `table.column`. That is no loss.
    bookkeeping: dict[str, int] = field(default_factory=dict)


class Rehearsal:
    """Run the migration on `connection`, or in a sandbox that is given `endpoint`. Then call `finish`."""

    def __init__(self, request: CopyRequest, copy: Copy, hide: list[str]) -> None:
        self.shared = copy.shared
        self.endpoint = copy.endpoint
        self._request = request
        self._copy = copy
        self._inspector = copy.inspector
        self._hide = hide
        self._dialect = request.target.engine
        self._unmeasured = dict(copy.omissions.tables)  # label -> why
        self._schema = self._read_schema()
        # Hidden values are looked for in every table, so with `hide` none can be skipped.
        self._original = None if hide else copy.original
        self._contents: dict[str, Contents] = {}
        if self._original is None:
            self._contents = self._hash_before(self._inspector, self._schema.tables)
        self._storage = self._inspector.storage()
        self._counters = self._inspector.counters(self._schema)
        self._naming = self._inspector.naming()
        self._lineage = Lineage(self._schema, self._naming, self._dialect, self._inspector.object_ids())
        self._hiding = Hiding(hide, self._schema, self._dialect)
        self.connection = WatchedConnection(copy, self._hiding)
        self._started = time.monotonic()

    def check(self, sql: str) -> None:
        """On a shared server, raise NoRehearsal for SQL that reaches outside the copy."""
        self.connection.check(sql)

    def shortfall_behind(self, message: str) -> Shortfall | None:
        """If a statement failed with this message only because the copy lacks something of the target's."""
        return find_shortfall(message, self._copy.omissions, self._hiding)

    def hidden_names(self) -> dict[str, list[str]]:
        """Each table's hidden columns in the copy as it is now, or `*` for all of it. Case-folded."""
        if not self._hide:
            return {}
        hiding = Hiding(self._hide, self._read_schema(), self._dialect)
        hidden: dict[str, list[str]] = {}
        for label, table in hiding.schema.tables.items():
            names = ["*"] if label in hiding.tables else sorted(hiding.columns.get(label, ()))
            if names:
                hidden.setdefault(table.name.casefold(), []).extend(names)
        return hidden

    def visible_schema(self) -> Schema:
        """Of the copy as it is now, without what is hidden."""
        return Hiding(self._hide, self._read_schema(), self._dialect).visible()

    def finish(self, project: ProjectRun | None = None) -> Effects:
        """Measures what has been committed so far."""
        project = project or ProjectRun()
        seconds = time.monotonic() - self._started if project.seconds is None else project.seconds
        self.connection.rollback()
        for sql in project.executed:
            self._inspector.after_statement(sql, 0)
        locks = self._inspector.locks()
        schema = self._read_schema()
        storage = self._inspector.storage()
        rewritten = [label for label, was in self._storage.items() if storage.get(label, was) != was]

        executed = [*self.connection.executed, *map(Executed, project.executed)]
        descents = self._lineage.follow(executed, schema, self._inspector.object_ids())
        after = Snapshot(schema, self._hash_changed_tables(schema, rewritten, descents))
        measured = {label: each for label, each in self._contents.items() if label not in self._unmeasured}
        before = Snapshot(self._schema, measured)
        outcomes = compare(before, after, descents)
        self._excuse(outcomes, project.bookkeeping)
        texts = [each.sql for each in executed]
        at_risk = tables_at_risk(self._unmeasured, texts, self._schema, schema, self._dialect)
        at_risk = list(dict.fromkeys(at_risk + self._note_drops_outside_the_copy()))
        if changes_large_objects(texts, self._dialect):
            at_risk.append("pg_largeobject")
            self._unmeasured["pg_largeobject"] = "large objects are not copied"
        hiding, exposed = self._hiding_afterwards(schema, outcomes, after.contents)
        counters = self._inspector.counters(schema)
        return Effects(
            data_loss=bool(at_risk) or any(outcome.loss for outcome in outcomes.values()),
            measured=not self._unmeasured,
            seconds=round(seconds, 3),
            unhides=exposed,
            schema=self._schema_lines(hiding, outcomes),
            data=self._data_lines(outcomes, at_risk, exposed),
            counters=counter_changes(self._counters, counters, outcomes, hiding, self._unmeasured),
            locks=self._lock_lines(locks),
            rewritten=self._rewrite_lines(rewritten),
            notes=self._notes(),
            empty_and_dropped=empty_and_dropped(before, outcomes, descents),
        )

    def _read_schema(self) -> Schema:
        schema = self._inspector.schema()
        history = self._request.history
        schema.tables = {label: table for label, table in schema.tables.items() if table.name not in history}
        return schema

    def _hash_changed_tables(
        self, schema: Schema, rewritten: list[str], descents: dict[str, Descent]
    ) -> dict[str, Contents]:
        """With an untouched original at hand, the earlier values too are hashed only now."""
        old, new = dict(self._schema.tables), dict(schema.tables)
        if self._original:
            for label in (old.keys() & new.keys()).difference(rewritten):
                is_untouched = descents[label].is_untouched(old[label])
                if is_untouched and self._original.is_intact(old[label], new[label]):
                    del old[label], new[label]
            self._contents = self._hash_before(self._original, old)
        return self._hash(self._inspector, new, "after")

    def _hash_before(self, source: Inspector | Original, tables: dict[str, Table]) -> dict[str, Contents]:
        copied = {label: table for label, table in tables.items() if label not in self._unmeasured}
        return self._hash(source, copied, "before")

    def _hash(self, source: Inspector | Original, tables: dict[str, Table], when: str) -> dict[str, Contents]:
        contents = {}
        for number, (label, table) in enumerate(tables.items()):
            if not table.holds_rows or not table.columns:
                continue
            try:
                hashes = source.hashes(table)
            except SqlError as error:
                if error.failure != "sql_error":
                    raise
                self._unmeasured.setdefault(label, "its values cannot be read")
            else:
                contents[label] = Contents.store(table, hashes, self._request.home.folder / f"{when}{number}")
        return contents

    def _excuse(self, outcomes: dict[str, Outcome], bookkeeping: dict[str, int]) -> None:
        for label, outcome in outcomes.items():
            table = self._schema.tables[label].name
            for column, count in list(outcome.changed.items()):
                if count <= bookkeeping.get(f"{table}.{column}", 0):
                    del outcome.changed[column]

    def _note_drops_outside_the_copy(self) -> list[str]:
        """`DROP ... IF EXISTS` does nothing to what the copy lacks, but drops it on the target."""
        own_database = self._naming.table(self._naming.search_path[0]) if self._naming.search_path else ""
        labels = []
        for schema, table in self._lineage.unknown_drops:
            if table == "*" or (self._naming.schemas_are_databases and schema != own_database):
                labels.append(f"{schema}.{table}")
                self._unmeasured[labels[-1]] = "it is outside the database that was copied"
            elif self._copy.omissions.unseen_tables:
                labels.append(table)
                self._unmeasured[table] = "the read credential may not see every table"
        return labels

    def _hiding_afterwards(
        self, schema: Schema, outcomes: dict[str, Outcome], contents: Mapping[str, Contents]
    ) -> tuple[Hiding, bool]:
        """What to keep out of the report, and whether `hide` will no longer cover all of it."""
        hiding = Hiding(self._hide, schema, self._dialect)
        if not self._hide:
            return hiding, False
        if patterns := moved_into_sight(self._hiding, hiding, outcomes):
            return Hiding([*self._hide, *patterns], schema, self._dialect), True
        return hiding, copied_into_sight(self._hiding, hiding, self._contents, contents)

    def _schema_lines(self, after: Hiding, outcomes: dict[str, Outcome]) -> list[str]:
        lines = schema_changes(self._hiding.visible(), after.visible(), outcomes)
        if self._hide and len(lines) != len(schema_changes(self._schema, after.schema, outcomes)):
            lines.append("Changes something that is hidden.")
        return lines

    def _data_lines(self, outcomes: dict[str, Outcome], at_risk: list[str], exposed: bool) -> list[str]:
        lines = []
        if at_risk:
            lines.append(f"May lose data in {self._list(at_risk)}: it is changed, and loss was not measured.")
        if exposed:
            lines.append("Puts hidden values in a table or column that `hide` does not name.")
        losses_first = sorted(outcomes, key=lambda label: not outcomes[label].loss)
        for label in losses_first:
            lines += data_changes(self._schema.tables[label], outcomes[label], self._hiding)
        return list(dict.fromkeys(lines))

    def _lock_lines(self, locks: dict[str, str]) -> list[str]:
        by_lock: dict[str, list[str]] = {}
        for label, lock in locks.items():
            if not label or label in self._schema.tables:
                by_lock.setdefault(lock, []).append(label)
        return [f"Locks {self._list(labels) or 'the database'}: {lock}." for lock, labels in by_lock.items()]

    def _rewrite_lines(self, labels: list[str]) -> list[str]:
        lines = []
        for label in labels:
            if label not in self._schema.tables:
                continue
            contents = self._contents.get(label)
            size = ""
            if contents and contents.rows and label not in self._hiding.tables:
                size = f" ({plural(contents.rows, 'row')})"
            lines.append(f"Rewrites {self._list([label])}{size}.")
        return lines

    def _notes(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for label, reason in self._unmeasured.items():
            by_reason.setdefault(reason, []).append(label)
        notes = [
            f"Loss was not measured in {self._list(labels)}, nor whether the rows allow the change: {reason}."
            for reason, labels in by_reason.items()
        ]
        return notes + [self._hiding.conceal(note) for note in self._copy.omissions.notes]

    def _list(self, labels: list[str]) -> str:
        names = ["a hidden table" if self._may_be_hidden(label) else label for label in labels]
        return shorten(", ".join(dict.fromkeys(names)), 400)

    def _may_be_hidden(self, label: str) -> bool:
        """Of a table that the copy lacks, there is no telling."""
        is_unknown = bool(label) and label not in self._schema.tables
        return label in self._hiding.tables or (is_unknown and bool(self._hide))
