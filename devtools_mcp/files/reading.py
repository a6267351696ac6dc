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
    encoding_note: str  # empty unless the text may have been read wrong
    line_ends: str
    total_lines: int | None
    end_line: int  # the last line in `content`; one before the first if there is none
    next_line: int | None
    next_column: int | None  # where `end_line` goes on, if it alone is more than a page


def read_page(view: View, path: str, line: int, column: int, max_lines: int, chars_left: int) -> Page:
    """Whole lines that fit in `chars_left` with the path, or else the part of one line that does."""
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
    ends_mid_line = content != "" and not content.endswith("\n")
    end_line = line - 1 + content.count("\n")
    if ends_mid_line:
        end_line += 1
    has_more = len(content) < len(text)
    line_is_cut = has_more and not content.endswith("\n")
    if line_is_cut and total is not None:
        has_more = end_line < total
    return Page(
        path=name,
        content=content,
        size_bytes=document.size,
        encoding=document.encoding,
        encoding_note=_encoding_note(document, content),
        line_ends=document.line_ends,
        total_lines=total,
        end_line=end_line,
        next_line=end_line + 1 if has_more else None,
        next_column=column + len(content) if line_is_cut else None,
    )


def _encoding_note(document: Document, content: str) -> str:
    if document.encoding_doubtful and not content.isascii():
        return f"The encoding {document.encoding} is a guess, so characters outside ASCII may be wrong."
    if "\ufffd" in content:
        return f"U+FFFD may stand for bytes that are not valid {document.encoding}."
    return ""


def _text_at(document: Document, line: int, column: int, max_lines: int, chars_left: int) -> str:
    """More than a page, if the file has it. Columns count redacted text, so no cut splits a secret."""
    deadline = time.monotonic() + _COLUMN_SECONDS
    text = ""
    skip = column - 1
    for piece in document.text_from(line):
        if skip:
            end = piece.find("\n", 0, skip)
            if end >= 0:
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
    """The start of `text` that fits a page, ending with a whole line if it holds one."""
    page = text[:chars_left]
    *lines, rest = page.split("\n", max_lines)
    if len(lines) == max_lines:
        page = page[: len(page) - len(rest)]
    while (over := size(page) - chars_left) > 0:  # escapes make it longer as JSON
        page = page[: len(page) * chars_left // (chars_left + over)]
    if len(page) < len(text) and "\n" in page:
        page = page[: page.rindex("\n") + 1]
    return page
