"""Compares a database's values before and after, by their hashes."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import ne
from pathlib import Path

from devtools_mcp.databases.schema import Table

Hashes = Sequence[int]  # one for each row; 0 is NULL


@dataclass(frozen=True)
class Contents:
    """A table's hashes. They are kept in a file, so that only the tables being compared are in memory."""

    table: Table
    rows: int
    file: Path

    @classmethod
    def store(cls, table: Table, columns: list[bytes], file: Path) -> "Contents":
        with open(file, "wb") as out:
            out.writelines(columns)
        return cls(table, len(columns[0]) // 8 if columns else 0, file)

    def load(self) -> dict[str, Hashes]:
        columns = {}
        with open(self.file, "rb") as source:
            for column in self.table.columns:
                columns[column.name] = array("q", source.read(8 * self.rows))
        return dict(columns)


@dataclass
class Outcome:
    """What became of one table's rows. Columns have their old names."""

    successor: str | None  # the label of the table that holds them now
    rows_lost: int = 0
    rows_added: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # column -> values that went with it
    changed: dict[str, int] = field(default_factory=dict)  # column -> values overwritten
    filled: dict[str, int] = field(default_factory=dict)  # column -> NULLs that now have a value
    moved: dict[str, str] = field(default_factory=dict)  # column -> the other column that has its values
    shuffled: int = 0  # rows of a table without a key whose values are all there, but in other rows

    @property
    def loss(self) -> int:
        return self.rows_lost + self.shuffled + sum(self.dropped.values()) + sum(self.changed.values())


def compare(before: Mapping[str, Contents], after: Mapping[str, Contents]) -> dict[str, Outcome]:
    """An outcome for each table that had rows. A rename is known by the values, however it was written."""
    new_tables = [each for label, each in after.items() if label not in before or not before[label].rows]
    outcomes = {}
    for label, old in before.items():
        if not old.rows:
            continue
        same = after.get(label)
        outcome = _follow(old, same) if same else Outcome(None, rows_lost=old.rows)
        if outcome.loss and not (same and same.rows):
            for successor in (each for each in new_tables if each.rows):
                candidate = _follow(old, successor)
                if not candidate.loss or (
                    candidate.loss < outcome.loss and _resembles(old, successor, candidate)
                ):
                    outcome = candidate
            new_tables = [each for each in new_tables if each.table.label != outcome.successor]
        outcomes[label] = outcome
    return outcomes


def _resembles(old: Contents, successor: Contents, outcome: Outcome) -> bool:
    return outcome.rows_lost < old.rows and len(outcome.dropped) * 2 <= len(old.table.columns)


def _follow(old: Contents, new: Contents) -> Outcome:
    was, now = old.load(), new.load()
    new_columns = [
        name for name in now if name not in was or not any(was[name])
    ]  # where values may have gone
    was = {column.name: was[column.name] for column in old.table.columns if not column.generated}
    if new.rows >= old.rows:
        # Mostly the rows are still in their order, and then nothing need be looked up.
        in_order = {name: values[: old.rows] for name, values in now.items()}
        outcome = _match(new, was, in_order, new_columns, _overwritten)
        lined_up = old.table.key and all(
            name in was and was[name] == in_order.get(name) for name in old.table.key
        )
        if lined_up or not outcome.loss:
            outcome.rows_added = new.rows - old.rows
            return outcome
    key = [_key_column(name, was, now, new_columns) for name in old.table.key]
    if (
        key
        and all(key)
        and (positions := _positions([was[name] for name in old.table.key], [now[k] for k in key]))
    ):
        kept = [at for at, position in enumerate(positions) if position >= 0]
        was = {name: array("q", map(values.__getitem__, kept)) for name, values in was.items()}
        found = [position for position in positions if position >= 0]
        now = {name: array("q", map(values.__getitem__, found)) for name, values in now.items()}
        outcome = _match(new, was, now, new_columns, _overwritten)
        outcome.rows_lost, outcome.rows_added = old.rows - len(kept), new.rows - len(kept)
        return outcome
    return _without_key(old, new, was, now, new_columns)


def _without_key(
    old: Contents, new: Contents, was: dict[str, Hashes], now: dict[str, Hashes], new_columns: list[str]
) -> Outcome:
    gone = max(old.rows - new.rows, 0)
    outcome = _match(
        new, was, now, new_columns, lambda values, others: max(_missing(values, others) - gone, 0)
    )
    outcome.rows_lost, outcome.rows_added = gone, max(new.rows - old.rows, 0)
    if outcome.rows_added or gone:
        outcome.filled = {}
    if not outcome.loss:
        whole = [name for name, values in was.items() if 0 not in values]
        if not outcome.rows_added:
            whole = [name for name, values in was.items() if any(values) and name not in outcome.filled]
        rows = zip(*(was[name] for name in whole), strict=True)
        others = zip(*(now[outcome.moved.get(name, name)] for name in whole), strict=True)
        outcome.shuffled = _missing(map(hash, rows), map(hash, others))
    return outcome


def _match(
    new: Contents,
    was: Mapping[str, Hashes],
    now: Mapping[str, Hashes],
    new_columns: list[str],
    lost: Callable[[Hashes, Hashes], int],
) -> Outcome:
    outcome, new_columns = Outcome(new.table.label), list(new_columns)
    for name, values in was.items():
        count = lost(values, now[name]) if name in now else len(values) - values.count(0)
        if count and (successor := next((each for each in new_columns if not lost(values, now[each])), None)):
            outcome.moved[name] = successor
            new_columns.remove(successor)
        elif count:
            (outcome.changed if name in now else outcome.dropped)[name] = count
        elif name in now and values != now[name] and (filled := values.count(0) - now[name].count(0)) > 0:
            outcome.filled[name] = filled
    return outcome


def _overwritten(values: Hashes, others: Hashes) -> int:
    if values == others:
        return 0
    return sum(compress(map(ne, values, others), values))


def _missing(values: Iterable[int], others: Iterable[int]) -> int:
    counts = Counter(filter(None, values))
    counts.subtract(Counter(others))
    return sum(count for count in counts.values() if count > 0)


def _key_column(
    name: str, was: Mapping[str, Hashes], now: Mapping[str, Hashes], new_columns: list[str]
) -> str:
    """The column that now holds most of a key column's values, if one holds any."""
    values = set(was.get(name, ()))
    shared = {each: len(values.intersection(now[each])) for each in (name, *new_columns) if each in now}
    best = max(shared, key=shared.__getitem__, default="")
    return best if shared.get(best) else ""


def _positions(old_key: list[Hashes], new_key: list[Hashes]) -> list[int]:
    """Each old row's position among the new rows, or -1. None at all if a key does not tell rows apart."""
    old, new = (
        key[0] if len(key) == 1 else list(map(hash, zip(*key, strict=True))) for key in (old_key, new_key)
    )
    position = {value: at for at, value in enumerate(new)}
    if len(position) < len(new) or len(set(old)) < len(old):
        return []
    return [position.get(value, -1) for value in old]
