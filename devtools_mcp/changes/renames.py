"""A rename is stored as a deletion, and an entry whose `old_path` names that deletion."""

import os
from collections import defaultdict

from devtools_mcp.changes.model import Entry


def with_renames(entries: list[Entry]) -> list[Entry]:
    """Pairs new content with a deletion of the same content, one with the same name if there is any."""
    by_name: dict[tuple[str, str], list[str]] = defaultdict(list)
    by_content: dict[str, list[str]] = defaultdict(list)
    for entry in reversed(entries):
        if entry.before and entry.before.digest and entry.after is None:
            by_name[entry.before.digest, os.path.basename(entry.path)].append(entry.path)
            if entry.before.size:  # all empty files are alike
                by_content[entry.before.digest].append(entry.path)
    if not by_name:
        return entries
    written = [(each.path, each.after.digest) for each in entries if each.after and each.kind != "mode"]
    old_paths: dict[str, str] = {}
    taken: set[str] = set()
    for same_name in (True, False):
        for path, digest in written:
            candidates = by_name[digest, os.path.basename(path)] if same_name else by_content[digest]
            while candidates and path not in old_paths:
                if (old_path := candidates.pop()) not in taken:
                    taken.add(old_path)
                    old_paths[path] = old_path
    return [entry._replace(old_path=old_paths.get(entry.path, "")) for entry in entries]


def without_half_renames(entries: list[Entry]) -> list[Entry]:
    """Where the deletion is not among the entries, the file was copied and not renamed."""
    deleted = {entry.path for entry in entries if entry.after is None}
    return [
        entry._replace(old_path="") if entry.old_path and entry.old_path not in deleted else entry
        for entry in entries
    ]


def other_halves(chosen: list[Entry], entries: list[Entry]) -> list[Entry]:
    """The entries that `chosen` lacks for its renames to be whole."""
    paths = {entry.path for entry in chosen}
    old_paths = {entry.old_path for entry in chosen}
    others = [entry for entry in entries if entry.path not in paths]
    return [entry for entry in others if entry.path in old_paths or entry.old_path in paths]
