"""The folders near a project's top that could hold a suite."""

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.toolchains.toolchain import text_of

MAX_DEPTH = 3
MAX_FOLDERS = 400
_MAX_ENTRIES = 1000
SAMPLED_FILES = 5  # test files that are read to tell one runner from another

_TEST_FOLDERS = ("tests", "test", "testing")
NO_PROJECTS = re.compile(
    r"[._].*|.*\.egg-info|(?:.*[_-])?(?:examples?|samples?|demos?|fixtures?|templates?|docs?|tests?|test[_-]?data)"
    r"|testing|specs?|e2e|documentation|benchmarks?|benches|fuzz|playgrounds?|node_modules|bower_components|vendor(?:ed)?"
    r"|third[_-]?party|external|site-packages|v?env|build|dist|out|target|coverage|tmp|static|assets|public|\{\{.*",
    re.IGNORECASE,
)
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

    def test_folders(self) -> list["Folder"]:
        return [
            look(self.root, f"{self.path}/{name}".lstrip("/"))
            for name in _TEST_FOLDERS
            if name in self.folders
        ]


def survey(root: Path, directory: str, depth: int) -> list[Folder]:
    folders = [look(root, directory)]
    level = folders[:]
    for at in range(depth):
        # Below its first level, a Python package holds no other project.
        parents = [each for each in level if at < 2 or "__init__.py" not in each.names]
        paths = (
            f"{each.path}/{name}".lstrip("/")
            for each in parents
            for name in each.folders
            if not NO_PROJECTS.fullmatch(name)
        )
        looked = (look(root, path) for path in itertools.islice(paths, MAX_FOLDERS - len(folders)))
        level = [each for each in looked if not each.names & {"pyvenv.cfg", "conda-meta", ".git"}]
        folders += level
    return folders


def look(root: Path, path: str) -> Folder:
    try:
        with os.scandir(os.path.join(root, path)) as listing:
            entries = list(itertools.islice(listing, _MAX_ENTRIES))
    except OSError:
        entries = []
    names = {entry.name for entry in entries}
    if len(entries) == _MAX_ENTRIES:
        names |= {name for name in _MARKERS if os.path.exists(root / path / name)}
    return Folder(
        root, path, names, sorted(each.name for each in entries if each.is_dir(follow_symlinks=False))
    )
