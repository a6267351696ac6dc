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
from devtools_mcp.testing.ids import file_of
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.registry import RUNNERS, is_javascript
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
    suites = [replace(suite, nested=_nested(suite, suites)) for suite in suites]
    if settings.suites or not any(is_javascript(suite.runner) for suite in suites):
        return suites
    from devtools_mcp.testing.detection import playwright  # late, to keep Python projects quick

    return playwright.with_its_suites(root, suites)


def choose_all(
    root: Path, suites: list[Suite], name: str, targets: list[str]
) -> list[tuple[Suite, list[str]]]:
    """As `choose`, with each suite once for all the targets."""
    chosen: dict[str, tuple[Suite, list[str]]] = {}
    for target in targets:
        for suite, ids in choose(root, suites, name, target):
            _, earlier = chosen.get(suite.name, (suite, ids))
            chosen[suite.name] = suite, list(dict.fromkeys(earlier + ids)) if earlier and ids else []
    return list(chosen.values())


def choose(root: Path, suites: list[Suite], name: str, target: str) -> list[tuple[Suite, list[str]]]:
    """What a request concerns, as in `select_suites`. A package is run as a part of its workspace."""
    chosen = []
    for suite, ids in select_suites(root, _offered(root, suites, name, target), target):
        if top := next((other for other in suites if suite in other.members), None):
            chosen.append((top, ids or [suite.directory]))
        else:
            chosen.append((suite, ids))
    return chosen


def _offered(root: Path, suites: list[Suite], name: str, target: str) -> list[Suite]:
    """A suite that runs on request is asked for by its name, or by the path of its tests."""
    if name or not any(suite.on_request for suite in suites):
        return named(root, suites, name)
    from devtools_mcp.testing.detection import playwright

    for suite in suites:
        if suite.on_request and target and playwright.kinds_at(root, suite, file_of(target)) == {True}:
            return [suite]
    return [suite for suite in suites if not suite.on_request]


def named(root: Path, suites: list[Suite], name: str) -> list[Suite]:
    if name:
        suites = [each for suite in suites for each in (suite, *suite.members)]
    names = [suite.name for suite in suites]
    if not suites:
        raise nothing_detected(root)
    if name and name not in names:
        message = f"There is no suite `{name[:40]}`.{did_you_mean(name, names)}"
        raise DevtoolsError("not_found", message, f"Use one of: {', '.join(names)}.")
    return [suite for suite in suites if name in ("", suite.name)]


def select_suites(root: Path, suites: list[Suite], target: str) -> list[tuple[Suite, list[str]]]:
    """The suites that a folder, file or id concerns, each with its part of it (none: all of the suite)."""
    path = file_of(target)
    whole = [suite for suite in suites if path == target and holds(path, suite.directory)]
    around = [suite for suite in suites if suite not in whole and holds(suite.directory, path)]
    parts = [suite for suite in around if not any(holds(inner, path) for inner in suite.nested)]
    if len(parts) > 1 or (parts and whole):
        fitting = _in_the_language_at(root, path, parts)
        if fitting or whole:
            parts = fitting
        else:
            innermost = max(parts, key=lambda suite: len(suite.directory))
            parts = [innermost]
    if not whole and not parts:
        listed = ", ".join(f"{suite.name} ({suite.directory or '.'})" for suite in suites)
        raise DevtoolsError(
            "not_found",
            f"`{path}` lies in no test suite.",
            f"The suites are: {listed}. Run other tests with run_program, if you have that tool. "
            "A person can declare them under [tests.suites] in devtools.toml.",
        )
    selected: list[tuple[Suite, list[str]]] = [(suite, []) for suite in whole]
    selected += [(suite, [target]) for suite in parts]
    return selected


def _in_the_language_at(root: Path, path: str, suites: list[Suite]) -> list[Suite]:
    """The suites that have test files like those at `path`, or else those whose language is unknown."""
    present = _suffixes_at(root, path)
    fitting = [suite for suite in suites if present.intersection(_suffixes(suite))]
    return fitting or [suite for suite in suites if suite.runner == "junit"]


def _detected(root: Path, settings: SuiteSettings, hide: Sequence[str]) -> list[Suite]:
    found = []
    for directory, runner in detect(root):
        is_hidden = directory and hidden.reason(directory, True, hide)
        if not is_hidden:
            found.append((directory, runner))
    if settings.python and not found:
        found = [("", "pytest")]
    suites = [
        Suite(name, runner, directory, settings.python, settings.preload)
        for name, (directory, runner) in zip(_names(found), found, strict=True)
    ]
    if not any(suite.directory and is_javascript(suite.runner) for suite in suites):
        return suites
    from devtools_mcp.testing.detection import workspaces  # late, to keep Python projects quick

    return workspaces.group(root, suites)


def _declared(root: Path, name: str, table: DeclaredSuite, settings: SuiteSettings) -> Suite:
    directory = locate(root, table.directory)
    runner = table.runner.lower()
    if not runner and (table.argv or table.report):
        runner = "junit"
    if table.argv and runner in RUNNERS and runner != "junit":
        raise DevtoolsError(
            "invalid_settings",
            f"The suite {name} has both `runner` and `argv`, which is for a runner that is not built in.",
            "A person can remove one of them in devtools.toml.",
        )
    if not runner:
        detected = [found for _, found in detect(root, directory, depth=0)]
        runner = detected[0] if detected else "pytest"
    python = table.python or settings.python
    suite = Suite(name, runner, directory, python, settings.preload, table.argv, table.report)
    return replace(suite, script=table.script, is_declared=True)


def _names(found: list[tuple[str, str]]) -> list[str]:
    """A name for each detected suite, which would also be valid in devtools.toml."""
    if len(found) == 1:
        return ["tests"]
    directories = [directory for directory, _ in found]
    names: list[str] = []
    for directory, runner in found:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", directory)[-22:]
        stem = re.sub(r"^[^A-Za-z]+", "", stem) or runner
        if directory and directories.count(directory) > 1:
            stem += f"-{runner}"
        name, number = stem, 1
        while name in names:
            number += 1
            name = f"{stem[:28]}-{number}"
        names.append(name)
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
    names = [path, *(name for name, _, _ in below)]
    return {os.path.splitext(name)[1] for name in names}
