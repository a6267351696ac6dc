"""A sandbox's folders as its command sees them, and the files that we exchange with the command."""

import os
import stat
from dataclasses import dataclass

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.storage import READ_FLAGS


@dataclass(frozen=True)
class SandboxPaths:
    policy: Policy
    root: str  # the view of the project
    home: str
    temp: str
    cache: str  # lasts between runs
    exchange: str  # for files to and from the command, such as its report
    exchange_outside: str  # the same folder as we see it; its content is untrusted
    home_outside: str = ""  # likewise

    def put(self, name: str, data: bytes, modified_ns: int | None = None) -> str:
        """Leave a new file for the command. Returns its path inside the sandbox."""
        path = os.path.join(self.exchange_outside, name)
        with open(path, "xb") as file:
            file.write(data)
        if modified_ns is not None:
            os.utime(path, ns=(modified_ns, modified_ns))
        return os.path.join(self.exchange, name)

    def open(self, name: str) -> int | None:
        """A descriptor for a regular file that the command left directly in the exchange folder."""
        path = os.path.join(self.exchange_outside, name)
        try:
            descriptor = os.open(path, READ_FLAGS | getattr(os, "O_NOFOLLOW", 0))
        except OSError:
            return None
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return descriptor
        os.close(descriptor)
        return None

    def get(self, name: str, limit: int = 32 << 20) -> bytes | None:
        """The first `limit` bytes of such a file."""
        descriptor = self.open(name)
        if descriptor is None:
            return None
        with open(descriptor, "rb") as file:
            return file.read(limit)

    def directory(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self.root, relative))

    @property
    def is_relocated(self) -> bool:
        """Whether the command sees the project at another path than its real one."""
        return self.root != self.policy.root

    def to_host_paths(self, text: str) -> str:
        """Text from the exchange folder, with the project's real paths. Output has them already."""
        if not self.is_relocated:
            return text
        prefix = self.root.removesuffix(self.policy.root)
        return text.replace(prefix + "/", "/")

    def relative(self, path: str) -> str | None:
        """A path from the output or the exchange folder, relative to the root; None if outside it."""
        for root in (self.root, self.policy.root):
            prefix = os.path.join(root, "")
            if path.startswith(prefix):
                return path[len(prefix) :].replace(os.sep, "/")
        return None
