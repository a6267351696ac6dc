"""From a folder, a file or a test's id to the package, target and filter that cargo takes."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.runners.places import holds, project_file, source_of
from devtools_mcp.toolchains.toolchain import toml_of

_DOCTEST = re.compile(r"(.*?) ?\(line \d+\).*")
_NAME = re.compile(r"\w[\w-]*")  # cargo would take `*` or `[` for a pattern
_KINDS = {"tests": "test", "examples": "example", "benches": "bench", "src/bin": "bin"}
_EVERY = {"test": "--test=*", "example": "--examples", "bench": "--benches", "bin": "--bins"}


@dataclass
class Choice:
    packages: list[str] = field(default_factory=list)  # none: all
    flags: list[str] = field(default_factory=list)  # none: every target
    filter: str = ""
    exact: bool = False


def choice_for(sandbox: SandboxPaths, directory: str, test: str) -> Choice:
    path, _, name = test.partition("::")
    folder = path
    while folder != directory and folder and not project_file(sandbox, "Cargo.toml", folder):
        folder = posixpath.dirname(folder)
    manifest = _manifest(sandbox, folder)
    below = (
        _package_names(sandbox, path)
        if path != folder and os.path.isdir(Path(sandbox.policy.root, path))
        else []
    )
    own = _name_in(manifest.get("package"))
    if below or not own:
        return Choice(below)
    inner = path[len(folder) :].strip("/")
    if doctest := _DOCTEST.fullmatch(name):
        item = re.match(r"[\w:]*", doctest[1])
        return Choice([own], ["--doc"], item[0] if item and item[0] else posixpath.basename(path))
    flags, module = _target(sandbox, folder, manifest, inner)
    return Choice([own], flags, name or module, exact=bool(name))


def has_own_harness(sandbox: SandboxPaths, directory: str) -> bool:
    """Such a test target may refuse the options of the standard one."""
    for folder in _package_folders(sandbox, directory):
        manifest = _manifest(sandbox, folder)
        tests = manifest.get("test")
        targets = [manifest.get("lib"), *tests] if isinstance(tests, list) else [manifest.get("lib")]
        if any(isinstance(target, dict) and target.get("harness") is False for target in targets):
            return True
    return False


def _target(
    sandbox: SandboxPaths, folder: str, manifest: dict[str, Any], inner: str
) -> tuple[list[str], str]:
    """The flags for the target that holds a path of the package, and the module that the path is."""
    declared = {
        posixpath.normpath(str(table.get("path"))): f"--{kind}={name}"
        for kind in _KINDS.values()
        if isinstance(tables := manifest.get(kind), list)
        for table in tables
        if (name := _name_in(table))
    }
    if inner in declared:
        return [declared[inner]], ""
    for top, kind in _KINDS.items():
        if holds(top, inner):
            first, _, rest = inner[len(top) + 1 :].partition("/")
            main = posixpath.join(top, first, "main.rs")
            name = first.removesuffix(".rs")
            if main in declared:
                return [declared[main]], _module(rest)
            is_target = project_file(sandbox, main, folder) or (
                first.endswith(".rs") and manifest["package"].get("autotests", True)
            )
            if is_target and _NAME.fullmatch(name):
                return [f"--{kind}={name}"], _module(rest)
            return [_EVERY[kind]], _module(inner[len(top) + 1 :])
    if not holds("src", inner) or inner == "src":
        return [], ""
    has_library = "lib" in manifest or project_file(sandbox, "src/lib.rs", folder)
    flags = {"src/lib.rs": ["--lib"], "src/main.rs": ["--bins"]}.get(
        inner, ["--lib", "--bins"] if has_library else ["--bins"]
    )
    return flags, _module(inner.removeprefix("src/"))


def _module(path: str) -> str:
    parts = re.sub(r"(?:^(?:lib|main)|(?:^|/)mod)?\.rs$", "", path)
    return parts.replace("/", "::") + "::" if parts else ""


def _package_folders(sandbox: SandboxPaths, top: str) -> list[str]:
    """Each ends in a slash, or is empty."""
    root = Path(sandbox.policy.root)
    found = [each for pattern in ("", "*/", "*/*/") for each in (root / top).glob(f"{pattern}Cargo.toml")]
    return [each.relative_to(root).as_posix().removesuffix("Cargo.toml") for each in found]


def _package_names(sandbox: SandboxPaths, top: str) -> list[str]:
    if re.search(r"(?:^|/)(?:src|tests)(?:/|$)", top):  # packages in there are fixtures
        return []
    names = (_name_in(_manifest(sandbox, folder).get("package")) for folder in _package_folders(sandbox, top))
    return [name for name in names if name]


def _name_in(table: object) -> str:
    name = table.get("name") if isinstance(table, dict) else None
    return name if isinstance(name, str) and _NAME.fullmatch(name) else ""


def _manifest(sandbox: SandboxPaths, folder: str) -> dict[str, Any]:
    return toml_of(source_of(sandbox, posixpath.join(folder, "Cargo.toml")))
