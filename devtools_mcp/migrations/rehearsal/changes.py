"""Puts the difference between two schemas, and the fate of the rows, into words."""

from collections.abc import Mapping

from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.schema import Column, Rule, Schema, Table
from devtools_mcp.migrations.rehearsal.matching import Outcome
from devtools_mcp.text import plural, shorten


def schema_changes(before: Schema, after: Schema, outcomes: Mapping[str, Outcome]) -> list[str]:
    lines = []
    matched = set()
    for label, old in before.tables.items():
        outcome = outcomes.get(label) or _by_name(old)
        new = after.tables.get(outcome.successor or "")
        if new is None or new.label in matched:
            lines.append(f"Drops {old.kind} {label}.")
            continue
        matched.add(new.label)
        if new.label != label:
            lines.append(f"Renames {old.kind} {label} to {new.label}.")
        lines += _table_changes(old, new, outcome.columns)
    for label, new in after.tables.items():
        if label not in matched:
            columns = shorten(", ".join(column.name for column in new.columns), 300)
            lines.append(f"Creates {new.kind} {label} ({columns}).")
            lines += _rule_changes([], new.rules, f" on {label}")
    return lines + _rule_changes(before.others, after.others, "")


def _by_name(old: Table) -> Outcome:
    """For what holds no rows of its own, such as a view."""
    return Outcome(old.label, {column.name: column.name for column in old.columns})


def data_changes(table: Table, outcome: Outcome, hiding: Hiding) -> list[str]:
    """Losses first. Of what is hidden they tell only that it is lost."""
    if hiding.hides(table):
        return ["Loses rows or values of a hidden table."] if outcome.loss else []
    label, lines = table.label, []
    if outcome.rows_lost:
        how = " with the table" if outcome.successor is None else ""
        lines.append(f"Loses {plural(outcome.rows_lost, 'row')} of {label}{how}.")
    if outcome.rows_replaced:
        lines.append(
            f"Removes {plural(outcome.rows_replaced, 'row')} of {label}, and adds others in their place."
        )
    if outcome.rows_in_doubt:
        lines.append(f"May remove rows of {label}: those that it adds could pass for them.")
    if outcome.shuffled:
        lines.append(f"Moves values between {plural(outcome.shuffled, 'row')} of {label}.")
    for counts, words, noun in (
        (outcome.dropped, "Loses {} of {} with the column.", "value"),
        (outcome.changed, "Overwrites {} of {}.", "value"),
        (outcome.filled, "Fills {} in {}.", "NULL"),
    ):
        for name, count in counts.items():
            if not hiding.hides(table, name):
                lines.append(words.format(plural(count, noun), f"{label}.{name}"))
            elif noun == "value":
                lines.append(f"Loses values of a hidden column of {label}.")
    if outcome.rows_added:
        lines.append(f"Adds {plural(outcome.rows_added, 'row')} to {label}.")
    return lines


def _table_changes(old: Table, new: Table, new_names: Mapping[str, str]) -> list[str]:
    if "view" in old.kind or "view" in new.kind:
        same = (old.kind, old.definition) == (new.kind, new.definition)
        return [] if same else [f"Changes {new.kind} {new.label}."]
    lines = []
    columns = {column.name: column for column in new.columns}
    for column in old.columns:
        now = columns.pop(new_names.get(column.name, ""), None)
        if now is None:
            lines.append(f"Drops column {new.label}.{column.name}.")
            continue
        if now.name != column.name:
            lines.append(f"Renames column {new.label}.{column.name} to {now.name}.")
        if _shape(now) != _shape(column):
            lines.append(f"Changes column {new.label}.{now.name} from {_shape(column)} to {_shape(now)}.")
    lines += [f"Adds column {new.label}.{name} {_shape(column)}." for name, column in columns.items()]
    if [new_names.get(name, name) for name in old.key] != new.key:
        lines.append(f"Changes the primary key of {new.label} to ({', '.join(new.key)}).")
    return lines + _rule_changes(old.rules, new.rules, f" on {new.label}")


def _rule_changes(old: list[Rule], new: list[Rule], where: str) -> list[str]:
    was = {(rule.kind, rule.name or rule.definition): rule for rule in old}
    now = {(rule.kind, rule.name or rule.definition): rule for rule in new}
    lines = [f"Drops {_rule(rule, where, not rule.name)}." for key, rule in was.items() if key not in now]
    for key, rule in now.items():
        if was.get(key) != rule:
            short = rule.kind in ("index", "constraint", "enum", "policy")
            lines.append(f"{'Changes' if key in was else 'Adds'} {_rule(rule, where, short)}.")
    return lines


def _rule(rule: Rule, where: str, in_full: bool) -> str:
    name = f"{rule.kind} {rule.name}".strip() + where
    return f"{name}: {shorten(rule.definition, 300)}" if in_full else name


def _shape(column: Column) -> str:
    words = [column.type or "untyped"]
    if not column.nullable:
        words.append("not null")
    if column.default:
        words += ["generated as" if column.generated else "default", column.default]
    return " ".join(words)
