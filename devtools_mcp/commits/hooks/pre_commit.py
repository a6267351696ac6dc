"""Lets the hook manager pre-commit use the environments that it has installed, read-only."""

import contextlib
import os
import re
import sqlite3
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.toolchains.installs import home_folder
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import text_of

_REPOSITORY = re.compile(r"""(?m)\brepo["']?:\s*["']?([^\s"',}]+)""")
_TABLE = (
    "CREATE TABLE repos (repo TEXT NOT NULL, ref TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (repo, ref))"
)


class Installed(NamedTuple):
    """A row of pre-commit's list."""

    repository: str  # its address, and after a colon any further packages
    revision: str
    folder: str


def find_installed(top: Path) -> list[Installed]:
    """Only those that this project names: the store also has other projects' hooks and stashed edits."""
    named = _REPOSITORY.findall(text_of(top / ".pre-commit-config.yaml"))
    store = _store()
    if not named or not (store / "db.db").is_file():
        return []
    try:
        with contextlib.closing(
            sqlite3.connect(f"{(store / 'db.db').as_uri()}?mode=ro", uri=True)
        ) as database:
            rows = [Installed(*row) for row in database.execute("SELECT repo, ref, path FROM repos")]
    except sqlite3.Error:
        return []  # pre-commit then says what it lacks
    starts = tuple(f"{name}:" for name in named)
    in_store = [row for row in rows if Path(row.folder).resolve().parent == store.resolve()]
    return [row for row in in_store if f"{row.repository}:".startswith(starts)]


def folders_to_show(root: Path, installed: list[Installed]) -> list[str]:
    """With the Python that each environment was made from."""
    folders = [row.folder for row in installed]
    for row in installed:
        for environment in Path(row.folder).glob("py_env-*"):
            with contextlib.suppress(DevtoolsError):
                folders += find_python(root, named=str(environment)).read
    return folders


def private_store(paths: SandboxPaths, installed: list[Installed]) -> dict[str, str]:
    """pre-commit writes its lock and its stash beside the list. Returns the variable that leads there."""
    os.mkdir(os.path.join(paths.exchange_outside, "pre-commit"))
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(_TABLE)
        database.executemany("INSERT INTO repos VALUES (?, ?, ?)", installed)
        database.commit()
        listed = paths.put("pre-commit/db.db", database.serialize())
    return {"PRE_COMMIT_HOME": os.path.dirname(listed)}


def _store() -> Path:
    usual = home_folder("XDG_CACHE_HOME", ".cache") / "pre-commit"
    return home_folder("PRE_COMMIT_HOME", str(usual))
