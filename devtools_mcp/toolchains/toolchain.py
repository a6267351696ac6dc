"""A program to run project code with, and what the sandbox must show for it to work."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devtools_mcp.storage import read_small
from devtools_mcp.text import decode_plain, parse_toml


@dataclass(frozen=True)
class Toolchain:
    program: str
    description: str  # for the result: which one, and why that one
    read: list[str] = field(default_factory=list)  # recognised as parts of a toolchain, so safe to show
    path: list[str] = field(default_factory=list)  # first on PATH
    env: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what the caller should know about every result
    sources: list[str] = field(default_factory=list)  # project folders that it imports from, relative
    version: tuple[int, ...] = ()  # where a runner's options depend on it
    last_path: list[str] = field(default_factory=list)  # last on PATH


def upward(start: Path, top: Path) -> list[Path]:
    """`start` and each folder above it, as far as `top`."""
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]


def text_of(path: Path) -> str:
    """A small file's text; empty if there is none. Workers call this, so it guesses no encoding."""
    return decode_plain(read_small(path) or b"").replace("\r\n", "\n")


def toml_of(text: str) -> dict[str, Any]:
    """Another tool's settings. Empty if they are not valid TOML: that tool will say what is wrong."""
    if not text:
        return {}
    try:
        return parse_toml(text)
    except ValueError:
        return {}


def table_at(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table under these keys of parsed TOML or JSON. Empty if something else is there."""
    for key in keys:
        inner = table.get(key)
        table = inner if isinstance(inner, dict) else {}
    return table


def display_path(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
