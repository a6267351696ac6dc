"""Takes out of a change set what can never be written. Done at the run, and again at the apply."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable

from devtools_mcp.changes.model import ChangeSet, Entry, links_in, parents_of
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.rules import Rules
from devtools_mcp.changes.scope import SQLITE_SIDE_FILES
from devtools_mcp.redaction import Redactor
from devtools_mcp.workspace import protected
from devtools_mcp.workspace.protected import Match, one_spelling

Content = Callable[[Entry], Iterable[bytes]]

MOVED = "it was moved to"
HOLDS_HIDDEN = "it holds a secret or hidden file, so the folder stays"

_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_SQLITE_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3")
_SQLITE_HEADER = b"SQLite format 3\0"
_OVERLAP_BYTES = 1 << 14  # between two chunks, so that no value is split


def screen(
    changes: ChangeSet, rules: Rules, files: ProjectFiles, content: Content, redactor: Redactor
) -> None:
    entries = changes.entries
    new_links = links_in(entries)
    environments = _new_environments(entries)
    deleted = {entry.path for entry in entries if entry.after is None and not rules.never(entry.path, False)}
    busy = _busy_databases(entries, deleted, files, content)
    secrets = hashlib.sha256(ascii([changes.job_id, sorted(redactor.secrets)]).encode()).hexdigest()
    was_searched = changes.searched_for == secrets
    changes.searched_for = secrets
    refused: dict[str, Match] = {}
    for entry in entries:
        match = _by_path(entry, rules) or _in_environment(entry.path, environments)
        if not match and entry.path in new_links:
            match = _by_link(entry.path, new_links, rules)
        if not match and entry.path in busy:
            match = Match(entry.path, "it is part of a SQLite database that was left open")
        if not match and entry.removes_folder and entry.path in rules.folders_with_hidden:
            match = Match(entry.path, HOLDS_HIDDEN)
        if not match and _would_be_unreadable(entry):
            match = Match(entry.path, "its owner could not read it, so the change could not be undone")
        # A moved file gains nothing, but it is a copy if its deletion was left out.
        needs_search = entry.old_path not in deleted if entry.old_path else not was_searched
        if not match and needs_search and _gains_a_secret(entry, files, content, redactor):
            match = Match(entry.path, "it would gain the value of a known secret")
        if match:
            refused[entry.path] = match
    remove(changes, refused)


def remove(changes: ChangeSet, refused: dict[str, Match]) -> None:
    """Skip these entries, and those that would do harm without them."""
    if not refused:
        return
    refused = dict(refused)
    for entry in changes.entries:  # a folder comes before its content
        parent = entry.path.rpartition("/")[0]
        if entry.after and parent in refused and entry.path not in refused:
            refused[entry.path] = refused[parent]
        if entry.old_path and entry.path in refused:
            refused.setdefault(entry.old_path, moved_to(entry.old_path, entry.path))
    holding = {parent for path in refused for parent in parents_of(path)}
    for entry in changes.entries:
        if entry.removes_folder and entry.after and entry.path in holding:
            refused.setdefault(entry.path, Match(entry.path, "it holds something that cannot be deleted"))
    for match in refused.values():
        changes.skipped.setdefault(match.top, match.reason)
    deleted = [entry.path for entry in changes.entries if entry.after is None and entry.path in refused]
    changes.skipped_deletions.update(refused[path].top for path in deleted)
    kept = [entry for entry in changes.entries if entry.path not in refused]
    changes.entries = without_idle_folders(kept, holding)


def moved_to(old_path: str, path: str) -> Match:
    return Match(old_path, f"{MOVED} {path}, which is skipped")


def without_idle_folders(entries: list[Entry], holding: set[str]) -> list[Entry]:
    """`holding` are folders with something skipped in them: make none for that alone, and remove none."""
    needed = set()
    for entry in entries:
        if entry.after and not (entry.is_folder and entry.path in holding):
            needed.update(parents_of(entry.path))
    idle = holding - needed
    return [each for each in entries if not (each.is_folder and each.kind != "mode" and each.path in idle)]


def _by_path(entry: Entry, rules: Rules) -> Match | None:
    match = rules.never(entry.path, entry.is_folder)
    return None if match and rules.is_missing_env_file(entry) else match


def _new_environments(entries: list[Entry]) -> set[str]:
    """The folders that these changes would turn into Python environments."""
    found = set()
    for entry in entries:
        folder, _, name = entry.path.rpartition("/")
        if folder and entry.after and one_spelling(name) in _MARKS_OF_AN_ENVIRONMENT:
            found.add(folder)
    return found


def _in_environment(path: str, environments: set[str]) -> Match | None:
    if not environments:
        return None
    top = next((each for each in (path, *parents_of(path)) if each in environments), None)
    return Match(top, protected.INSTALLED) if top else None


def _by_link(path: str, new_links: dict[str, str], rules: Rules) -> Match | None:
    target = rules.link_target(path, new_links[path], new_links)
    if target is None:
        return Match(path, "it is a link that leaves the project, or climbs with `..` after a name")
    if target and (match := rules.never(target, is_folder=False) or rules.never(target, is_folder=True)):
        return Match(path, f"it is a link to {match.top}, and {match.reason}")
    return None


def _would_be_unreadable(entry: Entry) -> bool:
    if sys.platform == "win32" or entry.after is None or entry.after.type != "file":
        return False
    return not entry.after.mode & 0o400 and os.geteuid() != 0


def _busy_databases(
    entries: list[Entry], deleted: set[str], files: ProjectFiles, content: Content
) -> set[str]:
    """A database and its log only make sense together, and a program outside may be using the real ones."""
    written = {entry.path: entry for entry in entries if entry.writes_content}

    def is_database(path: str) -> bool:
        """An encrypted or a new one has no header, so the name counts too."""
        chunks = content(written[path]) if path in written else files.chunks(path)
        return path.endswith(_SQLITE_ENDINGS) or next(iter(chunks), b"").startswith(_SQLITE_HEADER)

    busy = set()
    for path, entry in written.items():
        database, dash, ending = path.rpartition("-")
        if dash + ending in SQLITE_SIDE_FILES and is_database(database):
            busy |= {path, database}
        elif entry.kind == "modified":
            logs = [path + ending for ending in SQLITE_SIDE_FILES]
            if any(files.exists(log) and log not in deleted for log in logs) and is_database(path):
                busy.add(path)
    return busy


def _gains_a_secret(entry: Entry, files: ProjectFiles, content: Content, redactor: Redactor) -> bool:
    if not (redactor.secrets and entry.writes_content):
        return False
    values = _known_values(content(entry), redactor)
    if values and entry.removes_content:
        values -= _known_values(files.chunks(entry.path), redactor)
    return bool(values)


def _known_values(chunks: Iterable[bytes], redactor: Redactor) -> set[str]:
    values: set[str] = set()
    tail = b""
    for chunk in chunks:
        # Without its NULs, UTF-16 reads as ASCII.
        values |= redactor.known_values_in((tail + chunk).replace(b"\0", b"").decode(errors="replace"))
        tail = chunk[-_OVERLAP_BYTES:]
    return values
