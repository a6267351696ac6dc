"""One page of the matches of a query in a folder or a file."""

import os
import stat
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import cursor as cursors
from devtools_mcp.files.cursor import Cursor, Trail
from devtools_mcp.files.document import Document
from devtools_mcp.files.encoding import SNIFFED, WIDE_BOMS, sniff
from devtools_mcp.files.lookup import look_up
from devtools_mcp.files.matching import OutOfTime, hits
from devtools_mcp.files.query import Query, glob_test
from devtools_mcp.files.tree import Node
from devtools_mcp.files.view import View, size
from devtools_mcp.workspace import paths

MAX_MATCHES = 100  # in a page
PAGE_SECONDS = 15.0
_ONE_READ = 120_000  # bytes; below the size at which malloc asks the kernel each time
_MATCH_SIZE = 60  # a match as JSON, without its path and text


class Match(NamedTuple):
    path: str
    line: int
    text: str
    column: int | None


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    files: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # "binary", "ignored", "unreadable", "long_line"
    out_of_time: bool = False
    next_cursor: str | None = None


class _Stop(Exception):
    def __init__(self, trail: Trail, line: int) -> None:
        self.trail, self.line = trail, line


def search_page(
    view: View, query: str, path: str, glob: str, regex: bool, cursor: str, chars_left: int
) -> Found:
    place = look_up(view, path)
    request = ("search", query, place.path, glob, regex)
    start = cursors.read(cursor, request)
    search = _Search(view, Query(query, regex), glob, place.path and place.path + "/", chars_left)
    try:
        if place.is_folder:
            search.folder(Node.at(view, place), (), start)
        else:  # named, so searched whatever the glob says
            with paths.open_place(place) as file:
                search.found.files = 1
                search.document(file, place.path, ((0, ""),), start.line)
    except _Stop as stop:
        search.found.next_cursor = cursors.write(stop.trail, stop.line, request)
    except OSError as error:
        raise paths.unreadable(place.path, error) from None
    return search.found


class _Search:
    def __init__(self, view: View, query: Query, glob: str, base: str, chars_left: int) -> None:
        self.view, self.query, self.chars_left = view, query, chars_left
        self.wanted = glob_test(glob, base) if glob.strip() else None
        self.found = Found()
        self.deadline = time.monotonic() + PAGE_SECONDS

    def folder(self, node: Node, trail: Trail, cursor: Cursor) -> None:
        """Files first, so that the top of a project comes before its depths. Closes the node."""
        try:
            names, first_folder = node.files + node.folders, len(node.files)
            start, rest = cursors.resume(names, cursor) if cursor.trail else (0, cursor)
            if node.ignored and not cursor.trail:
                self.found.skipped["ignored"] += node.ignored
            for position in range(start, len(names)):
                name = names[position]
                if position > start:
                    rest = _FROM_THE_TOP
                    if time.monotonic() > self.deadline:
                        self.found.out_of_time = True
                        raise _Stop((*trail, (position, name)), 1)
                if position < first_folder:
                    if not self.wanted or self.wanted(node.prefix + name):
                        self._file(node, name, trail, position, rest.line)
                elif child := node.child(name):
                    self.folder(child, (*trail, (position, name)), rest)
                else:
                    self.found.skipped["unreadable"] += 1
        finally:
            node.close()

    def _file(self, node: Node, name: str, trail: Trail, position: int, line: int) -> None:
        """Nearly every file is ruled out here, with three system calls."""
        try:
            descriptor = node.folder.open_file(name)
            try:
                data = os.read(descriptor, _ONE_READ)
                if data.find(0, 0, SNIFFED) >= 0 or data.startswith(WIDE_BOMS):
                    if not sniff(data):
                        self.found.skipped["binary"] += 1
                        return
                elif len(data) < _ONE_READ and not self.query.needles.in_file(data):
                    self.found.files += 1
                    return
                # Counted like any other file: what becomes of it below must not show that it held the text.
                self.found.files += 1
                status = os.fstat(descriptor)
                if stat.S_ISREG(status.st_mode) and not self.view.is_hard_link_to_hidden(status):
                    with open(descriptor, "rb", buffering=0, closefd=False) as file:
                        self.document(file, node.prefix + name, (*trail, (position, name)), line)
            finally:
                os.close(descriptor)
        except OSError:
            self.found.skipped["unreadable"] += 1
        except DevtoolsError as error:
            self.found.skipped["unreadable"] += error.code == "unreadable"
            if error.code not in ("binary_file", "unreadable"):
                raise

    def document(self, file: BinaryIO, path: str, trail: Trail, line: int) -> None:
        matches, shown = self.found.matches, ""
        try:
            for hit in hits(Document(file, path, self.view.redactor), self.query, line, self.deadline):
                shown = shown or self.view.display_path(path)
                self.chars_left -= size(shown) + size(hit.text) + _MATCH_SIZE
                if len(matches) == MAX_MATCHES or (matches and self.chars_left < 30 * len(trail)):
                    raise _Stop(trail, hit.line)
                matches.append(Match(shown, *hit))
        except OutOfTime as late:
            self.found.out_of_time = True
            self.found.skipped["long_line"] += late.gave_up_line
            raise _Stop(trail, late.line) from None


_FROM_THE_TOP = Cursor()
