"""What a copy should hold. Working that out writes nothing: kept.py then makes the copy match it."""

import os
from dataclasses import dataclass, field
from typing import Any

# The first item is the kind. These are plain tuples, so that the manifest can store them.
Entry = tuple[Any, ...]
FILE: Entry = ("file",)  # a copy of the real file at the same path
FOLDER: Entry = ("folder",)


def link(text: str) -> Entry:
    return ("link", text)


def made_up(content: bytes, mode: int = 0o600) -> Entry:
    """A file with other content than the real one."""
    return ("made up", content, mode)


@dataclass
class Folder:
    mode: int = 0o755
    entries: dict[str, Entry] = field(default_factory=dict)
    # More links, each to its own name in `linked_to`. They can be very many, so "/" joins their names.
    linked: str = ""
    linked_to: str = ""


class Layout:
    """Folders by their real, absolute paths. The top of the file system is ""."""

    def __init__(self) -> None:
        self.folders = {"": Folder()}

    def folder(self, path: str) -> Folder | None:
        """Adds it, with its parents. None if a link or a file is in the way."""
        path = path.rstrip("/")
        if path not in self.folders and self.add(path, FOLDER):
            self.folders[path] = Folder()
        return self.folders.get(path)

    def add(self, path: str, entry: Entry) -> bool:
        """Whether the path now has this entry. One that was added earlier stays."""
        parent = self.folder(os.path.dirname(path))
        return parent is not None and parent.entries.setdefault(os.path.basename(path), entry) == entry

    def replace(self, path: str, entry: Entry) -> None:
        if parent := self.folder(os.path.dirname(path)):
            parent.entries[os.path.basename(path)] = entry
            self.folders.pop(path, None)
