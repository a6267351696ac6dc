"""The resource `docs://index`, and each document as `docs://file/<percent-encoded path>`."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import index
from devtools_mcp.files.reading import LEFT_OUT_NOTE, read_page
from devtools_mcp.files.tool import ROOM, view_of
from devtools_mcp.files.view import View
from devtools_mcp.redaction import holds_mask
from devtools_mcp.toolkit.call import Call

INDEX_URI = "docs://index"
MAX_LISTED = 100  # documents; the index and the tools reach the rest
_FILE = re.compile(
    r"docs://file/([^?#]+)(?:\?line=([1-9][0-9]{0,14})(?:&column=([1-9][0-9]{0,14}))?)?(?:#.*)?"
)


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    title: str
    mime_type: str


async def list_resources(call: Call) -> list[Resource]:
    return await call.in_thread(_list, view_of(call))


async def read_resource(call: Call, uri: str) -> str:
    return await call.in_thread(_read, view_of(call), uri)


def mime_type(uri: str) -> str:
    match = _FILE.fullmatch(uri)
    return index.mime_type(unquote(match[1])) if match else "text/markdown"


def stamp(view: View, uri: str) -> object:
    """Changes whenever the document does. None for the index, and for what is missing or hidden."""
    if not (match := _FILE.fullmatch(uri)):
        return None
    try:
        status = view.find(unquote(match[1], errors="surrogateescape"), suggest=False).status
    except (DevtoolsError, OSError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _list(view: View) -> list[Resource]:
    resources = [Resource(INDEX_URI, "index", "Map of the project's documentation", "text/markdown")]
    if not view.roots:  # `[files] roots` names nothing inside the project
        return resources
    paths, _ = index.find_documents(view)
    for path in paths[:MAX_LISTED]:
        if doc := index.describe(view, path):
            resources.append(Resource(doc.uri, doc.path, doc.title or doc.path, index.mime_type(path)))
    return resources


def _read(view: View, uri: str) -> str:
    if uri.removesuffix("/") == INDEX_URI:
        return index.render(view, ROOM)
    match = _FILE.fullmatch(uri)
    if not match:
        raise DevtoolsError(
            "not_found", "There is no such resource.", f"Read `{INDEX_URI}`, or `{index.FILE_URI}<path>`."
        )
    path = unquote(match[1], errors="surrogateescape")
    line, column = int(match[2] or 1), int(match[3] or 1)
    page = read_page(view, path, line, column, max_lines=ROOM, chars_left=ROOM - len(uri))
    notes = ["Secrets in this text are masked."] if holds_mask(page.content) else []
    if page.encoding_note:
        notes.append(page.encoding_note)
    if page.left_out:
        notes.append(LEFT_OUT_NOTE)
    here = index.FILE_URI + quote(page.path)
    if page.next_column:
        notes.append(f"It goes on at {here}?line={page.end_line}&column={page.next_column}")
    elif page.next_line:
        notes.append(f"It goes on at {here}?line={page.next_line}")
    if not notes:
        return page.content
    return f"{page.content}\n[{' '.join(notes)}]\n"
