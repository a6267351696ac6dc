"""Whether a migration puts values that `hide` covers where it does not."""

from collections.abc import Mapping

from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.migrations.rehearsal.contents import Contents
from devtools_mcp.migrations.rehearsal.matching import Outcome


def moved_into_sight(before: Hiding, after: Hiding, outcomes: Mapping[str, Outcome]) -> list[str]:
    """A `hide` pattern for each visible table or column that something hidden has become."""
    patterns = []
    for label, outcome in outcomes.items():
        old = before.schema.tables[label]
        new = after.schema.tables.get(outcome.successor or "")
        if new is None or after.hides(new):
            continue
        if before.hides(old):
            patterns.append(f"{new.schema}.{new.name}")
        new_names = {column.name for column in new.columns}
        for column in old.columns:
            name = outcome.columns.get(column.name, column.name)
            if before.hides(old, column.name) and name in new_names and not after.hides(new, name):
                patterns.append(f"{new.schema}.{new.name}.{name}")
    return patterns


def copied_into_sight(
    before: Hiding, after: Hiding, old: Mapping[str, Contents], new: Mapping[str, Contents]
) -> bool:
    """Whether most of a hidden column's values are now in a visible column that did not have them."""
    arrivals = _new_visible_values(after, old, new)
    if not any(arrivals):
        return False
    for contents in old.values():
        for name, values in contents.load().items():
            if not before.hides(contents.table, name) or name in contents.table.key:
                continue
            hidden = set(values) - {0}
            if hidden and any(len(hidden & arrived) > len(hidden) / 2 for arrived in arrivals):
                return True
    return False


def _new_visible_values(
    hiding: Hiding, old: Mapping[str, Contents], new: Mapping[str, Contents]
) -> list[set[int]]:
    """For each visible column that has changed, the values that it did not have before."""
    arrivals = []
    for label, contents in new.items():
        earlier = old[label].load() if label in old else {}
        for name, values in contents.load().items():
            if not hiding.hides(contents.table, name) and values != earlier.get(name):
                arrivals.append(set(values).difference(earlier.get(name, ()), [0]))
    return arrivals
