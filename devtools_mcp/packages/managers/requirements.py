"""Reads and edits pip's requirements files. pip itself never sees one: they can hold options."""

import posixpath
import re
from dataclasses import dataclass, field

from packaging.requirements import Requirement

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.detect import DEV_REQUIREMENTS, REQUIREMENTS
from devtools_mcp.packages.managers.python_builds import has_dynamic_dependencies, pyproject_of
from devtools_mcp.packages.managers.python_names import normal, parse_requirement
from devtools_mcp.packages.model import Unsupported, outside_source
from devtools_mcp.packages.originals import Originals, inside, invalid_file
from devtools_mcp.toolchains.toolchain import table_at

_LOGICAL_LINE = re.compile(r"(?:[^\n]*\\\r?\n)*[^\n]*\n?")
_OPTION = re.compile(r"(--[\w-]+|-\w)[=\s]*(.*)")
_HASH = re.compile(r"\s--hash[=\s]+(\w+:\w+)")
_FOLDER = re.compile(r"(?:file:)?(\.[^\[]*)(?:\[([\w,\s.-]*)\])?")
_WITHOUT_EFFECT = ("--prefer-binary", "--only-binary", "--require-hashes", "--trusted-host")


@dataclass
class Line:
    requirement: Requirement
    hashes: list[str]

    @property
    def name(self) -> str:
        return normal(self.requirement.name)

    def __str__(self) -> str:
        return " ".join([str(self.requirement), *(f"--hash={each}" for each in self.hashes)])


@dataclass
class Requirements:
    """All that a project's files require. `texts` may be edited before `parse`."""

    originals: Originals
    texts: dict[str, str] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    constraints: list[Line] = field(default_factory=list)
    folders: dict[str, bool] = field(default_factory=dict)  # the project's own packages, and if editable
    default_index: str = ""
    indexes: list[str] = field(default_factory=list)
    pre: bool = False

    def parse(self) -> "Requirements":
        seen: set[tuple[str, bool]] = set()
        for path in (*REQUIREMENTS, *DEV_REQUIREMENTS):
            if path in self.texts or self.originals.read(path) is not None:
                self._parse_file(path, self.lines, seen)
        return self

    def _parse_file(self, path: str, into: list[Line], seen: set[tuple[str, bool]]) -> None:
        key = (path, into is self.constraints)  # one file can serve as both
        if key in seen:
            return
        seen.add(key)
        if path not in self.texts and self.originals.read(path) is None:
            raise invalid_file(path, "it does not exist")
        text = self.texts.setdefault(path, self.originals.text(path))
        for line in filter(None, map(_plain, _LOGICAL_LINE.findall(text))):
            option = _OPTION.fullmatch(line)
            if option:
                self._parse_option(path, option[1], option[2], into, seen)
            elif _FOLDER.fullmatch(line):
                self._add_folder(line, editable=False)
            else:
                into.append(_line_of(line, path))

    def _parse_option(
        self, path: str, name: str, value: str, into: list[Line], seen: set[tuple[str, bool]]
    ) -> None:
        if name in ("-r", "--requirement", "-c", "--constraint"):
            if "://" in value:
                raise outside_source(value)
            is_constraint = name in ("-c", "--constraint")
            other = inside(posixpath.dirname(path), value)
            self._parse_file(other, self.constraints if is_constraint else into, seen)
        elif name in ("-e", "--editable"):
            self._add_folder(value, editable=True)
        elif name in ("-i", "--index-url"):
            self.default_index = value
        elif name == "--extra-index-url":
            self.indexes.append(value)
        elif name == "--pre":
            self.pre = True
        elif name not in _WITHOUT_EFFECT:
            raise Unsupported(f"{path} has the option {name[:40]}, which is not supported.")

    def _add_folder(self, text: str, editable: bool) -> None:
        found = _FOLDER.fullmatch(text)
        if not found:
            raise outside_source(text)
        folder = inside("", found[1].strip())
        project = table_at(pyproject_of(self.originals, folder), "project")
        if "name" not in project or has_dynamic_dependencies(project):
            raise Unsupported(f"Only running its code would tell what `{text[:200]}` depends on.")
        self.folders[folder] = editable
        extras = {normal(name): listed for name, listed in table_at(project, "optional-dependencies").items()}
        waiting = list(project.get("dependencies", []))
        waiting.append(f"{project['name']}[{found[2] or ''}]")
        while waiting:
            line = _line_of(str(waiting.pop()), posixpath.join(folder, "pyproject.toml"))
            if line.name != normal(project["name"]):
                self.lines.append(line)
                continue
            for extra in line.requirement.extras:  # one extra may name others
                waiting += extras.pop(normal(extra), [])


def file_to_add_to(originals: Originals, dev: bool) -> str:
    names = DEV_REQUIREMENTS if dev else REQUIREMENTS
    return next((name for name in names if originals.read(name) is not None), names[0])


def without(text: str, name: str) -> str:
    return "".join(line for line in _LOGICAL_LINE.findall(text) if _name_in(line) != name)


def with_line(text: str, new: str) -> str:
    """In place of the line that names the same package, or else at the end."""
    name = _name_in(new)
    lines = _LOGICAL_LINE.findall(text)
    position = next((number for number, line in enumerate(lines) if _name_in(line) == name), len(lines))
    before = "".join(lines[:position])
    if before and not before.endswith("\n"):
        before += "\n"
    return f"{before}{new}\n{without(''.join(lines[position:]), name)}"


def _name_in(line: str) -> str:
    found = re.match(r"\w[\w.-]*", _plain(line))
    return normal(found[0]) if found else ""


def _plain(line: str) -> str:
    joined = re.sub(r"\\\r?\n", " ", line)
    return re.sub(r"(?:^|\s)#.*", "", joined).strip()


def _line_of(text: str, path: str) -> Line:
    try:
        return Line(parse_requirement(_HASH.sub("", text).strip()), _HASH.findall(text))
    except Unsupported:
        raise
    except DevtoolsError:  # the line is not shown: `-r` can name any file
        raise invalid_file(path, "one of its lines is not a requirement") from None
