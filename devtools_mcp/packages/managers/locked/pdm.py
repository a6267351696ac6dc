"""PDM's pyproject.toml and pdm.lock."""

from packaging.specifiers import SpecifierSet

from devtools_mcp.packages.managers.locked import standard
from devtools_mcp.packages.managers.locked.model import Document, Keys, Pin, Project, all_of, sha256_of
from devtools_mcp.packages.managers.locked.poetry_versions import python_marker
from devtools_mcp.packages.managers.python_builds import has_dynamic_dependencies
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.text import parse_toml
from devtools_mcp.toolchains.toolchain import table_at

NAME = "pdm"
MANIFEST = "pyproject.toml"
LOCK = "pdm.lock"
_OLD_GROUPS = ("tool", "pdm", "dev-dependencies")


def pins_in(lock: str) -> list[Pin]:
    document = parse_toml(lock)
    old_files = table_at(document, "metadata", "files")
    pins: dict[tuple[str, str], Pin] = {}
    # A package has one more entry for each set of its extras.
    for entry in sorted(document.get("package", []), key=lambda entry: "extras" in entry):
        name, version = entry["name"], entry.get("version", "0")
        files = entry.get("files") or old_files.get(f"{name} {version}", [])
        new = Pin(name, version, sha256_of(file["hash"] for file in files))
        new.marker = all_of(python_marker(entry.get("requires_python", "")))
        if "path" in entry and not entry["path"].endswith((".whl", ".zip", ".gz")):
            new.folder, new.editable = entry["path"], bool(entry.get("editable"))
        new.is_outside = new.folder is None and bool(entry.keys() & {"git", "hg", "svn", "url", "path"})
        pin = pins.setdefault((new.name, new.version), new)
        needs = [standard.requirement_of(line) for line in entry.get("dependencies", [])]
        for extra in entry.get("extras", []):
            pin.extras.setdefault(normal(extra), []).extend(needs)
        if "extras" not in entry:
            pin.needs += needs
    return list(pins.values())


def read(manifest: Document, lock: str, pins: list[Pin]) -> Project:
    tool, project = table_at(manifest, "tool", "pdm"), table_at(manifest, "project")
    if has_dynamic_dependencies(project):
        raise Unsupported("Only running its code would tell what this project depends on.")
    sections = [standard.section_at(manifest, standard.MAIN, "default", True)]
    sections += standard.sections_in(manifest, standard.EXTRAS, False)
    sections += standard.sections_in(manifest, standard.GROUPS, True)
    sections += standard.sections_in(manifest, _OLD_GROUPS, True)
    if listed := table_at(parse_toml(lock), "metadata").get("groups"):  # PDM installs just those
        locked = {"default", *map(normal, listed)}
        sections = [section._replace(is_default=section.group in locked) for section in sections]
    overridden = set(map(normal, table_at(tool, "resolution", "overrides")))
    for section in sections:
        for requirement in section.requirements:
            if lock and normal(requirement.name) in overridden:
                requirement.specifier = SpecifierSet()
    return Project(
        sections=sections,
        pins=pins,
        indexes=[source["url"] for source in tool.get("source", []) if "url" in source],
        python=project.get("requires-python", ""),
        name=normal(project.get("name", "")),
        is_package=tool.get("distribution", tool.get("package-type") != "application"),
    )


def place_to_add(manifest: Document, dev: bool) -> tuple[Keys, bool]:
    if not dev:
        return standard.MAIN, True
    groups = _OLD_GROUPS if table_at(manifest, *_OLD_GROUPS) else standard.GROUPS
    return (*groups, "dev"), True
