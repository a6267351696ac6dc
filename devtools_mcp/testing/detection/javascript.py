"""Tells vitest, jest and `node --test` apart, also in a workspace."""

import re
from typing import Any

from devtools_mcp.testing.detection.folders import SAMPLED_FILES, Folder, Found
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.scripts import test_script
from devtools_mcp.toolchains.node import dependencies_of, manifest_of

_CONFIG = re.compile(r"(?:vitest|jest)\.(?:config|workspace)\.")
_NODE_TEST = re.compile(r".*[._-]test\.[cm]?js")


def suites(packages: list[Folder]) -> list[Found]:
    found: list[Found] = []
    gathering: list[Found] = []  # these run the packages below them as their own `projects`
    guessed: list[Found] = []
    for package in packages:
        manifest = manifest_of(package.full)
        stated = _stated(package, manifest)
        runner = stated or _guess(package, manifest)
        if not runner or any(holds(path, package.path) and runner == outer for path, outer in gathering):
            continue
        found.append(suite := (package.path, runner))
        if _gathers(package, manifest):
            gathering.append(suite)
        elif not stated:
            guessed.append(suite)
    # A workspace's top often only holds the runner for its packages.
    tops = [top for top in guessed if any(path != top[0] and holds(top[0], path) for path, _ in found)]
    return [each for each in found if each not in tops]


def _stated(package: Folder, manifest: dict[str, Any]) -> str:
    if runner := test_script(manifest).runner:
        return runner
    if configs := list(filter(_CONFIG.match, package.names)):
        return max(configs).partition(".")[0]  # vitest, in a project that is moving to it
    return "jest" if "jest" in manifest else ""


def _guess(package: Folder, manifest: dict[str, Any]) -> str:
    if listed := [name for name in ("vitest", "jest") if name in dependencies_of(manifest)]:
        return listed[0]
    # `node --test` may be started through a wrapper or a Makefile.
    places = [package, *package.test_folders()]
    files = [(place, name) for place in places for name in sorted(place.names) if _NODE_TEST.fullmatch(name)]
    imported = any(place.mentions(name, r"""["']node:test["']""") for place, name in files[:SAMPLED_FILES])
    return "node" if imported else ""


def _gathers(package: Folder, manifest: dict[str, Any]) -> bool:
    settings = [name for name in package.names if _CONFIG.match(name) or name.startswith("vite.config.")]
    return "projects" in str(manifest.get("jest")) or any(
        "workspace" in name or package.mentions(name, r"\b(?:projects|workspace)['\"]? *:")
        for name in settings
    )
