"""One page of a folder's entries, with sizes and file counts."""

import stat
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import cursor as cursors
from devtools_mcp.files.cursor import Cursor, Trail
from devtools_mcp.files.lookup import look_up
from devtools_mcp.files.tree import Node
from devtools_mcp.files.view import View, size
from devtools_mcp.workspace import paths

MAX_COUNTED = 20_000  # files under one folder
COUNT_SECONDS = 2.0  # for all the counts of a page
PAGE_SECONDS = 15.0
_ENTRY_SIZE = 60  # an entry as JSON, without its name
_FLAG_SIZE = 18  # `at_least` or `link` as JSON
_CURSOR_SIZE = 15  # for each folder level


class Entry(NamedTuple):
    name: str  # from the listed folder
    type: str
    size_bytes: int | None = None
    files: int | None = None  # at any depth
    at_least: bool = False  # counting stopped at `files`
    link: bool = False


@dataclass
class Listing:
    path: str
    entries: list[Entry] = field(default_factory=list)
    ignored: int = 0
    next_cursor: str | None = None


def list_page(view: View, path: str, depth: int, cursor: str, chars_left: int) -> Listing:
    place = look_up(view, path)
    if not place.is_folder:
        raise DevtoolsError(
            "not_a_folder",
            f"`{paths.display_path(place.path)}` is a {paths.kind(place.status.st_mode)}, not a folder.",
            "Read it, or list the folder that holds it.",
        )
    request = ("list", place.path, depth)
    start = cursors.read(cursor, request)
    listing = Listing(view.display_path(place.path))
    chars_left -= size(listing.path)
    with closing(Node.at(view, place)) as top:
        lister = _Lister(view, listing, len(top.prefix))
        with closing(lister.entries(top, depth, (), start)) as entries:
            for trail, entry in entries:
                chars_left -= size(entry.name) + _ENTRY_SIZE
                if entry.at_least or entry.link:
                    chars_left -= _FLAG_SIZE
                out_of_room = chars_left < _CURSOR_SIZE * len(trail)
                out_of_time = time.monotonic() > lister.started + PAGE_SECONDS
                if listing.entries and (out_of_room or out_of_time):
                    listing.next_cursor = cursors.write(trail, 1, request)
                    break
                listing.entries.append(entry)
    return listing


class _Lister:
    def __init__(self, view: View, listing: Listing, prefix_length: int) -> None:
        self.view = view
        self.listing = listing
        self.prefix_length = prefix_length
        self.started = time.monotonic()

    def entries(
        self, node: Node, depth: int, trail: Trail, cursor: Cursor
    ) -> Generator[tuple[Trail, Entry], None, None]:
        """Folders first, each followed by what it holds."""
        names = node.folders + sorted(node.files + node.others)
        start, rest = cursors.resume(names, cursor)
        if not cursor.trail:  # otherwise an earlier page has counted them
            self.listing.ignored += node.ignored
        for position in range(start, len(names)):
            name = names[position]
            here = (*trail, (position, name))
            if position >= len(node.folders):
                if entry := self._file(node, name):
                    yield here, entry
            elif child := node.child(name):
                with closing(child):
                    if not rest.trail:
                        files, at_least = self._count(child)
                        yield here, Entry(self._name(node, name), "directory", files=files, at_least=at_least)
                    if depth > 1:
                        yield from self.entries(child, depth - 1, here, rest)
            else:
                yield here, Entry(self._name(node, name), "directory")
            rest = Cursor()

    def _name(self, node: Node, name: str) -> str:
        return self.view.display_path((node.prefix + name)[self.prefix_length :])

    def _count(self, node: Node) -> tuple[int, bool]:
        """The files at any depth, and whether counting stopped early."""
        count = 0
        for below in node.walk():
            must_stop = count >= MAX_COUNTED or time.monotonic() > self.started + COUNT_SECONDS
            if must_stop and below is not node:
                return count, True
            count += len(below.files)
        return count, False

    def _file(self, node: Node, name: str) -> Entry | None:
        """None for a link to something hidden."""
        try:
            status = node.folder.stat(name)
            link = stat.S_ISLNK(status.st_mode) or stat.S_ISDIR(status.st_mode)  # a folder here is a junction
            if link:
                status = self.view.find(node.prefix + name, suggest=False).status
            elif self.view.is_hard_link_to_hidden(status):
                return None
        except OSError:
            return Entry(self._name(node, name), "unreadable")
        except DevtoolsError as error:
            if error.code == "hidden":
                return None
            return Entry(self._name(node, name), "unreadable" if error.code == "unreadable" else "link")
        size_bytes = status.st_size if stat.S_ISREG(status.st_mode) else None
        return Entry(self._name(node, name), paths.kind(status.st_mode), size_bytes, link=link)
