"""uv's files, and the harmless copies of them that uv gets to see.

uv builds a workspace's own packages to learn their metadata, even under --no-build. In a copy there is
nothing left to learn, and no backend to run.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from devtools_mcp.packages.detect import uv_patterns
from devtools_mcp.packages.managers.python_builds import has_dynamic_dependencies, pyproject_of
from devtools_mcp.packages.managers.python_names import normal, parse_requirement
from devtools_mcp.packages.model import Package, Unsupported, outside_source
from devtools_mcp.packages.originals import Originals, inside, invalid_file
from devtools_mcp.packages.registries import Registries, plain_url
from devtools_mcp.text import parse_toml
from devtools_mcp.toolchains.toolchain import table_at

LOCK = "uv.lock"
ANY_VERSION = "9999"  # stands in for a version that only a build would tell
_LOCAL = ("editable", "virtual", "directory")
# Those of [tool.uv] that steer the resolution. The rest can name programs, folders and hosts.
_KEPT = re.compile(
    r"""sources | workspace | package | managed | index | default-groups | dependency-groups | conflicts
    | (?:dev|override|constraint|exclude)-dependencies | (?:required-)?environments | dependency-metadata
    | resolution | prerelease | fork-strategy | exclude-newer(?:-package)? | index-strategy
    | required-version""",
    re.VERBOSE,
)
# Where `uv add` and `uv remove` write.
_EDITED = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("tool", "uv", "dev-dependencies"),
    ("tool", "uv", "sources"),
)


@dataclass
class Lock:
    packages: dict[tuple[str, str], Package] = field(default_factory=dict)
    archives: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)  # each one's sdist
    local: dict[str, tuple[str, bool]] = field(default_factory=dict)  # name -> folder, and if editable
    foreign: list[str] = field(default_factory=list)  # from git, a URL or a file


def parse_lock(text: str) -> Lock:
    lock = Lock()
    try:
        for entry in parse_toml(text).get("package", []):
            name, source = normal(entry["name"]), entry["source"]
            if kind := next((kind for kind in _LOCAL if kind in source), None):
                lock.local[name] = (inside("", source[kind]), kind == "editable")
            elif set(source) == {"registry"}:
                files = [*entry.get("wheels", []), *([entry["sdist"]] if "sdist" in entry else [])]
                # A file with no hash is known only by its address, which no registry will vouch for.
                hashes = tuple(str(file.get("hash") or file["url"]) for file in files)
                key = (name, str(entry["version"]))
                package = Package("python", *key, plain_url(source["registry"]), hashes)
                if lock.packages.setdefault(key, package) != package:
                    lock.foreign.append(f"{package.label}, locked twice")
                lock.archives[key] = entry.get("sdist", {})
            else:
                lock.foreign.append(name)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise invalid_file(LOCK, error) from None
    return lock


def check_lock(lock: Lock, registries: Registries) -> None:
    if lock.foreign:
        raise outside_source(lock.foreign[0])
    for source in {package.source for package in lock.packages.values()}:
        registries.require(source, LOCK)


def projects_of(originals: Originals) -> dict[str, bool]:
    """Each folder whose pyproject.toml uv reads, and whether it is a member of the workspace."""
    workspace = table_at(pyproject_of(originals, ""), "tool", "uv", "workspace")
    projects = dict.fromkeys(["", *originals.members(uv_patterns(workspace), "pyproject.toml")], True)
    waiting = list(projects)
    while waiting:
        folder = waiting.pop()
        for source in _sources(pyproject_of(originals, folder)):
            if "path" in source and (other := inside(folder, str(source["path"]))) not in projects:
                if "project" not in pyproject_of(originals, other):
                    raise outside_source(str(source["path"]))
                projects[other] = False
                waiting.append(other)
    return projects


def harmless_copy(originals: Originals, folder: str, is_member: bool, registries: Registries) -> str:
    path = posixpath.join(folder, "pyproject.toml")
    _check(pyproject_of(originals, folder), path, registries)
    try:
        document: Any = tomlkit.parse(originals.text(path).replace("\r\n", "\n"))
    except TOMLKitError as error:  # it has tighter limits than tomllib
        raise invalid_file(path, error) from None
    project = document.get("project", {})
    if "version" in project.pop("dynamic", []):
        project["version"] = ANY_VERSION
    settings = document.pop("tool", {}).get("uv", {})
    kept = {key: value for key, value in settings.items() if _KEPT.fullmatch(key)}
    has_backend = document.pop("build-system", None) is not None
    if is_member and project and not has_backend:
        kept.setdefault("package", False)  # as it is with no [build-system]
    added: dict[str, Any] = {"tool": {"uv": kept}}
    if project:
        added["build-system"] = {"requires": [], "build-backend": "builds_are_off"}
    return f"{tomlkit.dumps(document)}\n{tomlkit.dumps(added)}"


def with_edits(original: str, copy_before: str, copy_after: str) -> str:
    """The original, with the changes that uv made to its copy."""
    document: Any = tomlkit.parse(original.replace("\r\n", "\n"))
    before, after = parse_toml(copy_before), tomlkit.parse(copy_after)
    for keys in _EDITED:
        _carry_over(document, keys, _value_at(before, keys), _value_at(after, keys))
    return tomlkit.dumps(document)


def with_versions(lock: str, names: list[str]) -> str:
    """A lock file as uv would write it for the copies, in which these packages have a version."""
    for name in names:
        heading = f'[[package]]\nname = "{name}"\n'
        lock = lock.replace(f"{heading}source", f'{heading}version = "{ANY_VERSION}"\nsource')
    return lock


def without_our_traces(lock: str, names: list[str], limited: list[str]) -> str:
    """Without those versions, and the age limits that we set for the packages in `limited`."""
    for name in names:
        heading = f'[[package]]\nname = "{name}"\n'
        lock = lock.replace(f'{heading}version = "{ANY_VERSION}"\n', heading)
    head, mark, rest = lock.partition("[[package]]")
    for name in limited:
        head = re.sub(rf'(?m)^"?{re.escape(name)}"? = "\d{{4}}-.*\n', "", head)
    head = head.replace("[options.exclude-newer-package]\n\n", "")
    head = re.sub(r"\[options\]\n\n(?!\[options\.)", "", head)
    return head + mark + rest


def requirements_of(pyproject: dict[str, Any]) -> list[str]:
    """Of all extras and groups, and of [tool.uv]."""
    project, settings = table_at(pyproject, "project"), table_at(pyproject, "tool", "uv")
    lists = [project.get("dependencies"), *table_at(project, "optional-dependencies").values()]
    lists += table_at(pyproject, "dependency-groups").values()
    lists += [value for key, value in settings.items() if key.endswith("-dependencies")]
    return [text for listed in lists if isinstance(listed, list) for text in listed if isinstance(text, str)]


def kept_settings(pyproject: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table_at(pyproject, "tool", "uv").items() if _KEPT.fullmatch(key)}


def _check(pyproject: dict[str, Any], path: str, registries: Registries) -> None:
    project, settings = table_at(pyproject, "project"), table_at(pyproject, "tool", "uv")
    if has_dynamic_dependencies(project):
        raise Unsupported(f"{path} has dynamic dependencies, and only running its code would tell them.")
    for source in _sources(pyproject):
        if "git" in source or "url" in source:
            raise outside_source(str(source.get("git") or source.get("url")))
    for text in requirements_of(pyproject):
        parse_requirement(text)
    indexes = settings.get("index", [])
    for index in indexes if isinstance(indexes, list) else [indexes]:
        registries.require(str(index.get("url") if isinstance(index, dict) else index), path)


def _sources(pyproject: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for value in table_at(pyproject, "tool", "uv", "sources").values():
        yield from (
            each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)
        )


def _value_at(table: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        table = table.get(key) if table is not None else None
    return table


def _carry_over(document: Any, keys: tuple[str, ...], before: Any, after: Any) -> None:
    if before == (None if after is None else after.unwrap()):
        return
    if isinstance(before, dict) and after is not None:  # entry by entry, so that comments stay
        for key in {**before, **after}:
            _carry_over(document, (*keys, key), before.get(key), after.get(key))
        return
    table = document
    for key in keys[:-1]:
        table = table.setdefault(key, tomlkit.table(is_super_table=True))
    if after is None:
        del table[keys[-1]]
    else:
        table[keys[-1]] = after
