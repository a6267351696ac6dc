"""Sequences and auto-increment counters that a migration sets back, or leaves behind its rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.migrations.rehearsal.matching import Outcome


@dataclass(frozen=True)
class IdCounter:
    """A sequence that several columns use is listed once for each."""

    sequence: str  # its name, if it has one
    table: str  # the label of the table that it numbers, if any
    column: str
    next_id: int
    last_in_use: int | None = None  # the column's largest value, or its smallest if the counter descends
    descends: bool = False

    def is_before(self, first: int, second: int) -> bool:
        return first > second if self.descends else first < second

    @property
    def lags(self) -> bool:
        return self.last_in_use is not None and not self.is_before(self.last_in_use, self.next_id)


def counter_changes(
    before: list[IdCounter],
    after: list[IdCounter],
    outcomes: Mapping[str, Outcome],
    hiding: Hiding,
    unmeasured: Collection[str],
) -> list[str]:
    """A warning for each such counter.

    `outcomes` says what became of each table, `hiding` which columns are hidden afterwards, and
    `unmeasured` which tables the copy does not hold whole.
    """
    lines = []
    for counter in after:
        earlier = _earlier(counter, before, outcomes)
        table = hiding.schema.tables.get(counter.table)
        is_hidden = table is not None and hiding.hides(table, counter.column)
        if earlier and counter.is_before(counter.next_id, earlier.next_id):
            has_all_rows = earlier.table not in unmeasured
            lines.append(_goes_back(counter, earlier, is_hidden, has_all_rows))
        if counter.lags and not (earlier and earlier.lags):
            lines.append(_lags(counter, is_hidden))
    return list(dict.fromkeys(lines))


def _earlier(
    counter: IdCounter, before: list[IdCounter], outcomes: Mapping[str, Outcome]
) -> IdCounter | None:
    """The same counter before the migration: found by following its column, or else by its name."""
    for old in before:
        outcome = outcomes.get(old.table)
        if outcome is None or outcome.successor != counter.table:
            continue
        if outcome.columns.get(old.column) == counter.column:
            return old
    for old in before:
        if counter.sequence and old.sequence == counter.sequence:
            return old
        if counter.table and (old.table, old.column) == (counter.table, counter.column):
            return old
    return None


def _subject(counter: IdCounter, is_hidden: bool) -> str:
    if is_hidden:
        return "The counter of a hidden column"
    if not counter.table:
        return f"The sequence {counter.sequence}"
    sequence = f" (the sequence {counter.sequence})" if counter.sequence else ""
    return f"The counter of {counter.table}.{counter.column}{sequence}"


def _goes_back(counter: IdCounter, earlier: IdCounter, is_hidden: bool, has_all_rows: bool) -> str:
    subject = _subject(counter, is_hidden)
    if not has_all_rows:  # on the target it may be set from rows that the copy lacks
        return f"{subject} may go back, so that ids will be used again."
    numbers = "" if is_hidden else f" from {earlier.next_id} to {counter.next_id}"
    return f"{subject} goes back{numbers}, so ids will be used again."


def _lags(counter: IdCounter, is_hidden: bool) -> str:
    numbers = "" if is_hidden else f" (it gives {counter.next_id} next, and they reach {counter.last_in_use})"
    return f"{_subject(counter, is_hidden)} lags behind the rows{numbers}, so new rows will get ids in use."
