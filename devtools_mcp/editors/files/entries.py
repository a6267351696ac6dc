"""What we want in a file."""

from dataclasses import dataclass, field
from typing import Any

from devtools_mcp.editors.files.document import Keys

MARK = "Written by devtools-mcp init, which replaces or removes this file while this line is here."


@dataclass(frozen=True)
class Entry:
    keys: Keys
    value: Any
    is_item: bool = False  # one member of the list at `keys`, which may hold the user's too
    is_default: bool = field(default=False, compare=False)  # used only if the user has set no value
    only_if_there: bool = field(default=False, compare=False)  # kept and updated, but never added


@dataclass(frozen=True)
class SharedFile:
    """A JSON or TOML file in which the user has entries too."""

    name: str  # relative to the root; absolute for the user's own settings
    entries: list[Entry] = field(default_factory=list)
    server: Keys = ()  # where the server's entry is, if this file holds it
    toolsets: tuple[str, ...] = ()  # the most that the server's entry may switch on; empty for no limit


@dataclass(frozen=True)
class OwnFile:
    """A file that is ours from top to bottom. Its text holds MARK."""

    name: str
    text: str


File = SharedFile | OwnFile


def values(keys: Keys, table: dict[str, Any]) -> list[Entry]:
    return [Entry((*keys, key), value) for key, value in table.items()]


def defaults(keys: Keys, table: dict[str, Any]) -> list[Entry]:
    return [Entry((*keys, key), value, is_default=True) for key, value in table.items()]


def items(keys: Keys, members: list[Any]) -> list[Entry]:
    return [Entry(keys, member, is_item=True) for member in members]
