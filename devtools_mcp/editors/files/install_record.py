"""What was put into one file, kept in the user's own folder so that only that is taken out again."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devtools_mcp.editors.files.document import ABSENT, Keys
from devtools_mcp.editors.files.entries import Entry
from devtools_mcp.settings.folders import config_folder, project_key
from devtools_mcp.storage import check_version, private_folder, read_json, write_json

RECEIPT_VERSION = 1


@dataclass
class InstallRecord:
    added: list[tuple[Entry, Any]] = field(default_factory=list)  # each with the value that it replaced
    empty: dict[Keys, str] = field(default_factory=dict)  # the user's own empty tables and lists, as spaced
    braces: str = ""  # what was put at the end of a JSON file that held no object at all
    facts: dict[str, Any] = field(default_factory=dict)  # whatever else init must remember about the path


def load(path: Path) -> InstallRecord | None:
    """None if there is none, as in a teammate's clone, or if it is damaged."""
    try:
        record = read_json(_place(path))
        if record is None:
            return None
        check_version(record["version"], RECEIPT_VERSION, f"The record of what init added, {_place(path)},")
        added = [
            (Entry(tuple(each["keys"]), each["value"], each["is_item"]), each.get("replaced", ABSENT))
            for each in record["added"]
        ]
        empty = {tuple(keys): space for keys, space in record["empty"]}
        return InstallRecord(added, empty, record["braces"], dict(record["facts"]))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def save(path: Path, receipt: InstallRecord) -> None:
    place = _place(path)
    if not receipt.added and not receipt.facts:
        with contextlib.suppress(OSError):
            place.unlink()
        return
    added = [
        {"keys": entry.keys, "value": entry.value, "is_item": entry.is_item}
        | ({} if replaced is ABSENT else {"replaced": replaced})
        for entry, replaced in receipt.added
    ]
    private_folder(place.parent)
    record = {"version": RECEIPT_VERSION, "file": str(path), "added": added}
    write_json(
        place,
        record | {"empty": [*receipt.empty.items()], "braces": receipt.braces, "facts": receipt.facts},
    )


def _place(path: Path) -> Path:
    return config_folder() / "init" / f"{project_key(path)}.json"
