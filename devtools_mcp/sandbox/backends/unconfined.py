"""No confinement, by the user's own choice. The clean environment, the caps and the tree kill remain."""

import sys

from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.backends import shared_host
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.views.view import DirectView

assert sys.platform != "win32"


class UnconfinedSandbox(shared_host.SharedHostSandbox):
    backend = "off"
    name = "off (unconfined)"

    def _set_up(self) -> None:
        self._spawn("host_launcher")
        self.view = DirectView(self.policy)
        self._make_folders(self._make_scratch(), self.policy.root)
        relay.serve_on_host(self._cleanup, self.policy.relays)
        self._ask(self._launcher_plan())
        self.lacks = guarantees.lacks(self.backend)
