"""Playwright's tests often stand beside a package's others, with a script of their own such as `test:e2e`."""

import itertools
import posixpath
import re
from dataclasses import replace
from pathlib import Path

from devtools_mcp.testing.runners.javascript import scripts
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.registry import is_javascript
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.toolchains.toolchain import table_at, text_of
from devtools_mcp.workspace.walk import walk_project

_TEST_FOLDER = re.compile(r"""\btestDir: *["'`]([^"'`]+)""")
_TEST_FILE = re.compile(r"\.(?:spec|test|e2e|setup)\.[cm]?[jt]sx?$")
_FIXTURE = re.compile(r"async *\( *\{[^}]*\b(?:page|request|context|browser)\b")
_OTHER_RUNNER = re.compile(r"""["'](?:vitest|node:test|bun:test|@jest/globals)["']""")
_NOT_A_PLAIN_RUN = re.compile(r"--(?:ui|debug|headed|list|update-snapshots)\b|-u$")
_FILES_LOOKED_AT = 2000
_FILES_READ = 30


def with_its_suites(root: Path, suites: list[Suite]) -> list[Suite]:
    """Detected `suites`, and one more for each package whose test script leaves its Playwright tests out."""
    result = [_with_script(root, suite) for suite in suites]
    for package in (each for suite in suites for each in (suite, *suite.members)):
        if not is_javascript(package.runner) or not _config_of(root, package):
            continue
        manifest = scripts.own_manifest(root / package.directory)
        is_covered = package.runner == "playwright" and package.has_own_tests
        if not is_covered and not scripts.find_runner(manifest, "playwright", ["test"]).runner:
            taken = {suite.name for suite in result}
            name = f"{package.name}-playwright" if "playwright" in taken else "playwright"
            own = Suite(
                name, "playwright", package.directory, package.python, is_declared=True, on_request=True
            )
            result.append(replace(own, script=_script_of(root, package)))
    return result


def kinds_at(root: Path, suite: Suite, path: str) -> set[bool]:
    """For the test files at `path`: True if some are this suite's, and False if some are not."""
    below = itertools.islice(walk_project(str(root / path)), _FILES_LOOKED_AT)
    files = [posixpath.join(path, name) for name, _, _ in below if _TEST_FILE.search(name)]
    stated = _TEST_FOLDER.search(text_of(_config_of(root, suite) or root))
    folder = posixpath.normpath(posixpath.join(suite.directory, stated[1] if stated else "."))
    kinds = set()
    for file in files[:_FILES_READ] or [path]:
        text = text_of(root / file)
        is_in_its_folder = folder == "." or holds(folder, file)
        looks_like_its = is_in_its_folder and _FIXTURE.search(text) and not _OTHER_RUNNER.search(text)
        kinds.add(holds(suite.directory, file) and bool("@playwright/test" in text or looks_like_its))
    return kinds


def _with_script(root: Path, suite: Suite) -> Suite:
    has_test_script = scripts.has_script(scripts.own_manifest(root / suite.directory), "test")
    if suite.runner != "playwright" or has_test_script:
        return suite
    return replace(suite, script=_script_of(root, suite))


def _config_of(root: Path, suite: Suite) -> Path | None:
    return next((root / suite.directory).glob("playwright.config.*"), None)


def _script_of(root: Path, suite: Suite) -> str:
    """The one with the shortest name that simply runs them. Empty if there is none."""
    manifest = scripts.own_manifest(root / suite.directory)
    for name in sorted(table_at(manifest, "scripts"), key=len):
        script = scripts.find_runner(manifest, "playwright", [name])
        is_plain = script.runner and not any(map(_NOT_A_PLAIN_RUN.match, script.words))
        # Nobody asked for a script such as `ci` or `release`, which may do much else.
        if (
            is_plain
            and re.search(r"test|e2e|playwright", name)
            and scripts.count_runners(manifest, name) == 1
        ):
            return name
    return ""
