"""Tells the runners for JavaScript apart, also in a workspace."""

import re
from typing import Any

from devtools_mcp.testing.detection.folders import SAMPLED_FILES, Folder, Found
from devtools_mcp.testing.runners.javascript.scripts import find_runner
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.toolchains.package_json import dependencies_of, manifest_of
from devtools_mcp.workspace.skip_lists import is_skipped_for_suites

_CONFIG = re.compile(r"(?:vitest|jest)\.(?:config|workspace)\.")
_PROJECTS_KEY = r"\b(?:projects|workspace)['\"]? *:"
_NODE_TEST = re.compile(r"(?:(?:.*[._-])?test|index)\.[cm]?[jt]s")
_BUN_TEST = re.compile(r".*[._](?:test|spec)\.[cm]?[jt]sx?")


def suites(packages: list[Folder]) -> list[Found]:
    found: list[Found] = []
    umbrellas: list[Found] = []  # these run the packages below them as their own `projects`
    guessed: list[Found] = []
    for package in packages:
        manifest = manifest_of(package.full)
        stated = _stated(package, manifest)
        runner = stated or _guess(package, manifest)
        if not runner or any(holds(path, package.path) and runner == outer for path, outer in umbrellas):
            continue
        suite = (package.path, runner)
        found.append(suite)
        if _runs_other_projects(package, manifest):
            umbrellas.append(suite)
        elif not stated:
            guessed.append(suite)
    # A workspace's top often lists a runner only for its packages to use, and is no suite itself.
    return [suite for suite in found if suite not in guessed or not _has_suites_below(suite[0], found)]


def _has_suites_below(folder: str, found: list[Found]) -> bool:
    return any(path != folder and holds(folder, path) for path, _ in found)


def _stated(package: Folder, manifest: dict[str, Any]) -> str:
    if runner := find_runner(manifest).runner:
        return runner
    configs = [name for name in package.names if _CONFIG.match(name)]
    if configs:
        # With both, the project is moving from jest to vitest.
        return "vitest" if any(name.startswith("vitest") for name in configs) else "jest"
    if "jest" in manifest:
        return "jest"
    has_mocharc = any(name.startswith(".mocharc") for name in package.names)
    return "mocha" if has_mocharc or "mocha" in manifest else ""


def _guess(package: Folder, manifest: dict[str, Any]) -> str:
    for runner in ("vitest", "jest", "mocha"):
        if runner in dependencies_of(manifest):
            return runner
    # `node --test` may be started through a wrapper or a Makefile.
    if _samples_mention(_places_of_tests(package), _NODE_TEST, r"""["']node:test["']"""):
        return "node"
    if _uses_bun_test(package):
        return "bun"
    return "playwright" if any(name.startswith("playwright.config.") for name in package.names) else ""


def _places_of_tests(package: Folder) -> list[Folder]:
    """A test folder may hold only helpers and further folders."""
    tops = package.test_folders()
    below = [top.child(name) for top in tops for name in sorted(top.folders)[:SAMPLED_FILES]]
    return [package, *tops, *(each for each in below if not _is_sample_project(each))]


def _is_sample_project(folder: Folder) -> bool:
    return "package.json" in folder.names or is_skipped_for_suites(folder.full.name)


def _uses_bun_test(package: Folder) -> bool:
    places = [package, *package.test_folders()]
    if "src" in package.folders:
        places.append(package.child("src"))
    return _samples_mention(places, _BUN_TEST, "bun:test") or package.mentions("bunfig.toml", r"^\[test\]")


def _samples_mention(places: list[Folder], names: re.Pattern[str], pattern: str) -> bool:
    files = [(place, name) for place in places for name in sorted(place.names) if names.fullmatch(name)]
    return any(place.mentions(name, pattern) for place, name in files[:SAMPLED_FILES])


def _runs_other_projects(package: Folder, manifest: dict[str, Any]) -> bool:
    if "projects" in str(manifest.get("jest")):
        return True
    configs = [name for name in package.names if _CONFIG.match(name) or name.startswith("vite.config.")]
    return any("workspace" in name or package.mentions(name, _PROJECTS_KEY) for name in configs)
