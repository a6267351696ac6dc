"""What each kind of service provides."""

import errno
import importlib
import socket
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, cast

from devtools_mcp.databases.private_servers.program import Program, ServerHome
from devtools_mcp.services.spec import ServiceSpec


class Kind(Protocol):
    PORT: int
    USER: str
    DATABASE: str
    SOCKET: str  # the name of the file in `home.sockets` on which it listens

    def find(self, root: Path, written_kind: str) -> Path:
        """The server's program. Raises CannotStart, with the command that installs it."""

    def serve(self, home: ServerHome, spec: ServiceSpec) -> AbstractContextManager[Program]:
        """Runs a new, empty server, which is ready when this is entered."""


def kind_named(name: str) -> Kind:
    """Imported late, since a test run's worker can afford only what it needs."""
    return cast(Kind, importlib.import_module(f"devtools_mcp.services.kinds.{name}"))


def listens(path: Path) -> bool:
    if sys.platform == "win32":
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) in (0, errno.EAGAIN)  # the second: its queue is full
