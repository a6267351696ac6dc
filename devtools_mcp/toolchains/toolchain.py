"""A program to run project code with, and what the sandbox must show for it to work."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode


@dataclass(frozen=True)
class Toolchain:
    program: str
    description: str  # for the result: which one, and why that one
    read: list[str] = field(default_factory=list)  # recognised as parts of a toolchain, so safe to show
    path: list[str] = field(default_factory=list)  # first on PATH
    env: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what the caller should know about every result
    sources: list[str] = field(default_factory=list)  # project folders that it imports from, relative


def on_path(*names: str) -> Iterator[Path]:
    """These programs on the user's PATH, without the server's own environment, which uvx puts first."""
    for entry in (variable("PATH") or os.defpath).split(os.pathsep):
        if os.path.isabs(entry) and not is_servers_own(Path(entry).parent):
            for name in names:
                for suffix in (".exe", ".cmd") if sys.platform == "win32" else ("",):
                    if os.path.isfile(program := Path(entry, name + suffix)) and os.access(program, os.X_OK):
                        yield program


def is_servers_own(environment: Path) -> bool:
    # Not sys.prefix: a worker starts without `site`, which sets it.
    own = Path(sys.executable).parent.parent
    return (own / "pyvenv.cfg").is_file() and os.path.realpath(environment) == os.path.realpath(own)


def upward(start: Path, top: Path) -> list[Path]:
    """`start` and each folder above it, as far as `top`."""
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]


def text_of(path: Path) -> str:
    """A small file's text; empty if there is none."""
    return decode(read_small(path) or b"").replace("\r\n", "\n").replace("\0", "")


def display_path(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
