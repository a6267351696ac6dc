"""Which migrations of a graph an undo takes back."""

from devtools_mcp.migrations.code.messages import Node
from devtools_mcp.migrations.model import Entry, MigrationStatus
from devtools_mcp.migrations.undo import no_way_down, refuse_if_unknown

NOTHING_RAN = (
    "Its down step changed nothing. Only its history row goes: whatever it did to the database stays."
)


def newest(entries: list[Entry], applied: list[Node]) -> list[Entry]:
    """The applied migrations on which no other applied one builds."""
    names = {node.name for node in applied}
    for node in applied:
        names.difference_update(node.parents)
    return [entry for entry in entries if entry.name in names]


def pick(first: str, applied: list[Node]) -> list[str]:
    """`first` and all that build on it, newest first. `applied` has parents before their children."""
    picked: list[str] = []
    for node in applied:
        if node.name != first and not set(node.parents).intersection(picked):
            continue
        if node.no_way_down:
            raise no_way_down(
                f"`{node.name}` has no way down, as {node.no_way_down}",
                f"Write its down step in {node.path}, or a new migration that reverses the change.",
            )
        picked.append(node.name)
    return picked[::-1]


def refuse_under_unfinished(picked: list[str], status: MigrationStatus, nodes: dict[str, Node]) -> None:
    """A migration that is half applied would be left without what it builds on."""
    for entry in status.maybe_begun:
        if set(nodes[entry.name].parents).intersection(picked):
            refuse_if_unknown(entry)
