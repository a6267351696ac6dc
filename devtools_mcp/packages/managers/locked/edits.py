"""Adds a requirement to a manifest, or takes one out. The rest of its text stays."""

from typing import Any

import tomlkit
from packaging.requirements import Requirement

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.managers.locked.model import Format, Keys, Project
from devtools_mcp.packages.managers.locked.standard import requirement_of
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.text import parse_toml


def with_added(files: Format, project: Project, text: str, added: list[Requirement], dev: bool) -> str:
    """One that is there already changes in place, and keeps what the new one does not say."""
    document = tomlkit.parse(text)
    usual, is_list = files.place_to_add(parse_toml(text), dev)
    for requirement in added:
        for keys in _places_of(project, normal(requirement.name)) or [usual]:
            place = _at(document, keys, is_list)
            if isinstance(place, list):
                _put_in_list(place, requirement)
            else:
                _put_in_table(place, requirement)
    return tomlkit.dumps(document)


def without(files: Format, project: Project, text: str, names: list[str]) -> str:
    document = tomlkit.parse(text)
    for name in map(normal, names):
        places = _places_of(project, name)
        if not places:
            raise DevtoolsError("not_found", f"{files.MANIFEST} does not name `{name}`.", "Correct `remove`.")
        for keys in places:
            place = _at(document, keys, False)
            for key in reversed(_keys_naming(place, name)):
                del place[key]
    return tomlkit.dumps(document)


def _places_of(project: Project, name: str) -> list[Keys]:
    naming = [
        section.keys
        for section in project.sections
        if any(normal(each.name) == name for each in section.requirements)
    ]
    return list(dict.fromkeys(naming))


def _at(document: Any, keys: Keys, is_list: bool) -> Any:
    """It makes what is not there."""
    for key in keys[:-1]:
        if key not in document:
            document[key] = tomlkit.table(is_super_table=not is_list)
        document = document[key]
    if keys[-1] not in document:
        document[keys[-1]] = tomlkit.array() if is_list else tomlkit.table()
    return document[keys[-1]]


def _keys_naming(place: Any, name: str) -> list[Any]:
    if not isinstance(place, list):
        return [key for key in place if normal(key) == name]
    lines = {position: line for position, line in enumerate(place) if isinstance(line, str)}
    return [position for position, line in lines.items() if normal(requirement_of(line).name) == name]


def _put_in_list(lines: list[Any], new: Requirement) -> None:
    positions = _keys_naming(lines, normal(new.name))
    if not positions:
        lines.append(str(new))
    for position in positions:
        old = requirement_of(lines[position])
        merged = requirement_of(lines[position])
        merged.extras |= new.extras
        merged.marker = new.marker or old.marker
        if new.specifier:
            merged.specifier, merged.url = new.specifier, None
        if merged != old:
            lines[position] = str(merged)


def _put_in_table(table: Any, new: Requirement) -> None:
    [key, *_] = _keys_naming(table, normal(new.name)) or [new.name]
    old = table.get(key, "*")
    if isinstance(old, list):
        message = f"`{key}` has several entries, and it is not clear which one to change."
        raise DevtoolsError("invalid_arguments", message, "Edit them, then install with no arguments.")
    details = dict(old) if isinstance(old, dict) else {"version": old}
    before = dict(details)
    if new.specifier:
        details["version"] = str(new.specifier)
    if new.extras:
        details["extras"] = sorted(new.extras.union(details.get("extras", [])))
    if new.marker:
        details["markers"] = str(new.marker).replace('"', "'")
    if details.keys() == {"version"}:
        table[key] = details["version"]
    elif details != before:
        entry = tomlkit.inline_table()
        entry.update(details)
        table[key] = entry
