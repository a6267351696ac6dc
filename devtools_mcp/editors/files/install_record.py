"""Records what init put into one file, so that exactly that can be taken out again."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devtools_mcp.editors.files.document import ABSENT, Keys
from devtools_mcp.editors.files.entries import Entry
from devtools_mcp.settings.folders import config_folder, project_key
from devtools_mcp.storage import check_version, private_folder, read_json, write_json

RECORD_VERSION = 1


@dataclass
class InstallRecord:
    added: list[tuple[Entry, Any]] = field(default_factory=list)  # each with the value that it replaced
    empty: dict[Keys, str] = field(default_factory=dict)  # the user's empty tables and lists -> their spacing
    braces: str = ""  # what was put at the end of a JSON file that held no object at all
    facts: dict[str, Any] = field(default_factory=dict)  # whatever else init must remember about the path


def load(path: Path) -> InstallRecord | None:
    """None if there is none, as in a teammate's clone, or if it is damaged."""
    record_path = _record_path(path)
    try:
        stored = read_json(record_path)
        if stored is None:
            return None
        check_version(stored["version"], RECORD_VERSION, f"The record of what init added, {record_path},")
        added = []
        for each in stored["added"]:
            entry = Entry(tuple(each["keys"]), each["value"], each["is_item"])
            added.append((entry, each.get("replaced", ABSENT)))
        empty = {tuple(keys): space for keys, space in stored["empty"]}
        return InstallRecord(added, empty, stored["braces"], dict(stored["facts"]))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def save(path: Path, record: InstallRecord) -> None:
    record_path = _record_path(path)
    if not record.added and not record.facts:
        with contextlib.suppress(OSError):
            record_path.unlink()
        return
    added = []
    for entry, replaced in record.added:
        each = {"keys": entry.keys, "value": entry.value, "is_item": entry.is_item}
        if replaced is not ABSENT:
            each["replaced"] = replaced
        added.append(each)
    stored = {
        "version": RECORD_VERSION,
        "file": str(path),
        "added": added,
        "empty": list(record.empty.items()),
        "braces": record.braces,
        "facts": record.facts,
    }
    private_folder(record_path.parent)
    write_json(record_path, stored)


def _record_path(path: Path) -> Path:
    return config_folder() / "init" / f"{project_key(path)}.json"
