"""One page of the matches of a query in a folder or a file."""

import os
import stat
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import cursor as cursors
from devtools_mcp.files.binary import is_binary, is_binary_or_wide, is_surely_binary
from devtools_mcp.files.cursor import Cursor, Trail
from devtools_mcp.files.document import SAMPLE_BYTES, Document
from devtools_mcp.files.file_glob import FileGlob
from devtools_mcp.files.lookup import look_up
from devtools_mcp.files.matching import OutOfTime, hits
from devtools_mcp.files.query import Query
from devtools_mcp.files.tree import Node
from devtools_mcp.files.view import View, size
from devtools_mcp.text import WESTERN_OR_ASIAN, guess_encoding
from devtools_mcp.workspace import paths

MAX_MATCHES = 100  # in a page
PAGE_SECONDS = 15.0
_FIRST_READ = 120_000  # bytes; below the size at which malloc asks the kernel each time
_MATCH_SIZE = 60  # a match as JSON, without its path and text
_CURSOR_SIZE = 30  # for each folder level; the cursor is in a result twice
_FROM_THE_TOP = Cursor()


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
    guessed: dict[str, str] = field(default_factory=dict)  # files with matches, and their doubtful encoding
    out_of_time: bool = False
    next_cursor: str | None = None


class _Stop(Exception):
    """The page is full, or its time is up. The next one starts here."""

    def __init__(self, trail: Trail, line: int) -> None:
        self.trail = trail
        self.line = line


def search_page(
    view: View, query: str, path: str, glob: str, regex: bool, cursor: str, chars_left: int
) -> Found:
    place = look_up(view, path)
    request = ("search", query, place.path, glob, regex)
    start = cursors.read(cursor, request)
    wanted = FileGlob(glob, place.prefix, str(view.root)) if glob.strip() else None
    search = _Search(view, Query(query, regex), wanted, chars_left)
    try:
        if place.is_folder:
            search.folder(Node.at(view, place, wanted.named if wanted else ()), (), start)
        else:  # a file that is asked for by name is searched, whatever the glob says
            with paths.open_place(place) as file:
                search.found.files = 1
                search.document(file, place.path, ((0, ""),), start.line)
    except _Stop as stop:
        search.found.next_cursor = cursors.write(stop.trail, stop.line, request)
    except OSError as error:
        raise paths.unreadable(place.path, error) from None
    return search.found


class _Search:
    def __init__(self, view: View, query: Query, wanted: FileGlob | None, chars_left: int) -> None:
        self.view = view
        self.query = query
        self.chars_left = chars_left
        self.wanted = wanted
        self.found = Found()
        self.deadline = time.monotonic() + PAGE_SECONDS

    def folder(self, node: Node, trail: Trail, cursor: Cursor) -> None:
        """Files first, so that the top of a project comes before its depths. Closes the node."""
        try:
            names = node.files + node.folders
            first_folder = len(node.files)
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
                    if not self.wanted or self.wanted.matches(node.prefix + name):
                        self._file(node, name, trail, position, rest.line)
                elif child := node.child(name):
                    self.folder(child, (*trail, (position, name)), rest)
                else:
                    self.found.skipped["unreadable"] += 1
        finally:
            node.close()

    def _file(self, node: Node, name: str, trail: Trail, position: int, line: int) -> None:
        """Nearly every file is ruled out here, with three system calls and without being decoded."""
        try:
            descriptor = node.folder.open_file(name)
            try:
                data = os.read(descriptor, _FIRST_READ)
                if is_binary_or_wide(data):
                    if is_surely_binary(data) or is_binary(data, guess_encoding(data, WESTERN_OR_ASIAN).name):
                        self.found.skipped["binary"] += 1
                        return
                    searchable_as_is = False
                elif len(data) == _FIRST_READ:
                    data += os.read(descriptor, SAMPLE_BYTES - _FIRST_READ)
                    searchable_as_is = len(data) < SAMPLE_BYTES
                else:
                    searchable_as_is = True
                # Counted first: what becomes of the file below must not show that it held a needle.
                self.found.files += 1
                if searchable_as_is and not self.query.needles.in_file(data):
                    return
                status = os.fstat(descriptor)
                if stat.S_ISREG(status.st_mode) and not self.view.is_hard_link_to_hidden(status):
                    is_ascii = searchable_as_is and data.isascii()
                    with open(descriptor, "rb", buffering=0, closefd=False) as file:
                        self.document(file, node.prefix + name, (*trail, (position, name)), line, is_ascii)
            finally:
                os.close(descriptor)
        except OSError:
            self.found.skipped["unreadable"] += 1
        except DevtoolsError as error:
            if error.code == "unreadable":
                self.found.skipped["unreadable"] += 1
            elif error.code != "binary_file":
                raise

    def document(self, file: BinaryIO, path: str, trail: Trail, line: int, is_ascii: bool = False) -> None:
        document = Document(file, path, self.view.redactor, is_ascii=is_ascii)
        matches = self.found.matches
        shown_path = ""
        try:
            for hit in hits(document, self.query, line, self.deadline):
                shown_path = shown_path or self.view.display_path(path)
                text = document.masks.numbered(hit.text, hit.start, self.view.numbering)
                self.chars_left -= size(shown_path) + size(text) + _MATCH_SIZE
                out_of_room = self.chars_left < _CURSOR_SIZE * len(trail)
                if len(matches) == MAX_MATCHES or (matches and out_of_room):
                    raise _Stop(trail, hit.line)
                matches.append(Match(shown_path, hit.line, text, hit.column))
                # Only for a match: naming any other file would show that it held a needle.
                if document.encoding_doubtful and not hit.text.isascii():
                    self.found.guessed[shown_path] = document.encoding
        except OutOfTime as late:
            self.found.out_of_time = True
            if late.gave_up_line:
                self.found.skipped["long_line"] += 1
            raise _Stop(trail, late.line) from None
