"""Whatever a program or a server prints gives sound places, and cookies that fit in one header."""

from devtools_mcp.commands.tracebacks import read_tracebacks
from devtools_mcp.servers.bundler_errors import read_bundler_errors
from devtools_mcp.servers.cookies import Cookies

SEEDS = [
    b'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    g()\nKeyError: 1',
    b"TypeError: no\n    at f (file://a.py:4:5)\n    at node_modules/b.js:1:1",
    b"[vite] Internal server error: no\n[PARSE_ERROR] Unexpected token\n  File: a.py:7:8",
    b"id=1; Path=/a; Max-Age=60\nold=2; Expires=Wed, 21 Oct 2015 07:28:00 GMT\nb=; path=/",
]
WORDS = [*b'a.py : ( ) " % %ff ; = nan 1e999 0 \r \x00 \xd9\xa3'.split(b" "), b"\n", b" at ", b"; expires="]


def check(data):
    lines = data.decode(errors="replace").split("\n")
    for read in (read_tracebacks, read_bundler_errors):
        for problem in read(lines, {"a.py": "a.py"}.get):
            assert problem.file == "a.py" and problem.line >= 0 and problem.message
    cookies = Cookies()
    for line in lines:
        cookies.take(line, "/a/b")
    assert cookies.header_for("/a/b").isprintable()
