"""Tells pytest, unittest and Django apart."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.detection.folders import (
    PYTEST_FILES,
    PYTHON_PROJECT,
    SAMPLED_FILES,
    Folder,
    Found,
)
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import table_at, text_of, toml_of
from devtools_mcp.workspace.skip_lists import is_skipped_for_suites

_PYTHON_SETTINGS = re.compile(r"pyproject\.toml|setup\.(?:cfg|py)|tox\.ini|Pipfile|.*requirements.*\.txt")
_SIGN_OF_PYTEST = re.compile(r"(?m)^(?:import pytest|from pytest|(?:async )?def test)")
_PYTHON_TEST = re.compile(r"test.*\.py|.*_test\.py")


def suites(folders: list[Folder]) -> list[Found]:
    """Tests belong to the nearest project around them, and an outer project's runner collects them all."""
    projects = [each for each in folders if each.names & PYTHON_PROJECT or each is folders[0]]
    found: list[Found] = []
    for project in projects:
        if any(holds(path, project.path) for path, _ in found):
            continue
        if runner := _runner_of(project, projects, folders):
            found.append((project.path, runner))
    return found


def _runner_of(project: Folder, projects: list[Folder], folders: list[Folder]) -> str:
    """Empty if the project has no sign of tests."""
    if project.names & PYTEST_FILES or _configures_pytest(project):
        return "pytest"
    if project.mentions("manage.py", "django"):
        around = [each for each in projects if holds(each.path, project.path)]
        uses_pytest = any(_lists(each, "pytest[-_]django") for each in around)
        return "pytest" if uses_pytest else "django"
    files = list(itertools.islice(_own_tests(project, projects, folders), SAMPLED_FILES))
    if not files:
        return ""
    if _lists(project, r"\bpytest\b") or not all(_needs_only_unittest(file) for file in files):
        return "pytest"
    return "pytest" if _has_pytest(project.root, project.path) else "unittest"


def _own_tests(project: Folder, projects: list[Folder], folders: list[Folder]) -> Iterator[Path]:
    """Its test files, without those of the projects inside it."""
    inner = [each.path for each in projects if each is not project and holds(project.path, each.path)]
    for folder in folders:
        if holds(project.path, folder.path) and not any(holds(path, folder.path) for path in inner):
            yield from _tests_at(folder)


def is_used(folders: list[Folder]) -> bool:
    return any(each.names & PYTHON_PROJECT or any(map(_is_python, each.names)) for each in folders)


def _configures_pytest(folder: Folder) -> bool:
    if "pyproject.toml" in folder.names:
        pyproject = toml_of(text_of(folder.full / "pyproject.toml"))
        if "pytest" in table_at(pyproject, "tool"):
            return True
    return any(folder.mentions(name, r"^\[(?:tool[.:])?pytest") for name in ("setup.cfg", "tox.ini"))


def _lists(folder: Folder, package: str) -> bool:
    return any(folder.mentions(name, package) for name in folder.names if _PYTHON_SETTINGS.fullmatch(name))


def _tests_at(folder: Folder) -> list[Path]:
    """Some test files in a folder, its tests folder or one level below that."""
    places = [folder]
    for tests in folder.test_folders():
        places.append(tests)
        if not any(map(_PYTHON_TEST.fullmatch, tests.names)):
            inner = [name for name in tests.folders if not is_skipped_for_suites(name)]
            places += [tests.child(name) for name in inner[:10]]
    return [
        place.full / name
        for place in places
        for name in sorted(filter(_is_python, place.names))
        if name == "conftest.py" or _PYTHON_TEST.fullmatch(name)
    ]


def _is_python(name: str) -> bool:
    return name.endswith(".py")


def _needs_only_unittest(file: Path) -> bool:
    text = text_of(file)
    return "TestCase" in text and not _SIGN_OF_PYTEST.search(text)


def _has_pytest(root: Path, directory: str) -> bool:
    try:
        prefix = Path(find_python(root, directory).program).parent.parent
    except DevtoolsError:
        return False
    sites = ("lib/*/site-packages", "lib/*/dist-packages", "Lib/site-packages")
    return any(any(prefix.glob(f"{site}/pytest")) for site in sites)
