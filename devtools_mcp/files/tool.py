"""The tools that list, read and search the project's files."""

import itertools
from typing import Annotated, Any

from pydantic import Field

from devtools_mcp.files import reading
from devtools_mcp.files.listing import list_page
from devtools_mcp.files.search import search_page
from devtools_mcp.files.view import View
from devtools_mcp.text import plural, shorten
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import PAGE_LIMIT, AnyTool, Arguments, Part, Result, Tool

ROOM = PAGE_LIMIT - 1_000  # the rest is for a result's other fields


def _unless_absent(default: Any = None) -> Any:
    """A field that takes no room in a page when it has nothing to say."""
    return Field(default, exclude_if=lambda value: value == default)


def view_of(call: Call) -> View:
    files = call.project.settings.files
    return View(call.project.root, call.redactor, files.hide, files.roots)


class ListArguments(Arguments):
    path: str = ""
    depth: Annotated[int, Field(ge=1)] = 1
    cursor: str = ""


class Entry(Part):
    name: str  # from the listed folder
    type: str  # file, directory, link (leads outside or nowhere), fifo, socket, device or unreadable
    size_bytes: int | None = _unless_absent()
    files: int | None = _unless_absent()  # at any depth
    at_least: bool = _unless_absent(False)  # counting stopped at `files`
    link: bool = _unless_absent(False)

    def text(self) -> str:
        if self.files is not None:
            detail = plural(self.files, "file")
            if self.at_least:
                detail = f"at least {detail}"
        elif self.size_bytes is not None:
            detail = plural(self.size_bytes, "byte")
        elif self.type == "directory":
            detail = "not entered"
        elif self.type == "link":
            detail = "link that leads outside or nowhere"
        else:
            detail = self.type
        if self.link:
            detail = f"link, {detail}"
        slash = "/" if self.type == "directory" else ""
        return f"{self.name}{slash}  ({detail})"


class Listing(Result):
    path: str
    entries: list[Entry]
    ignored: int  # entries left out because git ignores them
    next_cursor: str | None

    def text(self) -> str:
        lines = [f"{self.path or '.'}/", *(entry.text() for entry in self.entries)]
        if not self.entries:
            lines.append("Nothing to show.")
        if self.ignored:
            lines.append(
                f"[Left out: {self.ignored:,} that git ignores. They can be read or listed by name.]"
            )
        if self.next_cursor:
            lines.append(f'[More: repeat the call with cursor="{self.next_cursor}".]')
        return "\n".join(lines)


async def list_directory(call: Call, given: ListArguments) -> Listing:
    page = await call.in_thread(list_page, view_of(call), given.path, given.depth, given.cursor, ROOM)
    entries = [Entry(**entry._asdict()) for entry in page.entries]
    return Listing(path=page.path, entries=entries, ignored=page.ignored, next_cursor=page.next_cursor)


class ReadArguments(Arguments):
    path: str
    start_line: Annotated[int, Field(ge=1)] = 1
    max_lines: Annotated[int, Field(ge=1)] = 400
    start_column: Annotated[int, Field(ge=1)] = 1


class Page(Result):
    path: str
    content: str
    size_bytes: int
    encoding: str
    encoding_note: str = _unless_absent("")  # why the text may have been read wrong
    line_ends: str  # in the file; `content` always has LF
    start_line: int
    end_line: int
    total_lines: int | None  # null while a huge file is not counted to its end
    truncated: bool  # `end_line` is longer than a page
    next_line: int | None
    next_column: int | None  # where `end_line` goes on
    left_out: int = _unless_absent(0)  # pieces of embedded data, for which `content` has a note
    next: str

    def text(self) -> str:
        facts = []
        if self.content:
            facts.append(f"lines {self.start_line}-{self.end_line}")
        if self.total_lines is not None:
            facts.append(f"{plural(self.total_lines, 'line')} in all")
        facts.append(plural(self.size_bytes, "byte"))
        if self.encoding != "utf-8":
            facts.append(self.encoding)
        if self.line_ends != "lf":
            facts.append(self.line_ends)
        text = f"{self.path} ({', '.join(facts)})\n{self.content}"
        footer = f"{self.encoding_note} {self.next}".strip()
        if footer:
            return text.removesuffix("\n") + f"\n[{footer}]"
        return text


async def read_document(call: Call, given: ReadArguments) -> Page:
    where = (given.start_line, given.start_column, min(given.max_lines, ROOM))
    page = await call.in_thread(reading.read_page, view_of(call), given.path, *where, ROOM)
    truncated = bool(page.next_column)
    step = _next_step(page)
    if page.left_out:
        step = f"{reading.LEFT_OUT_NOTE} {step}".strip()
    return Page(**page._asdict(), start_line=given.start_line, truncated=truncated, next=step)


def _next_step(page: reading.Page) -> str:
    if page.next_column:
        step = (
            f"Line {page.end_line} is longer than a page. Read the rest of it with "
            f"start_line={page.end_line}, start_column={page.next_column}"
        )
        return f"{step}, or skip it with start_line={page.next_line}." if page.next_line else f"{step}."
    if page.next_line:
        return f"Go on with start_line={page.next_line}."
    if page.content:
        return ""
    return "The file is empty." if page.total_lines == 0 else "The file ends before this point."


class SearchArguments(Arguments):
    query: Annotated[str, Field(min_length=1, max_length=1000)]
    path: str = ""
    glob: Annotated[str, Field(max_length=500)] = ""
    regex: bool = False
    cursor: str = ""


class Match(Part):
    path: str
    line: int
    text: str
    column: int | None = _unless_absent()  # of the match, when `text` is only a part of its line

    def line_text(self) -> str:
        column = f" (column {self.column})" if self.column else ""
        return f"{self.line}{column}: {self.text}"


class Matches(Result):
    matches: list[Match]
    files_searched: int
    skipped: dict[str, int]  # binary, ignored, unreadable, long_line
    encoding_note: str = _unless_absent("")  # files whose matches may have been read wrong
    next_cursor: str | None
    next: str

    def text(self) -> str:
        lines = []
        for path, matches in itertools.groupby(self.matches, lambda match: match.path):
            lines.append(path)
            lines += [match.line_text() for match in matches]
            lines.append("")
        count = len(self.matches)
        noun = "match" if count == 1 else "matches"
        summary = f"{count or 'No'} {noun}; {plural(self.files_searched, 'file')} searched"
        if self.skipped:
            summary += "; skipped: " + ", ".join(f"{number:,} {why}" for why, number in self.skipped.items())
        sentences = [f"{summary}.", self.encoding_note, self.next]
        lines.append(f"[{' '.join(filter(None, sentences))}]")
        return "\n".join(lines)


async def search_documents(call: Call, given: SearchArguments) -> Matches:
    request = (given.query, given.path, given.glob, given.regex, given.cursor)
    found = await call.in_thread(search_page, view_of(call), *request, ROOM)
    step = ""
    if found.next_cursor:
        why = "Time ran out before the end" if found.out_of_time else "There is more"
        step = f'{why}: repeat the call with cursor="{found.next_cursor}".'
    elif not found.matches and not given.regex and any(mark in given.query for mark in ("|", ".*", "\\")):
        step = "The query was taken as plain text. For a pattern, pass regex=true."
    return Matches(
        matches=[Match(**match._asdict()) for match in found.matches],
        files_searched=found.files,
        skipped=dict(found.skipped),
        encoding_note=_guesses_note(found.guessed),
        next_cursor=found.next_cursor,
        next=step,
    )


def _guesses_note(guessed: dict[str, str]) -> str:
    if not guessed:
        return ""
    named = [f"{shorten(path, 40)} ({encoding})" for path, encoding in list(guessed.items())[:2]]
    if len(guessed) > len(named):
        named.append(f"{len(guessed) - len(named)} more")
    return f"The encoding is a guess, so characters outside ASCII may be wrong, in: {', '.join(named)}."


TOOLS: list[AnyTool] = [
    Tool(
        name="list_directory",
        title="List a folder",
        description=(
            "List a project folder with sizes and file counts, `depth` levels down. "
            "Secret files and what git ignores are left out."
        ),
        toolsets=("files",),
        arguments=ListArguments,
        result=Listing,
        run=list_directory,
        audited=("path", "depth"),
        calls_per_minute=6000,
    ),
    Tool(
        name="read_document",
        title="Read a file",
        description=(
            "Read a page of any text file in the project: source, docs, logs. Secrets come back as "
            "[REDACTED:kind]; never write a mask back."
        ),
        toolsets=("files",),
        arguments=ReadArguments,
        result=Page,
        run=read_document,
        audited=("path", "start_line", "max_lines", "start_column"),
        calls_per_minute=6000,
    ),
    Tool(
        name="search_documents",
        title="Search in files",
        description=(
            "Search the project's text files by line, like grep. Case matters only if `query` has a capital. "
            "`glob` picks files: `*.{py,md}`, `!tests/**`. Skips what git ignores."
        ),
        toolsets=("files",),
        arguments=SearchArguments,
        result=Matches,
        run=search_documents,
        audited=("path", "glob", "regex"),  # not the query, which may be a secret that is being looked for
        calls_per_minute=3000,
    ),
]
