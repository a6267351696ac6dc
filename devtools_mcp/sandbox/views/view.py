"""What every view of a project provides: it is made ready for a command, and says what that changed."""

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views.change import FileChange
from devtools_mcp.workspace.scan import Scan, scan
from devtools_mcp.workspace.skip_lists import CACHES
from devtools_mcp.workspace.walk import DirEntry


class View(ABC):
    is_copy = False  # if so, its files have other inodes and change times than the project's
    is_throwaway = True

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.scan = Scan()  # filled by the time the command can see the project

    def scan_project(self) -> None:
        self.scan = scan(self.policy.root, self.policy.hide, self.policy.reveal, earlier=self.scan)

    @abstractmethod
    def prepare(self) -> None:
        """Make it show the project as it is now, without what is hidden."""

    @abstractmethod
    def changes(self) -> Iterator[FileChange]:
        """What the command changed, once it has ended. Caches are left out."""

    @abstractmethod
    def touched(self) -> Iterator[str]:
        """The project's files that the command wrote to or deleted, even if it put them back as they were."""

    def outline(self) -> object:
        """Changes with the scan, if a sandbox that was set up for the earlier one cannot show this one."""
        return None

    def to_sandbox_paths(self, text: str) -> str:
        """An argument or a variable, with the project's paths as the command sees them."""
        return text

    def sandbox_environment(self, env: dict[str, str]) -> dict[str, str]:
        return env


class DirectView(View):
    """The project itself, for when the sandbox is off. Writes are real, and nobody knows of them."""

    is_throwaway = False

    def prepare(self) -> None:
        self.scan_project()

    def changes(self) -> Iterator[FileChange]:
        return iter(())

    def touched(self) -> Iterator[str]:
        return iter(())


def enter_written(path: str, folder: DirEntry) -> bool:
    """For a walk of what a command wrote: skips caches, and opens folders that it has locked."""
    if folder.name in CACHES:
        return False
    if not os.access(folder.path, os.R_OK | os.X_OK):
        with contextlib.suppress(OSError):
            os.chmod(folder.path, 0o700)
    return True
