"""Which SQL migrations an undo takes back, and the usual way to take one out of the history."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.model import Entry, MigrationStatus
from devtools_mcp.migrations.sql.executor import Ledger
from devtools_mcp.migrations.sql.script import Script
from devtools_mcp.migrations.undo import is_latest, latest_applied, no_way_down, refuse_if_unknown

if TYPE_CHECKING:
    from devtools_mcp.migrations.sql.format import File, Row, SqlFormat


class Eraser(Ledger["File"]):
    """For a history that cannot mark a step as unfinished. The journal does that."""

    def __init__(self, erase: Callable[["File"], None]) -> None:
        self._erase = erase

    def record(self, file: "File", script: Script, milliseconds: int, *, started: bool) -> None:
        self._erase(file)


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

    picked: list[str] = []
    for entry in reversed(have_run[have_run.index(first) :]):
        try:
            refuse_if_unknown(entry)
            _refuse_if_empty(source, entry.name)
        except DevtoolsError as error:
            step = error.next
            if picked:
                step += f" Those after it can be undone now: pass `{picked[-1]}` as the name."
            raise DevtoolsError(error.code, error.message, step) from None
        picked.append(entry.name)
    return picked


def _refuse_if_empty(source: "SqlFormat", name: str) -> None:
    """Templates leave the down step empty. To run that would leave the change in, and call it undone."""
    down = source.step_of(name)
    if not source.script(down).size and source.script(source.files[name]).size:
        raise no_way_down(
            f"the down step in `{down.path}` is empty",
            "Write it. If there is nothing to take back, let it be `SELECT 1;`.",
        )
