"""One page of a file."""

import time
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.document import Document
from devtools_mcp.files.lookup import look_up
from devtools_mcp.files.view import View, size
from devtools_mcp.workspace import paths

_TOTAL_SECONDS = 3
_COLUMN_SECONDS = 25


class Page(NamedTuple):
    path: str
    content: str
    size_bytes: int
    encoding: str
    line_ends: str
    total_lines: int | None
    end_line: int  # the last line in `content`; one before the first if there is none
    next_line: int | None
    next_column: int | None  # where `end_line` goes on, if it alone is more than a page


def read_page(view: View, path: str, line: int, column: int, max_lines: int, chars_left: int) -> Page:
    """Whole lines that fit in `room` with the path, or else the part of one line that does."""
    place = look_up(view, path)
    name = view.display_path(place.path)
    chars_left = max(chars_left - size(name), 1000)
    try:
        with paths.open_place(place) as file:
            document = Document(file, place.path, view.redactor)
            total = document.total_lines(_TOTAL_SECONDS)
            text = _text_at(document, line, column, max_lines, chars_left)
    except OSError as error:
        raise paths.unreadable(place.path, error) from None
    content = _fit(text, max_lines, chars_left)
    end_line = line - 1 + content.count("\n") + (not content.endswith("\n") and content != "")
    more = len(content) < len(text)
    cut = more and not content.endswith("\n")
    if cut and total is not None:
        more = end_line < total
    return Page(
        name,
        content,
        document.size,
        document.encoding,
        document.line_ends,
        total,
        end_line,
        end_line + 1 if more else None,
        column + len(content) if cut else None,
    )


def _text_at(document: Document, line: int, column: int, max_lines: int, chars_left: int) -> str:
    """More than a page, unless the file ends first. Columns count redacted text: no cut splits a secret."""
    deadline = time.monotonic() + _COLUMN_SECONDS
    text, skip = "", column - 1
    for piece in document.text_from(line):
        if skip:
            if (end := piece.find("\n", 0, skip)) >= 0:
                raise _past_line(line, column - 1 - skip + end)
            if time.monotonic() > deadline:
                raise DevtoolsError(
                    "too_far",
                    f"Column {column:,} of line {line:,} cannot be reached in time.",
                    f"Columns up to about {column - skip:,} can.",
                )
            piece, skip = piece[skip:], max(skip - len(piece), 0)
        text += piece
        if len(text) > chars_left or text.count("\n") > max_lines:
            break
    if 0 < skip < column - 1:
        raise _past_line(line, column - 1 - skip)
    return text


def _past_line(line: int, length: int) -> DevtoolsError:
    return DevtoolsError(
        "invalid_arguments",
        f"Line {line:,} has only {length:,} characters.",
        "Give a smaller `start_column`, or leave it out.",
    )


def _fit(text: str, max_lines: int, chars_left: int) -> str:
    page = text[:chars_left]
    *lines, rest = page.split("\n", max_lines)
    if len(lines) == max_lines:
        page = page[: len(page) - len(rest)]
    while (over := size(page) - chars_left) > 0:
        page = page[: len(page) * chars_left // (chars_left + over)]
    if len(page) < len(text) and "\n" in page:
        page = page[: page.rindex("\n") + 1]
    return page
