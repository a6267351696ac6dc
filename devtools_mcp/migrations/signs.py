"""Whether a project seems to have migrations. Listing the tools asks, so this looks only at a few names."""

import functools
from pathlib import Path

from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

_MAX_DEPTH = 3
_MAX_FOLDERS = 100
_MAX_ENTRIES = 500
_FOLDERS = frozenset({"migrations", "migration", "alembic", "drizzle", "prisma"})
_FILES = ("manage.py", "alembic.ini", "knexfile.", "drizzle.config.", "flyway.")


@functools.cache  # once for each server, as every run of a program asks too
def seems_to_have_migrations(root: Path) -> bool:
    listings = walk_shallow(
        root,
        is_skipped_for_migrations,
        max_folders=_MAX_FOLDERS,
        max_depth=_MAX_DEPTH,
        max_entries=_MAX_ENTRIES,
    )
    for listing in listings:
        if "pyvenv.cfg" in listing.names:
            listing.folders.clear()
        has_folder = any(name.lower() in _FOLDERS for name in listing.folders)
        if has_folder or any(name.startswith(_FILES) for name in listing.names):
            return True
    return False
