"""Which suites a project has, and which of them a request concerns."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.testing.detection import detect
from devtools_mcp.testing.detection.undetected import nothing_detected
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.registry import RUNNERS
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.testing.spec import DeclaredSuite, SuiteSettings
from devtools_mcp.workspace import hidden
from devtools_mcp.workspace.paths import locate
from devtools_mcp.workspace.walk import walk_project

_FILES_LOOKED_AT = 5000


def find_suites(root: Path, settings: SuiteSettings, hide: Sequence[str] = ()) -> list[Suite]:
    """Those that the settings declare, or else those that are detected. There may be none."""
    if settings.suites:
        suites = [_declared(root, name, table, settings) for name, table in settings.suites.items()]
    else:
        suites = _detected(root, settings, hide)
    return [replace(suite, nested=_nested(suite, suites)) for suite in suites]


def named(root: Path, suites: list[Suite], name: str) -> list[Suite]:
    names = [suite.name for suite in suites]
    if not suites:
        raise nothing_detected(root)
    if name and name not in names:
        message = f"There is no suite `{name[:40]}`.{did_you_mean(name, names)}"
        raise DevtoolsError("not_found", message, f"Use one of: {', '.join(names)}.")
    return [suite for suite in suites if name in ("", suite.name)]


def select_suites(root: Path, suites: list[Suite], target: str) -> list[tuple[Suite, list[str]]]:
    """The suites that a folder, file or id concerns, each with its part of it (none: all of the suite)."""
    path = target.partition("::")[0]
    whole = [suite for suite in suites if path == target and holds(path, suite.directory)]
    around = [suite for suite in suites if suite not in whole and holds(suite.directory, path)]
    parts = [suite for suite in around if not any(holds(inner, path) for inner in suite.nested)]
    if len(parts) > 1 or (parts and whole):
        present = _suffixes_at(root, path)
        fitting = [suite for suite in parts if present.intersection(_suffixes(suite))]
        fitting = fitting or [suite for suite in parts if suite.runner == "junit"]
        parts = fitting if fitting or whole else [max(parts, key=lambda suite: len(suite.directory))]
    if not whole and not parts:
        listed = ", ".join(f"{suite.name} ({suite.directory or '.'})" for suite in suites)
        raise DevtoolsError(
            "not_found",
            f"`{path}` lies in no test suite.",
            f"The suites are: {listed}. Others can be declared under [tests.suites] in devtools.toml.",
        )
    return [*((suite, []) for suite in whole), *((suite, [target]) for suite in parts)]


def _detected(root: Path, settings: SuiteSettings, hide: Sequence[str]) -> list[Suite]:
    found = [
        (directory, runner)
        for directory, runner in detect(root)
        if not (directory and hidden.reason(directory, True, hide))
    ]
    if settings.python and not found:
        found = [("", "pytest")]
    return [
        Suite(name, runner, directory, settings.python, settings.preload)
        for name, (directory, runner) in zip(_names(found), found, strict=True)
    ]


def _declared(root: Path, name: str, table: DeclaredSuite, settings: SuiteSettings) -> Suite:
    directory = locate(root, table.directory)
    runner = table.runner.lower() or ("junit" if table.argv or table.report else "")
    if table.argv and runner in RUNNERS and runner != "junit":
        raise DevtoolsError(
            "invalid_settings",
            f"The suite {name} has both `runner` and `argv`, which is for a runner that is not built in.",
            "Remove one of them in devtools.toml.",
        )
    runner = runner or next((found for _, found in detect(root, directory, depth=0)), "pytest")
    python = table.python or settings.python
    return Suite(name, runner, directory, python, settings.preload, table.argv, table.report)


def _names(found: list[tuple[str, str]]) -> list[str]:
    """Such as could be written in devtools.toml."""
    if len(found) == 1:
        return ["tests"]
    names: list[str] = []
    for directory, runner in found:
        stem = re.sub(r"^[^A-Za-z]+", "", re.sub(r"[^A-Za-z0-9_]+", "-", directory)[-22:]) or runner
        if directory and sum(other == directory for other, _ in found) > 1:
            stem += f"-{runner}"
        numbered = (stem if number == 1 else f"{stem[:28]}-{number}" for number in itertools.count(1))
        names.append(next(name for name in numbered if name not in names))
    return names


def _nested(suite: Suite, suites: list[Suite]) -> list[str]:
    return [
        other.directory
        for other in suites
        if other.directory != suite.directory
        and holds(suite.directory, other.directory)
        and _suffixes(other) == _suffixes(suite)
    ]


def _suffixes(suite: Suite) -> tuple[str, ...]:
    return RUNNERS.get(suite.runner, ())


def _suffixes_at(root: Path, path: str) -> set[str]:
    below = itertools.islice(walk_project(str(root / path)), _FILES_LOOKED_AT)
    return {os.path.splitext(name)[1] for name in (path, *(each[0] for each in below))}
