"""Carries connections from a port inside the sandbox to the one address that it was granted."""

import contextlib
import socket
import struct
import sys
import threading
from collections.abc import Callable

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Relay

MAX_CONNECTIONS = 200

Connect = Callable[[], socket.socket]  # raises OSError


def serve(listener: socket.socket, relay: Relay) -> None:
    """Relay in the background until `stop(listener)`."""
    forward(listener, lambda: _connect(relay))


def forward(listener: socket.socket, connect: Connect) -> None:
    """The same, to wherever `connect` leads."""
    threading.Thread(target=_accept, args=(listener, connect), daemon=True).start()


def serve_on_host(stack: contextlib.ExitStack, relays: list[Relay], any_port: bool = False) -> dict[int, int]:
    """For a sandbox on the host's own loopback: each granted port -> the port there that stands for it."""
    ports = {}
    for relay in relays:
        is_local = relay.host in ("localhost", "127.0.0.1")
        has_same_port = relay.host_port in (0, relay.port)
        if is_local and (any_port or has_same_port):  # the command can connect to it directly
            ports[relay.port] = relay.host_port or relay.port
            continue
        try:
            listener = socket.create_server(("127.0.0.1", 0 if any_port else relay.port))
        except OSError as error:
            message = f"Port {relay.port} is needed to reach {relay.host}: {error.strerror}."
            raise DevtoolsError(
                "sandbox_failed", message, "Free it, then try again.", retryable=True
            ) from None
        stack.callback(stop, listener)
        serve(listener, relay)
        ports[relay.port] = listener.getsockname()[1]
    return ports


def stop(listener: socket.socket) -> None:
    with contextlib.suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)  # wakes the thread in accept()
    listener.close()


def _accept(listener: socket.socket, connect: Connect) -> None:
    free_slots = threading.Semaphore(MAX_CONNECTIONS)
    with contextlib.suppress(OSError):
        while free_slots.acquire():
            inside, _ = listener.accept()
            threading.Thread(target=_carry, args=(inside, connect, free_slots), daemon=True).start()


def _carry(inside: socket.socket, connect: Connect, free_slots: threading.Semaphore) -> None:
    try:
        with connect() as outside:
            for end in (inside, outside):
                if end.family in (socket.AF_INET, socket.AF_INET6):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=pump, args=(outside, inside), daemon=True)
            back.start()
            pump(inside, outside)
            back.join()
    except OSError:
        # A reset, so that the client does not take a dead port for an empty answer.
        with contextlib.suppress(OSError):
            inside.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    finally:
        inside.close()
        free_slots.release()


def _connect(relay: Relay) -> socket.socket:
    is_socket_file = relay.host.startswith("/")
    if sys.platform == "win32" or not is_socket_file:
        connection = socket.create_connection((relay.host, relay.host_port or relay.port), timeout=10)
        connection.settimeout(None)
        return connection
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(relay.host)
    except OSError:
        connection.close()
        raise
    return connection


def pump(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)
