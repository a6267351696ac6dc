"""Reads the project's manifests and lock files, which the agent can edit."""

import codecs
import fnmatch
import os
import posixpath
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.model import Unsupported, outside_source
from devtools_mcp.storage import read_small
from devtools_mcp.workspace import hidden
from devtools_mcp.workspace.skip_lists import PACKAGES
from devtools_mcp.workspace.walk import walk_shallow

MAX_BYTES = 64 << 20
MAX_FOLDERS = 20_000


class Originals:
    """The files below one folder. It remembers what it has read, so that a later edit is noticed."""

    def __init__(self, root: Path, top: str, hide: list[str]) -> None:
        self.root = root
        self.top = root / top
        self.seen: dict[str, bytes | None] = {}
        self._prefix = top
        self._hide = hide

    def read(self, path: str) -> bytes | None:
        if path not in self.seen:
            self.seen[path] = self._read(path)
        return self.seen[path]

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        data = self.read(path) or b""
        try:
            return data.decode(encoding_of(data))
        except UnicodeDecodeError:
            raise invalid_file(path, "it is neither UTF-8 nor UTF-16") from None

    def members(self, patterns: object, manifest: str) -> list[str]:
        """The folders with a `manifest` that a workspace's patterns name. A leading ! leaves some out."""
        listed = [each for each in patterns if isinstance(each, str)] if isinstance(patterns, list) else []
        wanted = [inside("", each) for each in listed if not each.startswith("!")]
        unwanted = [posixpath.normpath(each[1:]) for each in listed if each.startswith("!")]
        if not wanted:
            return []
        depth = None if any("**" in each for each in wanted) else max(each.count("/") + 1 for each in wanted)
        found = []
        for listing in walk_shallow(self.top, _is_installed, max_folders=MAX_FOLDERS, max_depth=depth):
            folder = listing.path
            is_named = folder and _matches(folder, wanted) and not _matches(folder, unwanted)
            if is_named and self.read(f"{folder}/{manifest}") is not None:
                found.append(folder)
        return sorted(found)

    def _read(self, path: str) -> bytes | None:
        full = self.top / path
        if not os.path.lexists(full):
            return None
        # .npmrc is hidden for its tokens. Its reader takes only settings that hold none.
        is_settings = posixpath.basename(path) == ".npmrc"
        if not is_settings and hidden.reason(posixpath.join(self._prefix, path), False, self._hide):
            raise Unsupported(f"`{path}` is a hidden file.")
        if os.path.realpath(full) != str(full):
            raise Unsupported(f"`{path}` is reached through a link.")
        data = read_small(full, MAX_BYTES)
        if data is None:
            raise invalid_file(path, f"it is no readable file of at most {MAX_BYTES >> 20} MB")
        return data


def inside(folder: str, path: str) -> str:
    """`path` as seen from `folder`, relative to the top. It may not leave the top."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined.startswith(("/", "~")) or joined.split("/")[0] == ".." or "\0" in joined:
        raise outside_source(path)
    return "" if joined == "." else joined


def encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"


def in_style_of(original: bytes | None, text: str) -> bytes:
    """`text` with the encoding and the line ends of the file that it replaces."""
    encoding = encoding_of(original or b"")
    if "\r\n" in (original or b"").decode(encoding, "replace"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text.encode(encoding)


def invalid_file(path: str, why: object) -> DevtoolsError:
    return DevtoolsError("invalid_manifest", f"`{path}` cannot be read: {str(why)[:300]}.", "Correct it.")


def _is_installed(name: str) -> bool:
    return name in PACKAGES or name.startswith(".")


def _matches(folder: str, patterns: list[str]) -> bool:
    # `**/**` means what `**` does, and each one more would multiply the search.
    patterns = [re.sub(r"(?<![^/])(?:\*\*/)+(?=\*\*(?:/|$))", "", pattern) for pattern in patterns]
    return any(_matches_parts(folder.split("/"), pattern.split("/")) for pattern in patterns)


def _matches_parts(names: list[str], parts: list[str]) -> bool:
    if not parts:
        return not names
    if parts[0] == "**":
        return any(_matches_parts(names[start:], parts[1:]) for start in range(len(names) + 1))
    return bool(names) and fnmatch.fnmatchcase(names[0], parts[0]) and _matches_parts(names[1:], parts[1:])
