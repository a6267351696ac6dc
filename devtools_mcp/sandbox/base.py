"""What every sandbox backend provides. Only process.py uses it directly."""

import socket
from abc import ABC, abstractmethod

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.network.listeners import Listener
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.views.view import View


class Unavailable(Exception):
    """This backend cannot work on this machine. The message says why."""


class Sandbox(ABC):
    """One sandbox for one command. Making one sets it up, or raises Unavailable."""

    backend: str  # its key in registry.BACKENDS
    name: str  # the backend and its view, as results show it
    paths: SandboxPaths
    view: View
    can_prestart = False  # whether `prestart` and `resume` work

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.lacks: list[str] = []  # guarantees that this sandbox cannot give, in a few words each

    @abstractmethod
    def start(self, command: Command) -> None:
        """Show the project and start the command, with its two outputs joined. Its `env` is complete."""

    @abstractmethod
    def read(self, timeout: float) -> bytes:
        """Output, waiting up to `timeout` for some or for the command's end."""

    @abstractmethod
    def poll(self) -> int | None:
        """The exit code (minus the signal, if one ended it), once every process is gone."""

    @abstractmethod
    def signal(self, number: int) -> None:
        """Send a signal to every process in the sandbox."""

    @abstractmethod
    def kill(self) -> None:
        """End every process, and return when they are gone."""

    @abstractmethod
    def exceeded(self) -> StopReason | None:
        """The limit on memory, processes or disk that the sandbox is past, if any."""

    @abstractmethod
    def close(self) -> None:
        """End every process and remove all that the sandbox made."""

    def prestart(self, command: Command, folders: list[str]) -> None:
        """Start the command before the project is there; it sees only empty `folders` of it."""
        raise NotImplementedError

    def resume(self) -> None:
        """Show a prestarted command the project as it is now, then end its input."""
        raise NotImplementedError

    def listeners(self) -> list[Listener]:
        """The TCP ports on which the command's own processes listen."""
        raise NotImplementedError

    def new_socket(self, family: int) -> socket.socket:
        """A TCP socket in the command's network."""
        return socket.socket(family)

    def adapt_environment(self, env: dict[str, str]) -> dict[str, str]:
        """Add or drop the variables that are particular to this backend."""
        return env


def cannot_start(command: Command, reason: str) -> DevtoolsError:
    return DevtoolsError(
        "cannot_start",
        f"`{command.argv[0]}` cannot be started in the sandbox: {reason}.",
        "Check that it is installed. A program outside the project and the system's folders "
        "needs its folder in `read` under [grants] in devtools.toml.",
    )
