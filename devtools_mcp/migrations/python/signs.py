"""Whether a project seems to have Alembic or Django. Quick to import and to run, for the list of tools."""

import contextlib
import os
from collections import deque
from pathlib import Path

from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Database
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode_plain

NOT_SEARCHED = {
    *("node_modules", "vendor", "venv", "site-packages", "__pycache__", "third_party"),
    *("target", "build", "dist", "out", "test", "tests", "testdata", "fixtures", "example", "examples"),
}
_MAX_FOLDERS = 500
_WORDS = {"alembic.ini": "", "manage.py": "django", "pyproject.toml": "[tool.alembic]", "env.py": "alembic"}


def has_python_migrations(project: Project) -> bool:
    databases = {**project.written.databases, **project.settings.databases}
    return any(_seems_python(project.root, database) for database in databases.values())


def _seems_python(root: Path, database: Database) -> bool:
    if database.format:
        return database.format.strip().lower() in ("alembic", "django")
    if not (start := Path(os.path.realpath(root / database.migrations))).is_relative_to(root):
        return False
    waiting = deque([str(start)])
    for _ in range(1 if database.migrations else _MAX_FOLDERS):
        with contextlib.suppress(OSError, IndexError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting += [entry.path] * (entry.name[0] != "." and entry.name not in NOT_SEARCHED)
                elif entry.name in _WORDS and _WORDS[entry.name] in decode_plain(
                    read_small(entry.path) or b""
                ):
                    return True
    return False
