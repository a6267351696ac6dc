"""One service that runs, and the way to it from another sandbox."""

import contextlib
import os
import socket
from dataclasses import replace

from devtools_mcp.databases.private_servers.janitor import home_at
from devtools_mcp.databases.private_servers.program import CannotStart
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.policy import Policy, Relay
from devtools_mcp.services.kinds.kind import kind_named, listens
from devtools_mcp.services.spec import ServiceSpec
from devtools_mcp.storage import private_folder


class RunningService:
    def __init__(self, spec: ServiceSpec) -> None:
        self.spec = spec
        kind = kind_named(spec.kind)
        with contextlib.ExitStack() as stack:
            home = stack.enter_context(home_at(spec.site))
            inner = replace(home, sockets=private_folder(home.sockets / "in"))
            try:
                self._server = stack.enter_context(kind.serve(inner, spec))
            except CannotStart as error:
                raise CannotStart(f"[services.{spec.name}]: {error.message}", error.remedy) from None
            # Its superuser can run code, which could put a link to a real server in the socket's place.
            # So we call it by a second name, in a folder that it cannot write.
            self.socket = home.sockets / kind.SOCKET
            os.link(inner.sockets / kind.SOCKET, self.socket)
            self._relay = Relay(spec.port, str(self.socket))
            if spec.on_host:
                listener = socket.create_server(("127.0.0.1", 0))
                stack.callback(relay.stop, listener)
                relay.serve(listener, self._relay)
                self._relay = Relay(listener.getsockname()[1])
            self._cleanup = stack.pop_all()

    @property
    def is_running(self) -> bool:
        # Its sandbox outlives it for a moment, so the socket is asked too.
        return self._server.process.is_running and listens(self.socket)

    def added_to(self, policy: Policy) -> Policy:
        env = self.spec.libpq_variables(self._relay.port) | policy.env
        # Go's lib/pq insists on TLS, which a service lacks. In the URL, `sslmode` would break asyncpg under
        # SQLAlchemy. Code that can reach other machines keeps its default, or they would lose TLS too.
        if self.spec.kind == "postgresql" and not policy.network:
            env.setdefault("PGSSLMODE", "disable")
        if self.spec.url_env:
            env[self.spec.url_env] = self.spec.url(f"127.0.0.1:{self._relay.port}")
        return replace(policy.with_relays([self._relay]), env=env)

    def close(self) -> None:
        self._cleanup.close()
