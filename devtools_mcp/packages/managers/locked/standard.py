"""The parts of pyproject.toml that Poetry and PDM share."""

import re

from packaging.requirements import Requirement

from devtools_mcp.packages.managers.locked.model import Document, Keys, Section
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.toolchains.toolchain import table_at

MAIN = ("project", "dependencies")
EXTRAS = ("project", "optional-dependencies")
GROUPS = ("dependency-groups",)
_EGG = re.compile(r"(\S+)#egg=([\w.-]+(?:\[.*\])?).*")


def requirement_of(line: str) -> Requirement:
    """PDM also writes `-e URL#egg=NAME`."""
    line = line.removeprefix("-e ").strip()
    egg = _EGG.fullmatch(line)
    return Requirement(f"{egg[2]} @ {egg[1]}" if egg else line)


def section_at(manifest: Document, keys: Keys, group: str, is_default: bool) -> Section:
    listed = table_at(manifest, *keys[:-1]).get(keys[-1], [])
    if not isinstance(listed, list):
        raise ValueError(f"`{keys[-1]}` must be a list")
    # A table includes another group, which is a section of its own.
    requirements = [requirement_of(line) for line in listed if not isinstance(line, dict)]
    return Section(normal(group), keys, is_default, requirements)


def sections_in(manifest: Document, keys: Keys, is_default: bool) -> list[Section]:
    return [section_at(manifest, (*keys, group), group, is_default) for group in table_at(manifest, *keys)]
