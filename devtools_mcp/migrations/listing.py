"""A database's migrations and their states, through the read credential."""

from collections import Counter
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import other_tools
from devtools_mcp.migrations.formats.plain import Plain
from devtools_mcp.migrations.journal import Journal
from devtools_mcp.migrations.model import Entry, Format, MigrationStatus
from devtools_mcp.migrations.spec import ListFields
from devtools_mcp.migrations.sql.history import HistoryTable
from devtools_mcp.migrations.target import Target, fingerprint

_ENTRY_CHARACTERS = 17_000  # the rest of a page is for problems and warnings
_JSON_AROUND_AN_ENTRY = 45


@dataclass(frozen=True)
class Listing:
    source: Format
    status: MigrationStatus
    server: str  # the database's fingerprint
    unfinished: dict[str, str]  # the journal's notes
    may_be_another_database: bool  # a file, which nobody had to trust, that has tables but no history


def read_status(target: Target, source: Format) -> Listing:
    with target.reader() as connection:
        status = source.read_status(connection)
        server = fingerprint(connection)
        table = source.table(connection)
        has_tables_only = False
        if not status.has_history:
            _block_a_second_history(target, source, status, table)
            has_tables_only = bool(set(table.other_tables()).difference(source.side_tables))
    if has_tables_only and status.entries and not status.blockers and isinstance(source, Plain):
        status.warnings.append(source.baseline_advice())
    journal = Journal(target, server)
    journal.annotate(status, running=journal.is_being_written())
    return Listing(source, status, server, journal.unfinished(), has_tables_only and target.url.is_file)


def _block_a_second_history(
    target: Target, source: Format, status: MigrationStatus, table: HistoryTable
) -> None:
    histories = other_tools.histories_in(table.connection, table.schema, [table.name, *source.side_tables])
    # One tool may write the files and another run them, so a `format` that names that other one is believed.
    can_be_vouched_for = source.name not in ("plain", "prisma")
    if histories:
        blocker = other_tools.database_is_foreign(source.name, histories)
    elif can_be_vouched_for and target.settings.format:
        return
    elif tool := other_tools.mistaken_for(source.name, source.folder):
        step = f'If {source.name} runs them, a person can set `format = "{source.name}"` in {target.section}.'
        otherwise = step if can_be_vouched_for else ""
        blocker = other_tools.folder_is_foreign(source.folder.path, tool, target.section, otherwise)
    else:
        return
    status.drop_blockers("no_history")
    status.blockers.insert(0, blocker)


def is_foreign(status: MigrationStatus) -> bool:
    """Whether another tool runs these migrations, or keeps this database's history."""
    return any(blocker.code == "foreign_history" for blocker in status.blockers)


def describe(target: Target, source: Format, status: MigrationStatus | None = None) -> ListFields:
    """The fields of `list_migrations`. With project code, `status` is read while that is loaded."""
    status = status or read_status(target, source).status
    shown = _entries_that_fit(status.entries)
    counts = Counter(str(entry.state) for entry in status.entries)
    can_run = (counts["pending"] or counts["failed"]) and not status.blockers
    return {
        "database": target.name,
        "target": target.display,
        "format": source.name,
        "folder": source.folder.path,
        "migrations": [{"name": each.name, "state": each.state, "detail": each.detail} for each in shown],
        "counts": dict(counts),
        "states_known": not is_foreign(status),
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


def pick_steps(source: Format, status: MigrationStatus, name: str) -> list[str]:
    """What a plan for this name holds, in the order in which it runs."""
    if not source.undoing:
        refuse_if_blocked(status)
        return source.pick(status, name)
    for code in ("migration_edited", "out_of_order", "undo_unfinished"):  # an undo is their way out
        status.drop_blockers(code)
    refuse_if_blocked(status)
    return source.pick_to_undo(status, name)


def refuse_if_blocked(status: MigrationStatus) -> None:
    if len(status.blockers) == 1:
        raise status.blockers[0]
    if status.blockers:
        problems = "\n".join(f"- {blocker}" for blocker in status.blockers)
        raise DevtoolsError(status.blockers[0].code, f"No migration can run:\n{problems}\n", "Resolve each.")
