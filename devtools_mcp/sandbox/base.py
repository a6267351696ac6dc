"""What every sandbox backend provides."""

import os
import stat
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.storage import READ_FLAGS
from devtools_mcp.workspace.scan import Scan


class Unavailable(Exception):
    """This backend cannot work on this machine. The message says why."""


@dataclass
class Writes:
    """What the command wrote in its view of the project, as relative paths."""

    kept: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)


class Sandbox(ABC):
    """One sandbox for one command. Making one sets it up, or raises Unavailable."""

    backend: str  # its key in backends.BACKENDS
    name: str  # the backend and its view, as results show it
    root: str  # these five are paths as the command sees them
    home: str
    temp: str
    cache: str  # lasts between runs
    exchange: str  # for files to and from the command, such as its report
    exchange_outside: str  # the same folder as we see it; its content is untrusted
    can_prestart = False  # whether `hold` and `release` work

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.scan = Scan()  # filled by the time the command can see the project
        self.lacks: list[str] = []  # guarantees that this sandbox cannot give, in a few words each

    @abstractmethod
    def start(self, command: Command) -> None:
        """Start the command, with no input and its two outputs joined."""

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
    def exceeded(self) -> str | None:
        """ "memory", "processes" or "disk", if the sandbox is past that limit."""

    @abstractmethod
    def writes(self) -> Writes:
        """After the end: copy back what the policy keeps, and name the rest."""

    @abstractmethod
    def close(self) -> None:
        """End every process and remove all that the sandbox made."""

    def prestart(self, command: Command, folders: list[str]) -> None:
        """Start the command before the project is there; it sees only empty `folders` of it."""
        raise NotImplementedError

    def resume(self) -> None:
        """Give a held command the project as it is now, then end its input."""
        raise NotImplementedError

    def put(self, name: str, data: bytes) -> str:
        """Leave a new file for the command; returns its path inside."""
        with open(os.path.join(self.exchange_outside, name), "xb") as file:
            file.write(data)
        return os.path.join(self.exchange, name)

    def open(self, name: str) -> int | None:
        """A descriptor for a regular file that the command left directly in the exchange folder."""
        try:
            path = os.path.join(self.exchange_outside, name)
            descriptor = os.open(path, READ_FLAGS | getattr(os, "O_NOFOLLOW", 0))
        except OSError:
            return None
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return descriptor
        os.close(descriptor)
        return None

    def get(self, name: str, limit: int = 32 << 20) -> bytes | None:
        """The first `limit` bytes of such a file."""
        if (descriptor := self.open(name)) is None:
            return None
        with open(descriptor, "rb") as file:
            return file.read(limit)

    def environment(self, command: Command) -> dict[str, str]:
        env = {"HOME": self.home, "TMPDIR": self.temp, **self.policy.env, **command.env}
        folders = [*command.path, *env.get("PATH", os.defpath).split(os.pathsep)]
        env["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))  # an empty one means "here"
        return {**env, "PWD": self.directory(command), "DEVTOOLS_SANDBOXED": "1"}

    def directory(self, command: Command) -> str:
        return os.path.normpath(os.path.join(self.root, command.directory))

    def to_host_paths(self, text: str) -> str:
        """Text from the exchange folder, with the project's real paths. `read` does this by itself."""
        return text.replace(self.root, self.policy.root)

    def relative(self, path: str) -> str | None:
        """A path from the output or the exchange folder, relative to the root; None if outside it."""
        for root in (self.root, self.policy.root):
            if path.startswith(prefix := os.path.join(root, "")):
                return path[len(prefix) :].replace(os.sep, "/")
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def cannot_start(command: Command, reason: str) -> DevtoolsError:
    return DevtoolsError(
        "cannot_start",
        f"`{command.argv[0]}` cannot be started in the sandbox: {reason}.",
        "Check that it is installed. A program outside the project and the system's folders "
        "needs its folder in `read` under [grants] in devtools.toml.",
    )
