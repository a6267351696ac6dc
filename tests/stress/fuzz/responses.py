"""Whatever a started server answers, the result can be sent, and is complete only if it has a status."""

import socket
import time
import zlib

from devtools_mcp.dispatch import reply
from devtools_mcp.redaction import Redactor
from devtools_mcp.servers.answering import _text_of
from devtools_mcp.servers.exchange import exchange
from devtools_mcp.servers.sending import _result_of
from devtools_mcp.servers.spec import BODY_BYTES, HttpRequest
from devtools_mcp.toolkit.tool import RUN_LIMIT

QUICK_INPUTS = 150
REQUEST = HttpRequest("GET", "/", [], b"", 0, 10)
OK = b"HTTP/1.1 200 OK\r\n"
SEEDS = [
    OK + b'Content-Type: application/json; charset="utf-8"\r\nContent-Length: 8\r\n\r\n{"a": 1}',
    OK + b"Transfer-Encoding: chunked\r\nA: 1\r\nA: 2\r\n\r\n2;x=y\r\nab\r\n0\r\nA: b\r\n\r\n",
    OK + b"Content-Encoding: deflate\r\n\r\n" + zlib.compress(b"ab " * 20),
    OK + b"Content-Type: text/event-stream; charset=latin-1\r\n\r\ndata: \xe9 \\ud800 +2AA-\n\n",
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 500 No\r\n\r\n" + "no".encode("utf-16"),
    b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n",
]
WORDS = [
    *(b"\r\n", b"\n", b"\r\n\r\n", b" ", b":", b"\0", b"\xff", b"\x1b[2J", b"-1", b"000", b"f" * 20),
    *(b"charset=%s;" % name for name in b"utf-7 unicode_escape punycode idna hex undefined utf-32".split()),
]


def check(data):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data[:4096])  # no more than fits with no reader
        theirs.shutdown(socket.SHUT_WR)
        response = exchange(ours, REQUEST, 80, time.monotonic() + 60)
    assert len(response.body) <= BODY_BYTES
    answer = {
        **vars(response),
        "body": _text_of(response),
        "body_bytes": len(response.body),
        "port": 80,
        "seconds": 0,
        "stored_as": "",
        "log": "",
        "restarted": "",
        "problems": [],
        "notes": [],
    }
    shown = reply.from_result(_result_of(answer, Redactor(), "job"), Redactor(), RUN_LIMIT)
    assert response.status_code or not shown.data["complete"]
    assert b"\x1b" not in shown.text.encode()
