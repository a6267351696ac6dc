"""Poetry's pyproject.toml and poetry.lock, of versions 1 and 2."""

import re
from typing import Any

from packaging.requirements import Requirement

from devtools_mcp.packages.managers.locked import standard
from devtools_mcp.packages.managers.locked.model import (
    Document,
    Keys,
    Pin,
    Project,
    Section,
    all_of,
    sha256_of,
)
from devtools_mcp.packages.managers.locked.poetry_versions import alternatives, python_marker
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.text import parse_toml
from devtools_mcp.toolchains.toolchain import table_at

NAME = "poetry"
MANIFEST = "pyproject.toml"
LOCK = "poetry.lock"
_TOOL = ("tool", "poetry")
_MAIN = (*_TOOL, "dependencies")
_OLD_DEV = (*_TOOL, "dev-dependencies")

Versions = list[tuple[str, str]]  # each locked name and version


def pins_in(lock: str) -> list[Pin]:
    document = parse_toml(lock)
    entries = document.get("package", [])
    versions = [(normal(entry["name"]), entry["version"]) for entry in entries]
    old_files = {normal(name): files for name, files in table_at(document, "metadata", "files").items()}
    pins = []
    for entry in entries:
        files = entry.get("files") or old_files.get(normal(entry["name"]), [])
        pin = Pin(entry["name"], entry["version"], sha256_of(file["hash"] for file in files))
        pin.marker = all_of(python_marker(entry.get("python-versions", "*")))
        source = table_at(entry, "source")
        if source.get("type") == "directory":
            pin.folder, pin.editable = str(source["url"]), bool(entry.get("develop"))
        pin.is_outside = source.get("type") in ("git", "url", "file")
        pin.needs, optional = _requirements(table_at(entry, "dependencies"), versions)
        for extra, lines in table_at(entry, "extras").items():
            names = {normal(re.split(r"[^\w.-]", line)[0]) for line in lines}
            needs = [each for each in [*pin.needs, *optional] if normal(each.name) in names]
            if needs or not names:  # it lists the extras that it has not locked, too
                pin.extras[normal(extra)] = needs
        pins.append(pin)
    return pins


def read(manifest: Document, lock: str, pins: list[Pin]) -> Project:
    tool, project = table_at(manifest, *_TOOL), table_at(manifest, "project")
    python = alternatives(table_at(manifest, *_MAIN).get("python", "*"))
    return Project(
        sections=_sections(manifest, [(pin.name, pin.version) for pin in pins]),
        pins=pins,
        indexes=[source["url"] for source in tool.get("source", []) if "url" in source],
        python=project.get("requires-python", str(python[-1])),
        name=normal(project.get("name") or tool.get("name", "")),
        is_package=tool.get("package-mode", True),
    )


def place_to_add(manifest: Document, dev: bool) -> tuple[Keys, bool]:
    if not dev:
        return (standard.MAIN, True) if _is_standard(manifest) else (_MAIN, False)
    if "dev" in table_at(manifest, *standard.GROUPS):
        return (*standard.GROUPS, "dev"), True
    if table_at(manifest, *_OLD_DEV):
        return _OLD_DEV, False
    return (*_TOOL, "group", "dev", "dependencies"), False


def _is_standard(manifest: Document) -> bool:
    """Whether [project] lists the dependencies. Poetry's own table then only adds detail."""
    project = table_at(manifest, "project")
    if "dependencies" in project:
        return True
    has_own = table_at(manifest, *_MAIN).keys() - {"python"} or "dependencies" in project.get("dynamic", [])
    return "name" in project and not has_own


def _sections(manifest: Document, versions: Versions) -> list[Section]:
    groups = table_at(manifest, *_TOOL, "group")
    optional_groups = {normal(name) for name, group in groups.items() if group.get("optional")}
    tables: list[tuple[str, Keys]] = [("dev", _OLD_DEV)]
    tables += [(normal(name), (*_TOOL, "group", name, "dependencies")) for name in groups]
    sections = standard.sections_in(manifest, standard.EXTRAS, False)
    if _is_standard(manifest):
        sections.insert(0, standard.section_at(manifest, standard.MAIN, "main", True))
    else:
        tables.insert(0, ("main", _MAIN))
    for group, keys in tables:
        needed, optional = _requirements(table_at(manifest, *keys), versions)
        sections.append(Section(group, keys, group not in optional_groups, needed))
        sections.append(Section("extras", keys, False, optional))
    for section in standard.sections_in(manifest, standard.GROUPS, True):
        sections.append(section._replace(is_default=section.group not in optional_groups))
    return sections


def _requirements(table: dict[str, Any], versions: Versions) -> tuple[list[Requirement], list[Requirement]]:
    """Those that are always needed, and those of extras."""
    needed: list[Requirement] = []
    optional: list[Requirement] = []
    for name, value in table.items():
        if name == "python":
            continue
        for entry in value if isinstance(value, list) else [value]:
            details = {"version": entry} if isinstance(entry, str) else entry
            (optional if details.get("optional") else needed).append(_requirement(name, details, versions))
    return needed, optional


def _requirement(name: str, details: dict[str, Any], versions: Versions) -> Requirement:
    requirement = Requirement(f"{name}[{','.join(details.get('extras', []))}]")
    # A standard requirement cannot say "or", so it gets the range that is locked, or else the last.
    ranges = alternatives(details.get("version", "*"))
    locked = [version for each, version in versions if each == normal(name)]
    fitting = [each for each in ranges if any(each.contains(version, True) for version in locked)]
    requirement.specifier = (fitting or ranges)[-1]
    platform = f"sys_platform == '{details['platform']}'" if "platform" in details else ""
    requirement.marker = all_of(details.get("markers"), python_marker(details.get("python", "*")), platform)
    requirement.url = details.get("git") or details.get("url") or details.get("path")
    return requirement
