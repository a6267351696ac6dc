"""Pipenv's Pipfile and Pipfile.lock."""

import hashlib
import json
from typing import Any

from packaging.markers import default_environment
from packaging.requirements import Requirement

from devtools_mcp.packages.managers.locked.model import (
    Document,
    Keys,
    Pin,
    Project,
    Section,
    all_of,
    sha256_of,
)
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.toolchains.toolchain import table_at

NAME = "pipenv"
MANIFEST = "Pipfile"
LOCK = "Pipfile.lock"
_NO_PACKAGES = ("source", "requires", "scripts", "pipenv", "pipfile")
_LOCKED_AS = {"packages": "default", "dev-packages": "develop"}
_ELSEWHERE = ("git", "hg", "svn", "bzr", "file", "path")


def pins_in(lock: str) -> list[Pin]:
    return [pin for pins in _groups(json.loads(lock or "{}")).values() for pin in pins]


def read(manifest: Document, lock: str, pins: list[Pin]) -> Project:
    document = json.loads(lock or "{}")
    tables = {key: table for key, table in manifest.items() if key not in _NO_PACKAGES}
    sections = []
    for key, table in tables.items():
        requirements = [_requirement(name, entry) for name, entry in table.items()]
        sections.append(Section(_LOCKED_AS.get(key, key), (key,), key == "packages", requirements))
    requires = table_at(manifest, "requires")
    python = str(requires.get("python_version") or requires.get("python_full_version", ""))
    meta = table_at(document, "_meta")
    return Project(
        sections=sections,
        pins=pins,
        indexes=[source["url"] for source in manifest.get("source", [])],
        python=f"=={'.'.join(python.split('.')[:2])}.*" if python else "",
        groups=_groups(document),
        is_stale=table_at(meta, "hash").get("sha256") not in _digests(manifest, tables, meta),
    )


def place_to_add(manifest: Document, dev: bool) -> tuple[Keys, bool]:
    return ("dev-packages" if dev else "packages",), False


def _groups(document: dict[str, Any]) -> dict[str, list[Pin]]:
    return {
        group: [_pin(name, entry) for name, entry in entries.items()]
        for group, entries in document.items()
        if group != "_meta"
    }


def _pin(name: str, entry: dict[str, Any]) -> Pin:
    pin = Pin(name, entry.get("version", "0").lstrip("="), sha256_of(entry.get("hashes", [])))
    pin.marker = all_of(entry.get("markers"))
    place = entry.get("path") or entry.get("file", "")
    if place and ":" not in place and not place.endswith((".whl", ".zip", ".gz")):
        pin.folder, pin.editable = place, bool(entry.get("editable"))
    pin.is_outside = pin.folder is None and any(key in entry for key in _ELSEWHERE)
    return pin


def _requirement(name: str, entry: str | dict[str, Any]) -> Requirement:
    details: dict[str, Any] = {"version": entry} if isinstance(entry, str) else entry
    version = details.get("version", "*").strip()
    if version[:1].isdigit():
        version = f"=={version}"
    extras = ",".join(details.get("extras", []))
    requirement = Requirement(f"{name}[{extras}]{'' if version == '*' else version}")
    conditions = [f"{key} {details[key]}" for key in default_environment() if key in details]
    requirement.marker = all_of(requirement.marker, details.get("markers"), *conditions)
    requirement.url = next((details[key] for key in _ELSEWHERE if key in details), None)
    return requirement


def _digests(manifest: Document, tables: dict[str, Any], meta: dict[str, Any]) -> list[str]:
    """What Pipenv notes of the Pipfile. Some of its versions normalize the names first."""
    sources = manifest.get("source", meta.get("sources"))
    digests = []
    for spell in (str, normal):
        content: dict[str, Any] = {"default": {}, "develop": {}}
        content["_meta"] = {"sources": sources, "requires": table_at(manifest, "requires")}
        for key, table in tables.items():
            content[_LOCKED_AS.get(key, key)] = {spell(name): entry for name, entry in table.items()}
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
        digests.append(hashlib.sha256(text.encode()).hexdigest())
    return digests
