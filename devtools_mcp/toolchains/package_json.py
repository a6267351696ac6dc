"""Reads package.json."""

import json
from pathlib import Path
from typing import Any

from devtools_mcp.toolchains.toolchain import table_at, text_of


def manifest_of(folder: Path) -> dict[str, Any]:
    """A folder's package.json; empty if there is none that parses."""
    try:
        manifest = json.loads(text_of(folder / "package.json") or "{}")
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def dependencies_of(manifest: dict[str, Any]) -> set[str]:
    return {*table_at(manifest, "dependencies"), *table_at(manifest, "devDependencies")}
