"""Finds the installed packages that need one of the project's own, as a plugin needs its host.

Node.js looks for a package's dependencies from that package's real path. From the real node_modules,
a workspace's link leads to the real project, which a copy must not use. So these packages are copied too.
"""

import json
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.storage import read_small
from devtools_mcp.toolchains.toolchain import table_at
from devtools_mcp.workspace.walk import DirEntry

_NEEDS = ("dependencies", "peerDependencies", "optionalDependencies")
_IMPORT = re.compile(rb"""(?:require\(|import\(|from |import )["']((?:@[\w.-]+/)?\w[\w.-]*)""")
_ENTRY_BYTES = 64 << 10


class _Package(NamedTuple):
    name: str
    folder: str


def dependents_of_project(root: str, module_folders: list[str]) -> set[str]:
    """The folders of those packages, and of each package that needs one of them."""
    needed: set[str] = set()
    for top in module_folders:
        needed |= {name for name, entry in _entries(top) if _is_own(root, entry)}
    if not needed:
        return set()
    packages = [package for top in module_folders for package in _installed(top)]
    waiting = {package: _needs_of(package) for package in packages}
    folders = set()
    while found := [package for package, needs in waiting.items() if needs & needed]:
        for package in found:
            del waiting[package]
            needed.add(package.name)
            folders.add(package.folder)
    return folders


def _is_own(root: str, entry: DirEntry) -> bool:
    """Whether it is a link to a folder of the project."""
    if not entry.is_symlink():
        return False
    target = os.path.normpath(os.path.join(os.path.dirname(entry.path), os.readlink(entry.path)))
    relative = os.path.relpath(target, root).split(os.sep)
    return relative[0] != ".." and "node_modules" not in relative


def _installed(top: str) -> Iterator[_Package]:
    """As npm and yarn lay them out, and in pnpm's store."""
    in_store = [os.path.join(entry.path, "node_modules") for entry in _list(os.path.join(top, ".pnpm"))]
    for folder in (top, *in_store):
        for name, entry in _entries(folder):
            if entry.is_dir(follow_symlinks=False):
                yield _Package(name, entry.path)


def _needs_of(package: _Package) -> set[str]:
    """What it declares, and what its first file imports, as hoisting lets it do without declaring."""
    try:
        manifest = json.loads(read_small(os.path.join(package.folder, "package.json")) or b"{}")
    except (ValueError, RecursionError):
        return set()
    if not isinstance(manifest, dict):
        return set()
    needs = {name for key in _NEEDS for name in table_at(manifest, key)}
    main = os.path.normpath(os.path.join(package.folder, str(manifest.get("main", "index.js"))))
    if main.startswith(package.folder + os.sep):
        needs |= {name.decode() for name in _IMPORT.findall(read_small(main, _ENTRY_BYTES) or b"")}
    return needs


def _entries(modules: str) -> Iterator[tuple[str, DirEntry]]:
    """Each package's name in a node_modules folder, with its entry."""
    for entry in _list(modules):
        if entry.name.startswith("@"):
            yield from ((f"{entry.name}/{inner.name}", inner) for inner in _list(entry.path))
        elif not entry.name.startswith("."):
            yield entry.name, entry


def _list(folder: str) -> list[DirEntry]:
    if os.path.islink(folder):
        return []
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
