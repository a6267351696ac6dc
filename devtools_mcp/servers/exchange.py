"""One HTTP request and its response, over a connection that is already open. No redirect is followed."""

import contextlib
import socket
import time
import zlib
from dataclasses import dataclass, field

import h11

from devtools_mcp.servers.spec import BODY_BYTES, EVENT_STREAM_SECONDS, HttpRequest

_MAX_HEADER_BYTES = 100_000
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


@dataclass
class Response:
    status_code: int | None = None
    headers: list[tuple[str, str]] = field(default_factory=list)  # with names in lower case
    body: bytes = b""
    unfinished: str = ""  # why it is not whole

    def header(self, name: str) -> str:
        return dict(self.headers).get(name, "")


def exchange(connection: socket.socket, request: HttpRequest, port: int, deadline: float) -> Response:
    """Whatever goes wrong, the response has what came."""
    client = h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEADER_BYTES)
    response = Response()
    started = time.monotonic()
    try:
        connection.settimeout(max(deadline - started, 0.001))
        with contextlib.suppress(ConnectionError):  # it may have refused a large body, with an answer
            connection.sendall(_encode(client, request, port))
        _receive(connection, client, response, deadline)
    except TimeoutError:
        what = "The response had not ended" if response.status_code else "No response had come"
        response.unfinished = f"{what} after {time.monotonic() - started:.0f} s."
    except (OSError, h11.RemoteProtocolError):
        what = "before the response's end" if response.status_code else "without an HTTP response"
        response.unfinished = f"The connection ended {what}."
    _unpack(response)
    if len(response.body) > BODY_BYTES:
        response.body = response.body[:BODY_BYTES]
        response.unfinished = f"Only the first {BODY_BYTES:,} bytes of the body were read."
    return response


def _encode(client: h11.Connection, request: HttpRequest, port: int) -> bytes:
    headers = list(request.headers)
    if not any(name.lower() == "host" for name, _ in headers):
        headers.insert(0, ("Host", f"localhost:{port}"))
    encoded = [(name.encode(), value.encode()) for name, value in headers]
    head = h11.Request(method=request.method, target=request.target, headers=encoded)
    events = (head, h11.Data(data=request.body), h11.EndOfMessage())
    return b"".join(client.send(event) or b"" for event in events)


def _receive(connection: socket.socket, client: h11.Connection, response: Response, deadline: float) -> None:
    while len(response.body) <= BODY_BYTES:
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        event = client.next_event()
        if event is h11.NEED_DATA:
            connection.settimeout(seconds_left)
            client.receive_data(connection.recv(1 << 16))
        elif isinstance(event, h11.Data):
            response.body += event.data
        elif isinstance(event, h11.InformationalResponse) and event.status_code != 101:
            continue
        elif isinstance(event, h11.Response | h11.InformationalResponse):
            response.status_code = event.status_code
            response.headers = [
                (name.decode(), value.decode(errors="replace")) for name, value in event.headers
            ]
            if response.header("content-type").startswith("text/event-stream"):
                deadline = min(deadline, time.monotonic() + EVENT_STREAM_SECONDS)
        else:  # its end, or a switch to another protocol
            return


def _unpack(response: Response) -> None:
    if response.header("content-encoding").lower() in ("gzip", "deflate"):
        with contextlib.suppress(zlib.error):
            response.body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(response.body, BODY_BYTES + 1)
