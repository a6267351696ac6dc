"""No confinement, by the user's own choice. The clean environment, the caps and the tree kill remain."""

import sys

from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.backends import shared_host
from devtools_mcp.sandbox.base import Writes
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.policy import Command

assert sys.platform != "win32"


class UnconfinedSandbox(shared_host.SharedHostSandbox):
    backend = "off"
    name = "off (unconfined)"

    def _set_up(self) -> None:
        self._spawn("host_launcher")
        self._make_folders()
        relay.serve_on_host(self._cleanup, self.policy.relays)
        self._ask(self._launcher_plan())
        self.lacks = guarantees.lacks(self.backend)

    def start(self, command: Command) -> None:
        self._start(command)

    def writes(self) -> Writes:
        return Writes()  # they went to the project itself
