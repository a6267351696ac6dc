"""One page of a file."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.document import Document
from devtools_mcp.files.excerpt import Excerpt
from devtools_mcp.files.lookup import look_up
from devtools_mcp.files.masking import NUMBER_SIZE, Position
from devtools_mcp.files.view import View, size
from devtools_mcp.redaction import find_masks
from devtools_mcp.workspace import paths

_TOTAL_SECONDS = 3
_COLUMN_SECONDS = 25
LEFT_OUT_NOTE = (
    "Each [LEFT OUT] stands for embedded data: never write one back. "
    "To see the data, start reading at its line and column."
)
MAX_PASSED = 16_000_000  # characters of embedded data that one page can pass over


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
    left_out: int  # pieces of embedded data, for which `content` has a note


def read_page(view: View, path: str, line: int, column: int, max_lines: int, chars_left: int) -> Page:
    """Whole lines that fit in `chars_left` with the path, or else the part of one line that does."""
    place = look_up(view, path)
    name = view.display_path(place.path)
    chars_left = max(chars_left - size(name), 1000)
    start = Position(line, column)
    try:
        with paths.open_place(place) as file:
            document = Document(file, place.path, view.redactor)
            total = document.total_lines(_TOTAL_SECONDS)
            excerpt = _excerpt(_text_at(document, line, column), start, place.path, max_lines, chars_left)
    except OSError as error:
        raise paths.unreadable(place.path, error) from None
    chars_left -= NUMBER_SIZE * len(list(find_masks(excerpt.shown[:chars_left])))
    parts = excerpt.parts_within(len(_fit(excerpt.shown, max_lines, chars_left)))
    content = "".join(
        part.note or document.masks.numbered(part.text, part.start, view.numbering) for part in parts
    )

    covered = "".join(part.text for part in parts)  # what the page stands for in the file
    end = start.after(covered)
    ends_mid_line = covered != "" and not covered.endswith("\n")
    end_line = end.line if ends_mid_line else end.line - 1
    has_more = len(covered) < len(excerpt.text) or excerpt.goes_on
    line_is_cut = has_more and ends_mid_line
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
        next_column=end.column if line_is_cut else None,
        left_out=sum(1 for part in parts if part.note),
    )


def _excerpt(pieces: Iterator[str], start: Position, path: str, max_lines: int, chars_left: int) -> Excerpt:
    """More than a page, if the file has it."""
    is_notebook = path.lower().endswith(".ipynb")
    text = ""
    next_look = 0
    for piece in pieces:
        text += piece
        if len(text) >= next_look and (len(text) > chars_left or text.count("\n") > max_lines):
            excerpt = Excerpt(text, start, is_notebook=is_notebook, goes_on=True)
            if excerpt.fills(max_lines, chars_left) or len(text) > MAX_PASSED:
                return excerpt
            next_look = min(len(text) * 2, MAX_PASSED + 1)
    return Excerpt(text, start, is_notebook=is_notebook, goes_on=False)


def _encoding_note(document: Document, content: str) -> str:
    if document.encoding_doubtful and not content.isascii():
        return f"The encoding {document.encoding} is a guess, so characters outside ASCII may be wrong."
    if "\ufffd" in content:
        return f"U+FFFD may stand for bytes that are not valid {document.encoding}."
    return ""


def _text_at(document: Document, line: int, column: int) -> Iterator[str]:
    """The rest of the file, in pieces. Columns count redacted text, so no cut splits a secret."""
    deadline = time.monotonic() + _COLUMN_SECONDS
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
        yield piece
    if 0 < skip < column - 1:
        raise _past_line(line, column - 1 - skip)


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
