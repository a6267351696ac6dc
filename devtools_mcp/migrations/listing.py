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

ROOM = 19_000  # characters of a page; the rest is for problems and warnings


@dataclass(frozen=True)
class Listing:
    source: Format
    folder: Folder
    survey: MigrationStatus
    server: str  # the database's fingerprint


def read_status(target: Target, found: tuple[Format, Folder]) -> Listing:
    source, folder = found
    with target.reader() as connection:
        survey, server = source.survey(connection), fingerprint(connection)
    Journal(target, server).annotate(survey)
    return Listing(source, folder, survey, server)


def describe(target: Target, found: tuple[Format, Folder], job: RunningJob | None = None) -> ListFields:
    """The fields of `list_migrations`. Project code needs a job, and is given no database."""
    source, folder = found
    with contextlib.ExitStack() as stack:
        if job and isinstance(source, PythonFormat):
            stack.enter_context(source.loaded(job))
        survey = read_status(target, found).survey
        if isinstance(source, PythonFormat) and not source.compares_with_database:
            survey.warnings += source.model_changes()
    shown = _fitting(survey.entries)
    counts = Counter(str(entry.state) for entry in survey.entries)
    due = (counts["pending"] or counts["failed"]) and not survey.blockers
    return {
        "database": target.name,
        "target": target.display,
        "format": source.name,
        "folder": folder.path,
        "migrations": [{"name": each.name, "state": each.state, "detail": each.detail} for each in shown],
        "counts": dict(counts),
        "truncated": len(shown) < len(survey.entries),
        "problems": [str(blocker) for blocker in survey.blockers],
        "warnings": survey.warnings,
        "next": 'run_migration(name="latest") rehearses what is pending, and changes nothing.' if due else "",
    }


def _fitting(entries: list[Entry]) -> list[Entry]:
    """Those in trouble first, then the last applied, the next pending, and the older applied."""
    applied = [at for at, entry in enumerate(entries) if entry.state == "applied"][::-1]
    pending = [at for at, entry in enumerate(entries) if entry.state == "pending"]
    troubled = [at for at, entry in enumerate(entries) if entry.state not in ("applied", "pending")]
    chars_left, kept = ROOM, []
    for at in (*troubled, *applied[:10], *pending, *applied[10:]):
        chars_left -= len(entries[at].name) + len(entries[at].detail) + 45
        if chars_left < 0:
            break
        kept.append(at)
    return [entries[at] for at in sorted(kept)]


def refuse_if_blocked(survey: MigrationStatus) -> None:
    if len(survey.blockers) == 1:
        raise survey.blockers[0]
    if survey.blockers:
        problems = "\n".join(f"- {blocker}" for blocker in survey.blockers)
        raise DevtoolsError(survey.blockers[0].code, f"No migration can run:\n{problems}\n", "Resolve each.")
