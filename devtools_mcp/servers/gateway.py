"""The ways from outside to a server's ports: `url` for the person, and a socket each for other sandboxes."""

import contextlib
import functools
import os
import socket
import sys
from collections.abc import Callable

from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.policy import Policy


class Gateway:
    def __init__(self, stack: contextlib.ExitStack, policy: Policy, connect: Callable[[int], socket.socket]):
        """`connect` takes a port of the server's, or 0 for its main one."""
        self._connect = connect
        self._folder = stack.enter_context(disk.Scratch(policy)).short_temp()
        self._listeners: dict[int, socket.socket] = {}
        stack.callback(self.publish, [])
        public = socket.create_server(("127.0.0.1", 0))
        stack.callback(relay.stop, public)
        relay.forward(public, lambda: connect(0))
        self.url = f"http://127.0.0.1:{public.getsockname()[1]}"

    def publish(self, ports: list[int]) -> list[tuple[int, str]]:
        """Open the way to these ports, and close any other. Returns each with its `host` for a Relay."""
        if sys.platform != "linux":  # there the sandboxes share the machine's ports, and call them directly
            return [(port, "localhost") for port in ports]
        for port in self._listeners.keys() - set(ports):
            relay.stop(self._listeners.pop(port))
            with contextlib.suppress(OSError):
                os.unlink(self._path(port))
        for port in set(ports) - self._listeners.keys():
            self._listeners[port] = socket.create_server(self._path(port), family=socket.AF_UNIX)
            relay.forward(self._listeners[port], functools.partial(self._connect, port))
        return [(port, self._path(port)) for port in ports]

    def _path(self, port: int) -> str:
        return os.path.join(self._folder, str(port))
