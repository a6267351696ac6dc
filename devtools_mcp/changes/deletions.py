"""How much a change set would delete."""

from pathlib import Path

from devtools_mcp.changes.ignored import IgnoredPaths
from devtools_mcp.changes.model import Entry
from devtools_mcp.workspace.git_index import tracked_among

MAX_UNASKED = 100  # a person approves deleting more files than this, of those that git does not ignore


def count_deletions(root: Path, entries: list[Entry]) -> int:
    """Exact only above MAX_UNASKED, where ignored files are left out. A renamed file is not lost."""
    renamed = {entry.old_path for entry in entries}
    deleted = [entry for entry in entries if entry.after is None and not entry.is_folder]
    paths = [entry.path for entry in deleted if entry.path not in renamed]
    if len(paths) <= MAX_UNASKED:
        return len(paths)
    ignored = IgnoredPaths(root)
    matched = [path for path in paths if ignored.top(path)]
    tracked = tracked_among(str(root), matched) or set()  # git ignores no file that it tracks
    return len(paths) - len(matched) + len(tracked)
