"""Which SQL migrations an undo takes back."""

from typing import TYPE_CHECKING

from devtools_mcp.migrations.model import Entry, MigrationStatus, check_each
from devtools_mcp.migrations.undo import is_latest, latest_applied, no_way_down, refuse_if_unknown

if TYPE_CHECKING:
    from devtools_mcp.migrations.sql.format import Row, SqlFormat


def oldest_first(source: "SqlFormat", status: MigrationStatus, rows: dict[str, "Row"]) -> list[Entry]:
    """What has run. A repeatable migration is before or after no other, so it is left out."""
    files = {file.key: file for file in source.files.values()}
    entries = {entry.name: entry for entry in status.entries}
    have_run = []
    for key in rows if source.history_is_in_order else sorted(rows, key=source.sort_key):
        if key not in files:
            have_run.append(entries[rows[key].name])
        elif not files[key].repeatable:
            have_run.append(entries[files[key].name])
    return have_run


def pick(source: "SqlFormat", status: MigrationStatus, name: str) -> list[str]:
    first = latest_applied(status) if is_latest(name) else status.find(name)
    if first is None or first.state == "pending":
        return []
    have_run = source.have_run
    if first not in have_run:
        raise no_way_down(
            f"`{first.name}` is repeatable, and has no down step", "Edit it, and apply it again."
        )
    for entry in status.maybe_begun:  # the history may lack one that stopped half way
        refuse_if_unknown(entry)

    def check(entry: Entry) -> None:
        refuse_if_unknown(entry)
        _refuse_if_empty(source, entry.name)

    newest_first = reversed(have_run[have_run.index(first) :])
    return check_each(newest_first, check, "Those after it can be undone now")


def _refuse_if_empty(source: "SqlFormat", name: str) -> None:
    """Templates leave the down step empty. To run that would leave the change in, and call it undone."""
    down = source.step_of(name)
    if not source.script(down).size and source.script(source.files[name]).size:
        raise no_way_down(
            f"the down step in `{down.path}` is empty",
            "Write it. If there is nothing to take back, let it be `SELECT 1;`.",
        )
