"""Names the `.sql` files that lie among a format's migrations and never run."""

import posixpath
import re
from collections.abc import Collection

from devtools_mcp.migrations.files import Folder
from devtools_mcp.text import few
from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

_MAX_FOLDERS = 5000
_LIST_CHARACTERS = 1500


def sql_files_besides(folder: Folder, known: Collection[str]) -> list[str]:
    """In the folder and below it, as paths from the folder."""
    # Whatever a folder of migrations holds is of interest. A project's root holds much else.
    skip = (lambda name: name.startswith(".")) if folder.path else is_skipped_for_migrations
    found = []
    for listing in walk_shallow(folder.files.root, skip, start=folder.path, max_folders=_MAX_FOLDERS):
        if listing.path and folder.files.is_hidden(f"{listing.path}/_"):
            listing.folders.clear()
            continue
        for name in sorted(listing.names.difference(listing.folders)):
            path = posixpath.join(listing.path, name)
            is_sql = re.search(r"\.(?:my|pg|p)?sql(?!ite)", name, re.I) and not name.startswith(".")
            if is_sql and path not in known and not folder.files.is_hidden(path):
                found.append(posixpath.relpath(path, folder.path or "."))
    return found


def all_that_fit(names: list[str]) -> str:
    count = 0
    characters = 0
    while count < len(names) and characters < _LIST_CHARACTERS:
        characters += len(names[count]) + 2
        count += 1
    return few(names, count)
