"""Whether a project seems to have Alembic or Django. Quick to import and to run, for the list of tools."""

import os
from pathlib import Path

from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Database
from devtools_mcp.toolchains.toolchain import text_of
from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

_MAX_FOLDERS = 500
_WORDS = {"alembic.ini": "", "manage.py": "django", "pyproject.toml": "[tool.alembic]", "env.py": "alembic"}


def has_python_migrations(project: Project) -> bool:
    databases = {**project.written.databases, **project.settings.databases}
    if not databases and project.service_names(with_files=False):
        return _seems_python(project.root, Database(url="service"))
    return any(_seems_python(project.root, database) for database in databases.values())


def _seems_python(root: Path, database: Database) -> bool:
    if database.format:
        return database.format.strip().lower() in ("alembic", "django")
    start = Path(os.path.realpath(root / database.migrations))
    if not start.is_relative_to(root):
        return False
    max_folders = 1 if database.migrations else _MAX_FOLDERS
    for listing in walk_shallow(start, is_skipped_for_migrations, max_folders=max_folders):
        for name in listing.names.intersection(_WORDS).difference(listing.folders):
            if _WORDS[name] in text_of(start / listing.path / name):
                return True
    return False
