"""A database's migrations and their states, through the read credential."""

import contextlib
from collections import Counter
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.journal import Journal
from devtools_mcp.migrations.model import Entry, Format, MigrationStatus
from devtools_mcp.migrations.python.format import PythonFormat
from devtools_mcp.migrations.spec import ListFields
from devtools_mcp.migrations.target import Target, fingerprint

_ENTRY_CHARACTERS = 19_000  # the rest of a page is for problems and warnings
_JSON_AROUND_AN_ENTRY = 45


@dataclass(frozen=True)
class Listing:
    source: Format
    folder: Folder
    status: MigrationStatus
    server: str  # the database's fingerprint


def read_status(target: Target, found: tuple[Format, Folder]) -> Listing:
    source, folder = found
    with target.reader() as connection:
        status = source.read_status(connection)
        server = fingerprint(connection)
    Journal(target, server).annotate(status)
    return Listing(source, folder, status, server)


def describe(target: Target, found: tuple[Format, Folder], job: RunningJob | None = None) -> ListFields:
    """The fields of `list_migrations`. Project code needs a job, and is given no database."""
    source, folder = found
    with contextlib.ExitStack() as stack:
        if job and isinstance(source, PythonFormat):
            stack.enter_context(source.loaded(job))
        status = read_status(target, found).status
        if isinstance(source, PythonFormat) and not source.compares_with_database:
            status.warnings += source.model_changes()
    shown = _entries_that_fit(status.entries)
    counts = Counter(str(entry.state) for entry in status.entries)
    can_run = (counts["pending"] or counts["failed"]) and not status.blockers
    return {
        "database": target.name,
        "target": target.display,
        "format": source.name,
        "folder": folder.path,
        "migrations": [{"name": each.name, "state": each.state, "detail": each.detail} for each in shown],
        "counts": dict(counts),
        "truncated": len(shown) < len(status.entries),
        "problems": [str(blocker) for blocker in status.blockers],
        "warnings": status.warnings,
        "next": 'run_migration(name="latest") rehearses what is pending, and changes nothing.'
        if can_run
        else "",
    }


def _entries_that_fit(entries: list[Entry]) -> list[Entry]:
    """Those in trouble first, then the last applied, the next pending, and the older applied."""
    applied = [at for at, entry in enumerate(entries) if entry.state == "applied"][::-1]
    pending = [at for at, entry in enumerate(entries) if entry.state == "pending"]
    troubled = [at for at, entry in enumerate(entries) if entry.state not in ("applied", "pending")]
    chars_left = _ENTRY_CHARACTERS
    kept = []
    for at in (*troubled, *applied[:10], *pending, *applied[10:]):
        chars_left -= len(entries[at].name) + len(entries[at].detail) + _JSON_AROUND_AN_ENTRY
        if chars_left < 0:
            break
        kept.append(at)
    return [entries[at] for at in sorted(kept)]


def refuse_if_blocked(status: MigrationStatus) -> None:
    if len(status.blockers) == 1:
        raise status.blockers[0]
    if status.blockers:
        problems = "\n".join(f"- {blocker}" for blocker in status.blockers)
        raise DevtoolsError(status.blockers[0].code, f"No migration can run:\n{problems}\n", "Resolve each.")
