"""Tells pytest, unittest and Django apart."""

import itertools
import re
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
from devtools_mcp.toolchains.toolchain import text_of
from devtools_mcp.workspace.skip_lists import is_skipped_for_suites

_PYTHON_SETTINGS = re.compile(r"pyproject\.toml|setup\.(?:cfg|py)|tox\.ini|Pipfile|.*requirements.*\.txt")
_PYTHON_TEST = re.compile(r"test.*\.py|.*_test\.py")


def suites(root: Path, folders: list[Folder]) -> list[Found]:
    """Tests belong to the nearest project around them, and an outer project's runner collects them all."""
    projects = [each for each in folders if each.names & PYTHON_PROJECT or each is folders[0]]
    found: list[Found] = []
    for project in projects:
        if any(holds(path, project.path) for path, _ in found):
            continue
        inner = [each.path for each in projects if each is not project and holds(project.path, each.path)]
        own = (each for each in folders if holds(project.path, each.path))
        own = (each for each in own if not any(holds(path, each.path) for path in inner))
        if project.names & PYTEST_FILES or _configures_pytest(project):
            found.append((project.path, "pytest"))
        elif project.mentions("manage.py", "django"):
            around = [each for each in projects if holds(each.path, project.path)]
            uses_pytest = any(_lists(each, "pytest[-_]django") for each in around)
            found.append((project.path, "pytest" if uses_pytest else "django"))
        elif files := list(
            itertools.islice((path for each in own for path in _tests_at(root, each)), SAMPLED_FILES)
        ):
            plain = not _lists(project, r"\bpytest\b") and all(map(_needs_only_unittest, files))
            found.append(
                (project.path, "unittest" if plain and not _has_pytest(root, project.path) else "pytest")
            )
    return found


def is_used(folders: list[Folder]) -> bool:
    return any(each.names & PYTHON_PROJECT or any(map(_is_python, each.names)) for each in folders)


def _configures_pytest(folder: Folder) -> bool:
    return any(
        folder.mentions(name, r"^\[(?:tool[.:])?pytest")
        for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )


def _lists(folder: Folder, package: str) -> bool:
    return any(folder.mentions(name, package) for name in folder.names if _PYTHON_SETTINGS.fullmatch(name))


def _tests_at(root: Path, folder: Folder) -> list[Path]:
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
    return "TestCase" in text and not re.search(
        r"(?m)^(?:import pytest|from pytest|(?:async )?def test)", text
    )


def _has_pytest(root: Path, directory: str) -> bool:
    try:
        prefix = Path(find_python(root, directory).program).parent.parent
    except DevtoolsError:
        return False
    return any(
        any(prefix.glob(f"{site}-packages/pytest")) for site in ("lib/*/site", "lib/*/dist", "Lib/site")
    )
