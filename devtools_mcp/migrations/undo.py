"""What taking migrations back has in common in every format."""

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.model import LATEST, Entry, MigrationStatus, listed

A_NEW_MIGRATION = "Write a new migration that reverses the change."


def no_way_down(reason: str, step: str = A_NEW_MIGRATION) -> DevtoolsError:
    return DevtoolsError("no_way_down", f"Nothing can be undone: {reason}.", step)


def is_latest(name: str) -> bool:
    return name.strip().lower() == LATEST


def latest_applied(status: MigrationStatus) -> Entry | None:
    if len(status.newest) > 1:
        names = listed([entry.name for entry in status.newest])
        message = f"Several migrations are the last of their line: {names}."
        raise DevtoolsError("invalid_arguments", message, "Name the one to undo.")
    return status.newest[0] if status.newest else None


def refuse_if_unknown(entry: Entry) -> None:
    """A down step is written for a migration that has run to its end."""
    if entry.state == "missing":
        raise no_way_down(f"`{entry.name}` is applied, but its file is gone", "Restore the file first.")
    if entry.state == "failed" and not entry.is_half_undone:
        raise no_way_down(
            f"`{entry.name}` did not finish, so its down step does not fit what is in the database",
            "Finish it first: list_migrations says how far it got.",
        )
