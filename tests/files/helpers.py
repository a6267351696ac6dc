"""Small projects, and every page of an answer."""

import base64
import random
import string

from devtools_mcp.files.listing import list_page
from devtools_mcp.files.reading import read_page
from devtools_mcp.files.search import search_page
from devtools_mcp.files.view import View
from devtools_mcp.redaction import Redactor, Secret

ROOM = 23_000
VALUE = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=40))
REDACTOR = Redactor([Secret("SERVICE_TOKEN", VALUE)])


def build(root, files, **settings):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return View(root, REDACTOR, **settings)


def private_key(lines=50):
    """The whole text, and the lines of its body."""
    body = [base64.b64encode(random.Random(line).randbytes(48)).decode() for line in range(lines)]
    label = "RSA PRIVATE" + " KEY-----"
    return "\n".join([f"-----BEGIN {label}", *body, f"-----END {label}", ""]), body


def reveals(text):
    return any(VALUE[start : start + 6] in text for start in range(len(VALUE) - 5))


def read(view, path, line=1, column=1, max_lines=400, chars_left=ROOM):
    return read_page(view, path, line, column, max_lines, chars_left)


def pages(view, path, **limits):
    found = [read(view, path, **limits)]
    while (page := found[-1]).next_line or page.next_column:
        where = (page.end_line, page.next_column) if page.next_column else (page.next_line, 1)
        found.append(read(view, path, *where, **limits))
    return found


def search(view, query, path="", glob="", regex=False, chars_left=ROOM):
    matches, cursor = [], ""
    for _ in range(2000):
        found = search_page(view, query, path, glob, regex, cursor, chars_left)
        matches += found.matches
        if not (cursor := found.next_cursor):
            return matches
    raise AssertionError("the search never ends")


def places(view, query, **options):
    return [(match.path, match.line) for match in search(view, query, **options)]


def names(view, path="", depth=1, chars_left=ROOM):
    found, cursor = [], ""
    for _ in range(2000):
        page = list_page(view, path, depth, cursor, chars_left)
        found += [entry.name for entry in page.entries]
        if not (cursor := page.next_cursor):
            return found
    raise AssertionError("the listing never ends")
