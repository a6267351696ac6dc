"""Compares an old table with a new one that the statements gave its rows to, value by value."""

from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress
from operator import ne

from devtools_mcp.databases.schema import Table
from devtools_mcp.migrations.rehearsal.contents import Columns, Contents, Hashes
from devtools_mcp.migrations.rehearsal.lineage.follow import Descent

_MAX_NULL_PATTERNS = 64  # each costs a pass over the rows

CountLost = Callable[[Hashes, Hashes], int]  # of a column's old values, given its new ones


@dataclass
class Outcome:
    """What became of one table. Columns have their old names."""

    successor: str | None  # the label of the table that has taken its place
    columns: dict[str, str] = field(default_factory=dict)  # each that lives on -> its name there
    rows_lost: int = 0
    rows_added: int = 0
    rows_replaced: int = 0  # removed, while new rows with equal values make it look as if none were
    rows_in_doubt: int = 0  # any of which may have been replaced so
    shuffled: int = 0  # rows of a table without a key whose values are all there, but in other rows
    dropped: dict[str, int] = field(default_factory=dict)  # column -> values that went with it
    changed: dict[str, int] = field(default_factory=dict)  # column -> values overwritten
    filled: dict[str, int] = field(default_factory=dict)  # column -> NULLs that now have a value

    @property
    def loss(self) -> int:
        rows = self.rows_lost + self.rows_replaced + self.rows_in_doubt + self.shuffled
        return rows + sum(self.dropped.values()) + sum(self.changed.values())


def home_columns(old: Table, descent: Descent) -> dict[str, str]:
    """For each old column that has one: the new column that it is, or its copy of the same name."""
    homes = {name: now for now, (label, name) in descent.column_was.items() if label == old.label}
    for column in old.columns:
        for holder in descent.holders_of((old.label, column.name)):
            if holder.lower() == column.name.lower() and holder not in homes.values():
                homes.setdefault(column.name, holder)
    return homes


def match(old: Contents, new: Contents, descent: Descent) -> Outcome:
    comparison = _Comparison(old, new, descent)
    outcome = comparison.in_order() or comparison.by_key() or comparison.without_key()
    history = descent.rows.get(old.table.label)
    if history and history.maybe_replaced and not outcome.loss:
        removed = old.rows + history.others_added - new.rows
        outcome.rows_replaced = max(removed, 0)
        if history.in_doubt and not outcome.rows_replaced:
            outcome.rows_in_doubt = old.rows
    return outcome


class _Comparison:
    """Three ways to pair the rows, the cheapest first. The first two give None where they do not apply."""

    def __init__(self, old: Contents, new: Contents, descent: Descent) -> None:
        self._old = old
        self._new = new
        self._now = new.load()
        values = old.load()
        self._was = {column.name: values[column.name] for column in old.table.columns if not column.generated}
        self._homes = home_columns(old.table, descent)
        # A column that still has to hold values of its own cannot stand in for another.
        taken = {
            self._homes[name] for name, values in self._was.items() if name in self._homes and any(values)
        }
        self._holders: dict[str, list[str]] = {}  # an old column -> where its values may be, its home first
        for name in self._was:
            holders = descent.holders_of((old.table.label, name))
            at_home = [holder for holder in holders if holder == self._homes.get(name)]
            self._holders[name] = at_home + [holder for holder in holders if holder not in taken]

    def in_order(self) -> Outcome | None:
        """Mostly the rows are still in their order, and then nothing need be looked up."""
        if self._new.rows < self._old.rows:
            return None
        now = {name: values[: self._old.rows] for name, values in self._now.items()}
        outcome = self._match_columns(self._was, now, _count_overwritten)
        key = self._old.table.key
        key_is_intact = all(self._is_intact(name, outcome) for name in key)
        if outcome.loss and not (key and key_is_intact):
            return None
        outcome.rows_added = self._new.rows - self._old.rows
        return outcome

    def by_key(self) -> Outcome | None:
        old_key = self._old.table.key
        new_key = [self._new_key_column(name) for name in old_key]
        if not new_key or not all(new_key):
            return None
        positions = _find_rows([self._was[name] for name in old_key], [self._now[name] for name in new_key])
        if positions is None:
            return None
        was = _take_rows(self._was, list(positions))
        now = _take_rows(self._now, list(positions.values()))
        outcome = self._match_columns(was, now, _count_overwritten)
        outcome.rows_lost = self._old.rows - len(positions)
        outcome.rows_added = self._new.rows - len(positions)
        return outcome

    def without_key(self) -> Outcome:
        rows_lost = max(self._old.rows - self._new.rows, 0)

        def count_lost(values: Hashes, others: Hashes) -> int:
            return max(_count_missing(values, others) - rows_lost, 0)

        outcome = self._match_columns(self._was, self._now, count_lost)
        outcome.rows_lost = rows_lost
        outcome.rows_added = max(self._new.rows - self._old.rows, 0)
        if self._new.rows != self._old.rows:  # then the NULLs of new or lost rows would be counted too
            outcome.filled = {}
        if not outcome.loss:
            names = [name for name, values in self._was.items() if any(values)]
            was = [self._was[name] for name in names]
            now = [self._now[outcome.columns[name]] for name in names]
            outcome.shuffled = _count_unpaired_rows(was, now)
        return outcome

    def _match_columns(self, was: Columns, now: Columns, count_lost: CountLost) -> Outcome:
        outcome = Outcome(self._new.table.label)
        for name, values in was.items():
            holders = [each for each in self._holders[name] if each not in outcome.columns.values()]
            value_count = len(values) - values.count(0)
            if not value_count:
                continue
            faithful = next((each for each in holders if not count_lost(values, now[each])), None)
            if faithful:
                outcome.columns[name] = faithful
            elif self._homes.get(name) in holders:
                outcome.columns[name] = self._homes[name]
                outcome.changed[name] = count_lost(values, now[self._homes[name]])
            else:
                outcome.dropped[name] = value_count

        for name, values in was.items():
            if not any(values):  # it had nothing to lose, so it takes whichever holder is left
                left = [each for each in self._holders[name] if each not in outcome.columns.values()]
                if left:
                    outcome.columns[name] = left[0]
            if name in outcome.columns and name not in outcome.changed:
                filled = values.count(0) - now[outcome.columns[name]].count(0)
                if filled > 0:
                    outcome.filled[name] = filled
        return outcome

    def _is_intact(self, name: str, outcome: Outcome) -> bool:
        return name in outcome.columns and name not in outcome.changed

    def _new_key_column(self, name: str) -> str:
        """The holder that has most of a key column's values, if one has any."""
        values = set(self._was.get(name, ()))
        shared = {each: len(values.intersection(self._now[each])) for each in self._holders.get(name, ())}
        best = max(shared, key=lambda each: shared[each], default="")
        return best if shared.get(best) else ""


def _count_overwritten(values: Hashes, others: Hashes) -> int:
    """Row by row. A NULL that got a value does not count."""
    if values == others:
        return 0
    differences = map(ne, values, others)
    return sum(compress(differences, values))


def _count_missing(values: Hashes, others: Hashes) -> int:
    """In any order."""
    missing = Counter(values) - Counter(others)
    return missing.total() - missing[0]


def _row_hashes(columns: list[Hashes]) -> Hashes:
    if len(columns) == 1:
        return columns[0]
    return [hash(row) for row in zip(*columns, strict=True)]


def _take_rows(columns: Columns, positions: list[int]) -> Columns:
    return {name: array("q", map(values.__getitem__, positions)) for name, values in columns.items()}


def _find_rows(old_key: list[Hashes], new_key: list[Hashes]) -> dict[int, int] | None:
    """The new position of each old row that is still there. None if the key does not tell rows apart."""
    old, new = _row_hashes(old_key), _row_hashes(new_key)
    new_positions = {value: position for position, value in enumerate(new)}
    if len(new_positions) < len(new) or len(set(old)) < len(old):
        return None
    return {position: new_positions[value] for position, value in enumerate(old) if value in new_positions}


def _count_unpaired_rows(was: list[Hashes], now: list[Hashes]) -> int:
    """The old rows that have no new row of their own with all their values. A NULL may have been filled."""
    if not was:
        return 0
    old_left, new_left = _pair_off(was, now, list(range(len(was[0]))), list(range(len(now[0]))))
    by_pattern: dict[tuple[int, ...], list[int]] = {}  # the columns that have a value -> such rows
    for row in old_left:
        pattern = tuple(at for at, values in enumerate(was) if values[row])
        by_pattern.setdefault(pattern, []).append(row)
    if len(by_pattern) > _MAX_NULL_PATTERNS:
        return len(old_left)
    unpaired = 0
    for pattern in sorted(by_pattern, key=len, reverse=True):
        old_columns, new_columns = [was[at] for at in pattern], [now[at] for at in pattern]
        rows, new_left = _pair_off(old_columns, new_columns, by_pattern[pattern], new_left)
        unpaired += len(rows)
    return unpaired


def _pair_off(
    was: list[Hashes], now: list[Hashes], old_rows: list[int], new_rows: list[int]
) -> tuple[list[int], list[int]]:
    """Take away each old row together with one new row that is equal in these columns. Gives those left."""
    waiting: dict[int, list[int]] = {}
    for row in new_rows:
        waiting.setdefault(_hash_of_row(now, row), []).append(row)
    old_left = []
    for row in old_rows:
        if partners := waiting.get(_hash_of_row(was, row)):
            partners.pop()
        else:
            old_left.append(row)
    return old_left, [row for rows in waiting.values() for row in rows]


def _hash_of_row(columns: list[Hashes], row: int) -> int:
    return hash(tuple(values[row] for values in columns))
