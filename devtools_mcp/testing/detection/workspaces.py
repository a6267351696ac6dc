"""Finds the JavaScript suites that one script further up runs, as in a workspace.

They are run through that script, as it may build them first, or leave some out.
"""

import posixpath
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from devtools_mcp.testing.runners.javascript import scripts
from devtools_mcp.testing.runners.registry import is_javascript
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.toolchains.toolchain import text_of
from devtools_mcp.workspace.globs import Rules

_YAML_PACKAGES = re.compile(r"(?ms)^packages:(.*?)(?=^[^\s#-]|\Z)")
_YAML_ITEM = re.compile(r"""[-\[,]\s*["']?([^\s"',\[\]#]+)""")


def group(root: Path, suites: list[Suite]) -> list[Suite]:
    """`suites`, with each that such a script runs moved into the `members` of the script's suite."""
    javascript = [suite for suite in suites if is_javascript(suite.runner)]
    members: dict[str, list[Suite]] = {}
    for suite in javascript:
        if (top := _top_of(root, suite.directory)) is not None:
            members.setdefault(top, []).append(suite)
    grouped = [suite for group in members.values() for suite in group]
    result = [suite for suite in suites if suite not in grouped]
    for top, group in members.items():
        if own := next((suite for suite in javascript if suite.directory == top and suite in result), None):
            result[result.index(own)] = replace(own, members=group)
        else:
            name = _free_name([*suites, *result])
            result.append(replace(group[0], name=name, directory=top, members=group, has_own_tests=False))
    return sorted(result, key=lambda suite: suite.directory)


def _top_of(root: Path, directory: str) -> str | None:
    """The outermost folder above `directory` whose test script is meant to run its tests."""
    parts = directory.split("/") if directory else []
    for depth in range(len(parts)):
        top, below = "/".join(parts[:depth]), "/".join(parts[depth:])
        manifest = scripts.own_manifest(root / top)
        if not scripts.has_script(manifest, "test"):
            continue
        if _is_in_workspace(root / top, manifest, below) or _is_named_in_script(manifest, below):
            return top
    return None


def _is_in_workspace(folder: Path, manifest: dict[str, Any], package: str) -> bool:
    listed = manifest.get("workspaces")
    if isinstance(listed, dict):
        listed = listed.get("packages")
    patterns = [str(each) for each in listed] if isinstance(listed, list) else []
    if section := _YAML_PACKAGES.search(text_of(folder / "pnpm-workspace.yaml")):
        patterns += _YAML_ITEM.findall(re.sub(r"(?m)#.*", "", section[1]))
    if not patterns:
        return (folder / "lerna.json").is_file() or (folder / "nx.json").is_file()
    return Rules(map(_anchored, patterns)).covers(package, True)


def _anchored(pattern: str) -> str:
    """A workspace's pattern in .gitignore's syntax."""
    sign = "!" if pattern.startswith("!") else ""
    return f"{sign}/{posixpath.normpath(pattern.removeprefix('!'))}"


def _is_named_in_script(manifest: dict[str, Any], package: str) -> bool:
    """As in `cd web && npm test`, or `npm --prefix=web test`."""
    for words in scripts.commands_of(manifest, ["test"]):
        starts_there = {"cd", "(cd", "npm", "pnpm", "yarn", "bun"}.intersection(words[:1])
        if starts_there and any(posixpath.normpath(word.rpartition("=")[2]) == package for word in words):
            return True
    return False


def _free_name(suites: list[Suite]) -> str:
    taken = {suite.name for suite in suites}
    names = ["workspace", *(f"workspace-{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)
