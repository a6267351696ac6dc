"""What npm and pnpm share: package.json, node_modules, and a stage that holds both."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import trees
from devtools_mcp.packages.commit import check_place
from devtools_mcp.packages.detect import node_patterns
from devtools_mcp.packages.model import ANY_REGISTRY, Package, outside_source
from devtools_mcp.packages.originals import Originals, in_style_of, inside, invalid_file
from devtools_mcp.packages.registries import NPM, Registries, plain_url
from devtools_mcp.packages.stage import Stage
from devtools_mcp.toolchains import installs, node_managers
from devtools_mcp.toolchains.node import find_node
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import Toolchain, table_at, text_of

MODULES = "node_modules"
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NAME = r"(?:@\w[\w.~-]*/)?\w[\w.~-]*"
_RANGE = r"(?!\.)[\w.^~<>=*|+ -]*"
_FROM_REGISTRY = re.compile(rf"(?:npm:{_NAME}@?)?{_RANGE}|catalog:[\w.-]*|workspace:(?:{_NAME}@)?{_RANGE}")
_ARCHIVE = re.compile(r"(?i)\.(?:tgz|tar|tar\.gz)$")  # npm takes such a name for a file
# Or pnpm would download and run whichever version of itself the project names.
_NO_OTHER_PNPM = {"manage_package_manager_versions": "false", "pm_on_fail": "ignore"}


class Module(NamedTuple):
    name: str
    version: str
    stamp: tuple[int, int]  # changes when it is unpacked again


def check_name(word: str, is_new: bool) -> None:
    found = re.fullmatch(rf"({_NAME})(?:@(.+))?", word, re.ASCII)
    if found and not _ARCHIVE.search(word) and _FROM_REGISTRY.fullmatch(found[2] or ""):
        if is_new or not found[2]:
            return
    elif is_new and re.search(r"[/:]|^[.~]|\.t", word):
        raise outside_source(word)
    example = "`left-pad` or `left-pad@^1.3`" if is_new else "`left-pad`, with no version"
    raise DevtoolsError(
        "invalid_arguments", f"`{word[:200]}` is not a package's name.", f"Write it like {example}."
    )


def json_of(text: str, path: str) -> dict[str, Any]:
    try:
        found = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise invalid_file(path, error) from None
    if not isinstance(found, dict):
        raise invalid_file(path, "it holds no object")
    return found


def manifest_in(originals: Originals, folder: str) -> dict[str, Any]:
    path = posixpath.join(folder, "package.json")
    return json_of(originals.text(path), path)


def members_of(originals: Originals) -> list[str]:
    """The top, and each package of its workspace."""
    return ["", *originals.members(node_patterns(originals.top), "package.json")]


def set_stage(stage: Stage) -> list[str]:
    """Copies the manifests and node_modules. Returns the folders of the project's own packages."""
    originals = stage.originals
    folders = members_of(originals)
    for folder in folders:  # it grows by the folders that a manifest links to
        manifest = manifest_in(originals, folder)
        folders += [each for each in dict.fromkeys(_linked_folders(folder, manifest)) if each not in folders]
        path = posixpath.join(folder, "package.json")
        if originals.read(path) is not None:
            stage.put(path, originals.text(path))
        _put_programs(stage, folder, manifest)
        modules = originals.top / folder / MODULES
        check_place(modules)
        if modules.is_dir():
            trees.clone(modules, stage.tree / folder / MODULES)
    return folders


def files_of(stage: Stage, folders: list[str], others: list[str]) -> dict[str, bytes]:
    """The manifests, and those of `others` that the manager has left."""
    paths = [*(posixpath.join(folder, "package.json") for folder in folders), *others]
    edited = [path for path in paths if (stage.tree / path).is_file()]
    edited = [path for path in edited if stage.get(path) != stage.originals.text(path)]
    return {path: in_style_of(stage.originals.read(path), stage.get(path)) for path in edited}


def names_of(stage: Stage, folders: list[str]) -> set[str]:
    return {str(manifest_in(stage.originals, folder).get("name")) for folder in folders}


def environments_of(stage: Stage, folders: list[str]) -> list[str]:
    paths = [posixpath.join(folder, MODULES) for folder in folders]
    return [path for path in paths if (stage.tree / path).is_dir() or (stage.originals.top / path).is_dir()]


def modules_in(top: Path, folders: list[str]) -> dict[str, Module]:
    """Each installed package, by its folder relative to `top`."""
    found = {}
    for folder in folders:
        for package in _packages_below(os.path.join(top, folder, MODULES)):
            manifest = manifest_of(Path(package))
            name, version = (str(manifest.get(key, ""))[:214] for key in ("name", "version"))
            status = os.stat(f"{package}/package.json" if manifest else package)
            stamp = (status.st_ino, status.st_mtime_ns)
            found[package.removeprefix(f"{top}/")] = Module(name, version, stamp)
    return found


def unpacked(before: dict[str, Module], after: dict[str, Module]) -> dict[str, str]:
    """Each new folder, with the name that it is installed as. Its package.json could claim another."""
    return {
        folder: folder.rpartition(f"{MODULES}/")[2]
        for folder, module in after.items()
        if before.get(folder) != module
    }


def versions(modules: dict[str, Module]) -> set[tuple[str, str]]:
    return {(module.name, module.version) for module in modules.values() if module.name}


def installed(top: Path) -> set[tuple[str, str]]:
    return versions(modules_in(top, members_of(Originals(top, "", hide=[]))))


def locked_package(name: str, version: str, url: str, integrity: str) -> Package:
    """Its source is the registry, where `url` is that of a registry's archive of this very version."""
    base, found, file = plain_url(url).replace("%2f", "/").replace("%2F", "/").partition(f"/{name}/-/")
    archive = re.escape(f"{name.rpartition('/')[2]}-{version}.tgz")
    is_usual = found and re.fullmatch(rf"(?:@?\w[\w.-]*/)?{archive}", file)
    source = base if is_usual else plain_url(url)
    # npm reads its own registry's address as "whichever the user has set".
    return Package(
        "node", name, version, ANY_REGISTRY if source in ("", NPM) else source, tuple(integrity.split())
    )


def check_sources(packages: set[Package], registries: Registries, lock: str) -> None:
    for package in sorted(packages):
        if not re.fullmatch(r"(?:\d[\w.+-]*)?", package.version):
            raise outside_source(package.label)
        if package.source != ANY_REGISTRY:
            if not package.source.startswith(("http://", "https://")):
                raise outside_source(package.label)
            registries.require(package.source, lock)


def toolchain_for(stage: Stage, name: str) -> Toolchain:
    """Node.js and a manager, with nothing that the project provides or sets."""
    root = stage.job.root
    node = find_node(root, stage.wish.top)
    manager = node_managers.find_manager(root, name, node_managers.chosen_manager([stage.originals.top]))
    if manager is None or any(installs.is_in_project(Path(each.program), root) for each in (node, manager)):
        message = f"{name} and Node.js were not both found outside the project."
        raise DevtoolsError("program_missing", message, "A person can install them.")
    env = {"COREPACK_ENABLE_NETWORK": "0"}
    if "COREPACK_HOME" in node.env:
        env["COREPACK_HOME"] = node.env["COREPACK_HOME"]
    if name == "pnpm":
        env |= node_managers.pnpm_variables(_NO_OTHER_PNPM)
    return Toolchain(
        manager.program,
        name,
        read=[path for path in node.read if not Path(path).is_relative_to(root)],
        path=[path for path in node.path if not path.endswith(f"{MODULES}/.bin")],
        env=env,
        notes=manager.notes,
    )


def _linked_folders(folder: str, manifest: dict[str, Any]) -> Iterator[str]:
    """Also refuses what comes from neither a registry nor a folder of the project."""
    for section in _SECTIONS:
        for name, wanted in table_at(manifest, section).items():
            path = re.fullmatch(r"(?:file:|link:|workspace:(?=\.)|(?=\.\.?/))(.+)", str(wanted))
            if _ARCHIVE.search(str(wanted)) or not (path or _FROM_REGISTRY.fullmatch(str(wanted))):
                raise outside_source(f"{name}@{wanted}")
            if path:
                yield inside(folder, path[1])


def _put_programs(stage: Stage, folder: str, manifest: dict[str, Any]) -> None:
    """A member's programs are linked only if they exist. Their first line is all that a manager reads."""
    programs = manifest.get("bin")
    for program in programs.values() if isinstance(programs, dict) else [programs]:
        path = inside(folder, program) if folder and isinstance(program, str) else ""
        real = stage.originals.top / path
        is_script = path.endswith((".js", ".cjs", ".mjs", ".ts")) or "." not in real.name
        if path and is_script and real.is_file() and installs.real(real) == real:
            first = text_of(real).partition("\n")[0]
            stage.put(path, f"{first}\n" if first.startswith("#!") else "")


def _packages_below(modules: str) -> Iterator[str]:
    if os.path.islink(modules) or not os.path.isdir(modules):
        return
    for entry in list(os.scandir(modules)):
        if not entry.is_dir(follow_symlinks=False):
            continue
        if entry.name == ".pnpm":
            for stored in os.listdir(entry.path):
                yield from _packages_below(f"{entry.path}/{stored}/{MODULES}")
        elif entry.name.startswith("@"):
            yield from _packages_below(entry.path)
        elif not entry.name.startswith("."):
            yield entry.path
            yield from _packages_below(f"{entry.path}/{MODULES}")
