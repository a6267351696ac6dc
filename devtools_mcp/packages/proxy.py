"""A package manager's one way out of its sandbox: an HTTP proxy that reaches the registries alone."""

import base64
import contextlib
import socket
import threading
import urllib.request
from typing import Self
from urllib.parse import unquote, urlsplit

from devtools_mcp.packages.registries import Address, address_of
from devtools_mcp.sandbox.network import relay

CONNECT_SECONDS = 15
MAX_HEAD_BYTES = 64 << 10
_END_OF_HEAD = b"\r\n\r\n"
_OWN_HEADERS = ("connection:", "proxy-connection:", "proxy-authorization:", "keep-alive:")


class _Refusal(Exception):
    def __init__(self, status: str, reason: str) -> None:
        self.status = status
        self.reason = reason


class Proxy:
    def __init__(self, allowed: set[Address]) -> None:
        self.refused: dict[str, None] = {}  # the reasons, in order
        self.unreachable: dict[Address, str] = {}  # why, for those whose last try failed
        self._allowed = allowed
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=relay.MAX_CONNECTIONS)
        self.port: int = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        relay.stop(self._listener)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError, ValueError):
            try:
                self._pass_on(client)
            except _Refusal as refusal:
                body = f"devtools-mcp: {refusal.reason}\n".encode()
                head = f"HTTP/1.1 {refusal.status}\r\nContent-Length: {len(body)}\r\nConnection: close"
                client.sendall(head.encode() + _END_OF_HEAD + body)

    def _pass_on(self, client: socket.socket) -> None:
        request, *headers = _read_head(client)
        method, target, _ = request.split(" ")
        is_tunnel = method == "CONNECT"
        url = f"https://{target}" if is_tunnel else target
        address = self._check(method, url)
        company = _company_proxy(url)
        with self._connect(address, company) as outside:
            login = _login_header(company)
            if is_tunnel:
                if company:
                    self._open_tunnel(outside, address, login)
                self.unreachable.pop(address, None)
                client.sendall(b"HTTP/1.1 200 OK" + _END_OF_HEAD)
                threading.Thread(target=relay.pump, args=(client, outside), daemon=True).start()
            else:  # one request a connection, so that each is checked
                path = url if company else urlsplit(url)._replace(scheme="", netloc="").geturl() or "/"
                kept = [line for line in headers if not line.lower().startswith(_OWN_HEADERS)]
                _send_head(outside, [f"{method} {path} HTTP/1.1", *kept, *login, "Connection: close"])
                status, *answered = _read_head(outside)
                self.unreachable.pop(address, None)
                kept = [line for line in answered if not line.lower().startswith(_OWN_HEADERS)]
                _send_head(client, [status, *kept, "Connection: close"])
            relay.pump(outside, client)

    def _check(self, method: str, url: str) -> Address:
        address = address_of(url)
        if address is None or address not in self._allowed:
            name = f"{address[0][:100]}:{address[1]}" if address else "An address with no host"
            reason = f"{name} is no registry of the user's own settings or of `registries` under [packages]."
        elif method not in ("CONNECT", "GET", "HEAD"):
            reason = f"A {method[:10]} request to {address[0]} is no download."
        else:
            return address
        self.refused[reason] = None
        raise _Refusal("403 Forbidden", reason)

    def _connect(self, address: Address, company: str) -> socket.socket:
        try:
            outside = socket.create_connection(address_of(company) or address, CONNECT_SECONDS)
        except OSError as error:
            raise self._cannot_reach(address, error.strerror or str(error)) from None
        outside.settimeout(None)
        outside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return outside

    def _open_tunnel(self, company: socket.socket, address: Address, login: list[str]) -> None:
        target = f"{address[0]}:{address[1]}"
        _send_head(company, [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *login])
        status = _read_head(company)[0].partition(" ")[2]
        if not status.startswith("200"):
            raise self._cannot_reach(address, f"the user's own proxy answered {status[:80]}")

    def _cannot_reach(self, address: Address, why: str) -> _Refusal:
        reason = f"The registry at {address[0]}:{address[1]} cannot be reached: {why}."
        self.unreachable[address] = reason
        return _Refusal("502 Bad Gateway", reason)


def _company_proxy(url: str) -> str:
    """The proxy that the user's environment names for this address, if any."""
    parts = urlsplit(url)
    named = urllib.request.getproxies().get(parts.scheme, "")
    if not named or urllib.request.proxy_bypass(parts.netloc):
        return ""
    return named if "://" in named else f"http://{named}"


def _login_header(company: str) -> list[str]:
    parts = urlsplit(company)
    if not parts.username:
        return []
    login = unquote(f"{parts.username}:{parts.password or ''}")
    return [f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}"]


def _read_head(source: socket.socket) -> list[str]:
    """Its lines. Nothing after the head is taken from the socket."""
    head = b""
    while not head.endswith(_END_OF_HEAD):
        waiting = source.recv(4096, socket.MSG_PEEK)
        if not waiting or len(head) > MAX_HEAD_BYTES:
            raise ValueError("no HTTP head")
        end = (head + waiting).find(_END_OF_HEAD)
        head += source.recv(len(waiting) if end < 0 else end + len(_END_OF_HEAD) - len(head))
    return head.removesuffix(_END_OF_HEAD).decode("latin-1").split("\r\n")


def _send_head(target: socket.socket, lines: list[str]) -> None:
    target.sendall("\r\n".join(lines).encode("latin-1") + _END_OF_HEAD)
