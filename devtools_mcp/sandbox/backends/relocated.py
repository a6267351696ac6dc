"""What Landlock and Seatbelt share: the command works in a copy, and a list says what else it may reach."""

import os
import sys
from dataclasses import dataclass

from devtools_mcp.sandbox import disk, mounts
from devtools_mcp.sandbox.backends import shared_host
from devtools_mcp.sandbox.base import Writes
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.views import keep, relocation, view

assert sys.platform != "win32"


@dataclass(frozen=True)
class PathRules:
    """Real paths. Each list overrules those before it."""

    read: list[str]
    project: str  # not to be read, even where it lies in one of `read`
    installed: list[str]
    withheld: list[str]
    write: list[str]
    listed: list[str]  # only the names in them can be read


class RelocatedSandbox(shared_host.SharedHostSandbox):
    _moved: relocation.Relocation
    _held = b""

    def start(self, command: Command) -> None:
        self._moved.build()
        self._copied_ns = view.next_file_time(self.root)
        self._disk.restart()
        self._start(command)

    def read(self, timeout: float) -> bytes:
        prefix = os.fsencode(self._moved.prefix + "/")
        while True:
            chunk = super().read(timeout)
            text, self._held = (self._held + chunk).replace(prefix, b"/"), b""
            if not chunk and (timeout or self._exit_code is not None):
                return text
            # The end of a chunk may be the start of a path, so it waits for the next.
            for size in range(min(len(text), len(prefix) - 1), 0, -1):
                if text.endswith(prefix[:size]):
                    text, self._held = text[:-size], text[-size:]
                    break
            if text or not chunk:
                return text

    def to_host_paths(self, text: str) -> str:
        return text.replace(self._moved.prefix + "/", "/")

    def writes(self) -> Writes:
        return keep.settle(self.policy, self.scan, self.root, self._copied_ns)

    def environment(self, command: Command) -> dict[str, str]:
        env = super().environment(command)
        if self._moved.import_path:
            env["PYTHONPATH"] = os.pathsep.join(
                filter(None, [env.get("PYTHONPATH"), *self._moved.import_path])
            )
        return {name: self._moved.to_sandbox_paths(value) for name, value in env.items()}

    def _argv(self, command: Command) -> list[str]:
        return [self._moved.to_sandbox_paths(word) for word in command.argv]

    def _relocate(self, system: tuple[str, ...]) -> PathRules:
        self._make_folders()
        policy = self.policy
        self._moved = relocation.Relocation(policy, self.scan, self._scratch.folder("copy"))
        self.root = self._moved.root
        os.makedirs(self.root)
        outside = mounts.outside_view(policy, self.home, system)
        private = [path for path, content in outside.files.items() if not content]
        hidden = [f"{top}/{path}" for top in self.scan.installed for path in self.scan.hidden_in(top)]
        own = [self.root, self.home, self.temp, self.exchange, self.cache]
        package = mounts.PACKAGE  # Python lists each folder on the way to a module in guest/
        return PathRules(
            listed=[package, os.path.dirname(package)],
            read=[*outside.read, self._moved.prefix, f"{package}/__init__.py"],
            project=policy.root,
            installed=[f"{policy.root}/{top}" for top in self.scan.installed],
            withheld=[
                *private,
                *outside.emptied,
                *mounts.git_configs(policy.root),
                *(f"{policy.root}/{path}" for path in hidden),
            ],
            write=[*own, *disk.cached_folders(policy).values(), *map(os.path.realpath, policy.write)],
        )
