"""Tells which manager a folder uses, and where its lock file belongs. Reads files and runs nothing."""

import shlex
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.model import Wish, for_a_person
from devtools_mcp.packages.originals import Originals
from devtools_mcp.toolchains.installs import nearest_file
from devtools_mcp.toolchains.node_managers import chosen_manager
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import display_path, table_at, text_of, toml_of, upward

# pip's files, in the order in which one is chosen to add to.
REQUIREMENTS = ("requirements.txt", "requirements/base.txt")
DEV_REQUIREMENTS = (
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements/dev.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
)
_PYTHON = ("uv", "pip", "poetry", "pdm", "pipenv")
SUPPORTED = (*_PYTHON, "npm", "pnpm")
_OTHER_PYTHON = {"poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv", "pixi.lock": "pixi"}
_OTHER = {"Cargo.toml": "cargo", "go.mod": "go", "Gemfile": "bundle", "composer.json": "composer"}
# The words to install all, to add and to remove, where they are not the usual ones.
_VERBS = {
    "cargo": ("fetch", "add", "remove"),
    "go": ("mod download", "get", "mod edit -droprequire"),
    "pipenv": ("install", "install", "uninstall"),
    "composer": ("install", "require", "remove"),
}


class Found(NamedTuple):
    manager: str
    top: Path
    directory: Path  # of the nearest manifest


def managers_at(root: Path, directory: str) -> list[Found]:
    """Those of the nearest folder that has a manifest: a Python one, a Node.js one, or both."""
    folders = upward(root / directory, root)
    for position, folder in enumerate(folders):
        found = [each for each in (_python(folders[position:]), _node(folders[position:])) if each]
        if not found and (other := nearest_file([folder], *_OTHER)):
            found = [Found(_OTHER[other.name], folder, folder)]
        if found:
            return found
    return []


def choose(root: Path, directory: str, named: str, add: list[str], remove: list[str]) -> Found:
    """`named` is the argument `manager`."""
    found = managers_at(root, directory)
    where = f"`{directory}`" if directory else "the project root"
    if not found:
        message = f"There is no pyproject.toml, requirements file or package.json in {where}."
        raise DevtoolsError("no_manifest", message, "Pass the `directory` that has one, or write one first.")
    exporter = next(filter(_has_exported, found), None)
    if named == "pip" and exporter and not (add or remove):
        return exporter._replace(manager="pip")
    if named in ("uv", "pip") and found[0].manager in _OTHER_PYTHON.values():
        named = found[0].manager  # its own files are the ones to follow and to change
    usable = [each for each in found if each.manager in SUPPORTED]
    fitting = [each for each in found if each.manager == named] if named else usable or found[:1]
    if len(fitting) != 1:
        names = " and ".join(each.manager for each in found)
        message = f"The files in {where} are for {names}."
        if not usable:
            raise for_a_person(message, command_of(found[0].manager, add, remove), found[0].directory)
        choices = " or ".join(f'manager="{each.manager}"' for each in usable)
        raise DevtoolsError("invalid_arguments", message, f"Call it with {choices}.")
    chosen = fitting[0]
    if chosen.manager not in SUPPORTED:
        message = f"This project uses {chosen.manager}, and only {', '.join(SUPPORTED)} are supported."
        if _has_exported(chosen):
            message += ' manager="pip" installs what the requirements files say, but cannot add or remove.'
        raise for_a_person(message, command_of(chosen.manager, add, remove), chosen.directory)
    return chosen


def left_out(root: Path, wish: Wish) -> list[str]:
    """Notes on the folder's other manager, if it is one that we cannot use."""
    notes = []
    for each in managers_at(root, wish.directory):
        is_exported = wish.manager == "pip" and _has_exported(each)
        if each.manager not in SUPPORTED and not is_exported:
            command = shlex.join(command_of(each.manager, [], []))
            notes.append(
                f"This folder also has packages for {each.manager}, which is not supported, so those are not "
                f"installed. A person can run `{command}` in {each.directory}."
            )
    return notes


def command_of(manager: str, add: list[str], remove: list[str], dev: bool = False) -> list[str]:
    """What a person would type, for a manager that we do not run."""
    installs, adds, removes = _VERBS.get(manager, ("install", "add", "remove"))
    verb = adds if add else removes if remove else installs
    options = ["--dev"] if dev and (add or manager == "pipenv") else []
    return [manager, *verb.split(), *options, *add, *remove]


def _has_exported(found: Found) -> bool:
    """Whether a Python manager that we do not run has requirements files beside its own."""
    return found.manager in _OTHER_PYTHON.values() and bool(nearest_file([found.top], *REQUIREMENTS))


def relative(path: Path, root: Path) -> str:
    return "" if path == root else display_path(path, root)


def _python(folders: list[Path]) -> Found | None:
    here = folders[0]
    manifest = toml_of(text_of(here / "pyproject.toml"))
    if (here / "uv.lock").is_file():
        return Found("uv", here, here)
    for above in folders[1:] if manifest else []:
        workspace = table_at(toml_of(text_of(above / "pyproject.toml")), "tool", "uv", "workspace")
        if _is_member(here, above, uv_patterns(workspace), "pyproject.toml"):
            return Found("uv", above, here)
    if other := nearest_file([here], *_OTHER_PYTHON):
        return Found(_OTHER_PYTHON[other.name], here, here)
    if nearest_file([here], *REQUIREMENTS, *DEV_REQUIREMENTS):
        return Found("pip", here, here)
    if "poetry" in table_at(manifest, "tool"):
        return Found("poetry", here, here)
    if table_at(manifest, "tool", "pdm", "dev-dependencies"):
        return Found("pdm", here, here)
    if "project" in manifest or "uv" in table_at(manifest, "tool"):
        return Found("uv", here, here)
    return None


def _node(folders: list[Path]) -> Found | None:
    here = folders[0]
    if not nearest_file([here], "package.json", "pnpm-workspace.yaml"):
        return None
    for above in folders[1:]:
        if _is_member(here, above, node_patterns(above), "package.json"):
            return Found(chosen_manager([above]).name, above, here)
    return Found(chosen_manager([here]).name, here, here)


def uv_patterns(workspace: dict[str, object]) -> list[object]:
    members, excluded = workspace.get("members"), workspace.get("exclude")
    patterns: list[object] = list(members) if isinstance(members, list) else []
    return patterns + ([f"!{each}" for each in excluded] if isinstance(excluded, list) else [])


def node_patterns(top: Path) -> object:
    if text := text_of(top / "pnpm-workspace.yaml"):
        from devtools_mcp.packages.managers.node_settings import parse_yaml

        return parse_yaml(text, "pnpm-workspace.yaml").get("packages")
    workspaces = manifest_of(top).get("workspaces")
    return workspaces.get("packages") if isinstance(workspaces, dict) else workspaces


def _is_member(folder: Path, top: Path, patterns: object, manifest: str) -> bool:
    return relative(folder, top) in Originals(top, "", hide=[]).members(patterns, manifest)
