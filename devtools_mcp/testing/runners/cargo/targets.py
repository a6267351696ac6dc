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
_ALL_OF_KIND = {"test": "--test=*", "example": "--examples", "bench": "--benches", "bin": "--bins"}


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
    is_inner_folder = path != folder and os.path.isdir(Path(sandbox.policy.root, path))
    packages_below = _package_names(sandbox, path) if is_inner_folder else []
    package = _name_in(manifest.get("package"))
    if packages_below or not package:
        return Choice(packages_below)
    inner = path[len(folder) :].strip("/")
    if doctest := _DOCTEST.fullmatch(name):
        item = re.match(r"[\w:]+", doctest[1])
        return Choice([package], ["--doc"], item[0] if item else posixpath.basename(path))
    flags, module = _target(sandbox, folder, manifest, inner)
    return Choice([package], flags, name or module, exact=bool(name))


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
    declared = _declared_targets(manifest)
    if inner in declared:
        return [declared[inner]], ""
    for top, kind in _KINDS.items():
        if not holds(top, inner):
            continue
        below = inner[len(top) + 1 :]
        first, _, rest = below.partition("/")
        main = posixpath.join(top, first, "main.rs")
        if main in declared:
            return [declared[main]], _module(rest)
        name = first.removesuffix(".rs")
        is_single_file = first.endswith(".rs") and manifest["package"].get("autotests", True)
        is_target = is_single_file or project_file(sandbox, main, folder)
        if is_target and _NAME.fullmatch(name):
            return [f"--{kind}={name}"], _module(rest)
        return [_ALL_OF_KIND[kind]], _module(below)
    if not holds("src", inner) or inner == "src":
        return [], ""
    has_library = "lib" in manifest or project_file(sandbox, "src/lib.rs", folder)
    if inner == "src/lib.rs":
        flags = ["--lib"]
    elif inner == "src/main.rs" or not has_library:
        flags = ["--bins"]
    else:
        flags = ["--lib", "--bins"]
    return flags, _module(inner.removeprefix("src/"))


def _declared_targets(manifest: dict[str, Any]) -> dict[str, str]:
    """The path of each [[test]], [[bin]] and so on, with the flag that selects it."""
    declared = {}
    for kind in _KINDS.values():
        tables = manifest.get(kind)
        if not isinstance(tables, list):
            continue
        for table in tables:
            if name := _name_in(table):
                path = posixpath.normpath(str(table.get("path")))
                declared[path] = f"--{kind}={name}"
    return declared


def _module(path: str) -> str:
    """`a/b.rs` and `a/b/mod.rs` give `a::b::`. A crate's first file gives nothing."""
    stem = re.sub(r"(?:^(?:lib|main)|(?:^|/)mod)?\.rs$", "", path)
    return stem.replace("/", "::") + "::" if stem else ""


def _package_folders(sandbox: SandboxPaths, top: str) -> list[str]:
    """Each ends in a slash, or is empty."""
    root = Path(sandbox.policy.root)
    manifests: list[Path] = []
    for pattern in ("Cargo.toml", "*/Cargo.toml", "*/*/Cargo.toml"):
        manifests += (root / top).glob(pattern)
    return [each.relative_to(root).as_posix().removesuffix("Cargo.toml") for each in manifests]


def _package_names(sandbox: SandboxPaths, top: str) -> list[str]:
    if re.search(r"(?:^|/)(?:src|tests)(?:/|$)", top):  # packages in there are fixtures
        return []
    manifests = [_manifest(sandbox, folder) for folder in _package_folders(sandbox, top)]
    names = [_name_in(manifest.get("package")) for manifest in manifests]
    return [name for name in names if name]


def _name_in(table: object) -> str:
    name = table.get("name") if isinstance(table, dict) else None
    return name if isinstance(name, str) and _NAME.fullmatch(name) else ""


def _manifest(sandbox: SandboxPaths, folder: str) -> dict[str, Any]:
    return toml_of(source_of(sandbox, posixpath.join(folder, "Cargo.toml")))
