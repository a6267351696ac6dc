"""A map of a project's documentation."""

import os
import re
import stat
import time
from collections import Counter
from contextlib import closing
from typing import NamedTuple
from urllib.parse import quote

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.binary import is_binary
from devtools_mcp.files.tree import Node
from devtools_mcp.files.view import View, size
from devtools_mcp.text import WESTERN_OR_ASIAN, decode_as, guess_encoding, plural, shorten, strip_ansi
from devtools_mcp.workspace import paths
from devtools_mcp.workspace.skip_lists import VENDORED

FILE_URI = "docs://file/"
SCAN_SECONDS = 5.0
_HEAD = 4096  # bytes in which to look for a title
_FOLDER_LIST_SIZE = 3000  # characters kept free for the folders whose documents do not fit
_TYPES = {
    ".md": "text/markdown",
    ".mdx": "text/markdown",
    ".markdown": "text/markdown",
    ".rst": "text/x-rst",
    ".adoc": "text/asciidoc",
}
_DOC_FOLDER = re.compile(r"(?:^|/)(?:docs?|documentation|manual|guides?|wiki|adrs?)/", re.IGNORECASE)
_DOC_NAME = re.compile(
    r"(?:readme|changelog|changes|contributing|install|news|history|licen[cs]e|security)(?:\.txt)?",
    re.IGNORECASE,
)
# `# Title`, `= Title` or `title: Title`; an <h1>; or a line that is underlined.
_TITLE = re.compile(
    r"^(?:(?:#{1,2}|=|title:) +(\S.*)|<h1[^>\n]*>(\w[^<\n]*)<.*| *(\S.*)\n(?:={3,}|\*{3,}|#{3,}) *)$",
    re.MULTILINE,
)


class Doc(NamedTuple):
    path: str
    uri: str
    title: str
    size_bytes: int


def find_documents(view: View) -> tuple[list[str], bool]:
    """Their paths, the shallowest first, and whether there was time to find all."""
    deadline = time.monotonic() + SCAN_SECONDS
    found = []
    complete = True
    with closing(Node.at(view, view.find(""))) as top:
        for node in top.walk():
            node.folders[:] = [name for name in node.folders if name not in VENDORED]
            in_docs = bool(_DOC_FOLDER.search(node.prefix))
            found += [node.prefix + name for name in node.files + node.others if _is_document(name, in_docs)]
            if time.monotonic() > deadline:
                complete = False
                break
    return sorted(found, key=_shallow_and_readme_first), complete


def _shallow_and_readme_first(path: str) -> tuple[int, bool, str]:
    return path.count("/"), not path.lower().startswith("readme"), path


def describe(view: View, path: str) -> Doc | None:
    """None if the file is not text, or if its name holds a secret, which its URI would reveal."""
    name = paths.display_path(path)
    if view.display_path(path) != name:
        return None
    try:
        place = view.find(path, suggest=False)
        if not stat.S_ISREG(place.status.st_mode):
            return None
        with paths.open_place(place) as file:
            head = file.read(_HEAD)
    except (OSError, DevtoolsError):
        return None
    encoding = guess_encoding(head, WESTERN_OR_ASIAN).name
    if is_binary(head, encoding):
        return None
    text = strip_ansi(decode_as(head, encoding))
    if len(head) == _HEAD:  # the last line may end in the middle of a secret
        text = text.rpartition("\n")[0]
    heading = _TITLE.search(view.redactor.redact_plainly(text))
    title = heading[heading.lastindex or 0].strip(" #\"'") if heading else ""
    return Doc(name, FILE_URI + quote(name), shorten(title, 70), place.status.st_size)


def mime_type(path: str) -> str:
    return _TYPES.get(os.path.splitext(path)[1].lower(), "text/plain")


def render(view: View, chars_left: int) -> str:
    """As many documents as fit, then the folders that hold the rest."""
    found, complete = find_documents(view)
    lines: list[str] = []
    rest: Counter[str] = Counter()
    chars_left -= _FOLDER_LIST_SIZE
    for path in found:
        if chars_left >= 0:
            doc = describe(view, path)
            if doc is None:
                continue
            line = f"- {doc.uri} ({doc.size_bytes:,} bytes)"
            if doc.title:
                line += f": {doc.title}"
            chars_left -= size(line)
            if chars_left >= 0:
                lines.append(line)
                continue
        folders = path.split("/")[:-1]
        rest["/".join(folders[:2])] += 1
    total = len(lines) + rest.total()
    if total:
        intro = (
            f"{plural(total, 'document')}. Read one by its URI, or with `read_document` by the path in it."
        )
    else:
        intro = "No documentation was found."
    lines = ["# Documentation", "", intro, "", *lines]
    if rest:
        lines += ["", f"## {rest.total():,} more, for `list_directory` or `search_documents`", ""]
        for folder, count in rest.most_common(20):
            name = shorten(view.display_path(folder), 100) or "."
            lines.append(f"- {name}/: {plural(count, 'document')}")
    if not complete:
        lines += ["", "The project is too large to map whole. `list_directory` reaches the rest."]
    return "\n".join(lines).rstrip() + "\n"


def _is_document(name: str, in_docs: bool) -> bool:
    suffix = name[name.rfind(".") :].lower()
    return suffix in _TYPES or (in_docs and suffix == ".txt") or bool(_DOC_NAME.fullmatch(name))
