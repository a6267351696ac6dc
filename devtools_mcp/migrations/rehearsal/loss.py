"""What became of each table. Values count as kept only where the statements took them, and they still are."""

from collections.abc import Mapping
from dataclasses import dataclass

from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.migrations.rehearsal.contents import Contents
from devtools_mcp.migrations.rehearsal.lineage.follow import Descent
from devtools_mcp.migrations.rehearsal.matching import Outcome, home_columns, match


@dataclass(frozen=True)
class Snapshot:
    schema: Schema
    contents: Mapping[str, Contents]  # of the tables that were hashed, by label

    def has_rows(self, label: str | None) -> bool:
        return label is not None and label in self.contents and self.contents[label].rows > 0


def compare(before: Snapshot, after: Snapshot, descents: Mapping[str, Descent]) -> dict[str, Outcome]:
    """An outcome for each table that can hold rows. For one that was not hashed it tells of no loss."""
    tables = [table for table in before.schema.tables.values() if table.holds_rows]
    # A table that still has its own rows cannot also answer for another's: the values might just be equal.
    taken = set()
    for label, descent in descents.items():
        is_known_empty = descent.was in before.contents and not before.has_rows(descent.was)
        if descent.was in descent.rows and not is_known_empty:
            taken.add(label)

    outcomes = {}
    for old in sorted(tables, key=lambda table: not before.has_rows(table.label)):
        itself = next((label for label, descent in descents.items() if descent.was == old.label), None)
        copies = [label for label, descent in descents.items() if old.label in descent.rows]
        copies = [label for label in copies if label != itself and label not in taken]
        copies.sort(key=lambda label: label != old.label)
        if before.has_rows(old.label):
            outcome = _follow_rows(before.contents[old.label], itself, copies, after, descents)
        else:
            outcome = _follow_structure(old, itself or next(iter(copies), None), descents)
        if outcome.successor:
            taken.add(outcome.successor)
            _match_other_columns_by_name(old, after.schema.tables[outcome.successor], outcome)
        outcomes[old.label] = outcome
    return {table.label: outcomes[table.label] for table in tables}


def empty_and_dropped(
    before: Snapshot, outcomes: Mapping[str, Outcome], descents: Mapping[str, Descent]
) -> list[list[str]]:
    """The tables and columns whose going is no loss only because they were empty."""
    found = []
    for label, old in before.contents.items():
        outcome = outcomes[label]
        if outcome.successor is None or label not in descents[outcome.successor].rows:
            if not old.rows:
                found.append([label, ""])
            continue
        gone = [
            each.name for each in old.table.columns if each.name not in outcome.columns and not each.generated
        ]
        values = old.load() if gone else {}
        found += [[label, name] for name in gone if not any(values[name])]
    return found


def _follow_rows(
    old: Contents, itself: str | None, copies: list[str], after: Snapshot, descents: Mapping[str, Descent]
) -> Outcome:
    label = old.table.label
    if itself and label in descents[itself].rows and after.has_rows(itself):
        # A copy elsewhere does not make up for what happens to the table itself.
        return match(old, after.contents[itself], descents[itself])

    same_name = label if label in copies else None
    best = _follow_structure(old.table, itself or same_name, descents)
    best.rows_lost = old.rows
    outcomes = [match(old, after.contents[copy], descents[copy]) for copy in copies if after.has_rows(copy)]
    outcomes = [each for each in outcomes if each.successor == label or _resembles(old, each)]
    if itself:
        outcomes = [each for each in outcomes if not each.loss]
    return min(outcomes, key=lambda outcome: outcome.loss, default=best)


def _resembles(old: Contents, outcome: Outcome) -> bool:
    """Whether enough arrived to call the new table the old one's successor."""
    return outcome.rows_lost < old.rows and len(outcome.dropped) <= len(old.table.columns) / 2


def _follow_structure(old: Table, successor: str | None, descents: Mapping[str, Descent]) -> Outcome:
    """For a table with no values to compare."""
    if successor is None:
        return Outcome(None)
    descent = descents[successor]
    columns = home_columns(old, descent)
    for column in old.columns:
        holders = descent.holders_of((old.label, column.name))
        unclaimed = [holder for holder in holders if holder not in columns.values()]
        if unclaimed:
            columns.setdefault(column.name, unclaimed[0])
    return Outcome(successor, columns)


def _match_other_columns_by_name(old: Table, new: Table, outcome: Outcome) -> None:
    """For the description alone. A rebuild copies nothing into a generated column, and has still kept it."""
    unclaimed = {column.name for column in new.columns} - set(outcome.columns.values())
    for column in old.columns:
        if column.generated and column.name in unclaimed:
            outcome.columns.setdefault(column.name, column.name)
