"""The folders near a project's top that could hold a suite."""

import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.toolchains.toolchain import text_of
from devtools_mcp.workspace.skip_lists import is_skipped_for_suites
from devtools_mcp.workspace.walk import Listing, list_folder, walk_shallow

MAX_DEPTH = 3
MAX_FOLDERS = 400
_MAX_ENTRIES = 1000
SAMPLED_FILES = 5  # test files that are read to tell one runner from another

_TEST_FOLDERS = ("tests", "test", "testing")
PYTHON_PROJECT = {
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "Pipfile",
    "manage.py",
    ".venv",
}
PYTEST_FILES = {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py"}
_MARKERS = {*PYTHON_PROJECT, *PYTEST_FILES, "package.json", "go.mod", "Cargo.toml"}
_NOT_OURS = {"pyvenv.cfg", "conda-meta", ".git"}  # these mark an environment, or another repository

Found = tuple[str, str]  # a folder and its runner


@dataclass
class Folder:
    root: Path
    path: str  # from the root
    names: set[str]
    folders: list[str]  # no links among them

    @property
    def full(self) -> Path:
        return self.root / self.path

    def mentions(self, name: str, pattern: str) -> bool:
        return name in self.names and bool(re.search(pattern, text_of(self.full / name), re.MULTILINE))

    def child(self, name: str) -> "Folder":
        return _folder(self.root, list_folder(self.root, posixpath.join(self.path, name), _MAX_ENTRIES))

    def test_folders(self) -> list["Folder"]:
        return [self.child(name) for name in _TEST_FOLDERS if name in self.folders]


def candidate_folders(root: Path, directory: str, depth: int) -> list[Folder]:
    """`directory` and the folders below it that could be projects, nearest first."""
    listings = walk_shallow(
        root,
        is_skipped_for_suites,
        start=directory,
        max_folders=MAX_FOLDERS,
        max_depth=depth,
        max_entries=_MAX_ENTRIES,
    )
    folders = []
    for listing in listings:
        if listing.depth > 0 and listing.names & _NOT_OURS:
            listing.folders.clear()
            continue
        folders.append(_folder(root, listing))
        if listing.depth >= 2 and "__init__.py" in listing.names:
            listing.folders.clear()  # this deep, a Python package holds no other project
    return folders


def _folder(root: Path, listing: Listing) -> Folder:
    names = listing.names
    if len(names) == _MAX_ENTRIES:  # the listing was cut short, so ask for the names that matter
        names = names | {name for name in _MARKERS if os.path.exists(root / listing.path / name)}
    return Folder(root, listing.path, names, list(listing.folders))
