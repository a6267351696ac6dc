"""What each package manager's module provides."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.packages.model import Package, Prepared, Wish
from devtools_mcp.packages.originals import Originals
from devtools_mcp.packages.plans import Plan
from devtools_mcp.packages.registries import Registries
from devtools_mcp.packages.stage import Network, Stage
from devtools_mcp.sandbox.policy import Policy


class Manager(Protocol):
    def command(self, wish: Wish) -> list[str]:
        """What a person would type."""

    def check_name(self, word: str, is_new: bool) -> None:
        """Raises unless this item of `add` or `remove` names a package of a registry."""

    def held(self, originals: Originals) -> set[Package]:
        """What this manager's files in a folder lock or require. Empty if it has none there."""

    def user_registries(self) -> Registries:
        """From the user's own settings for this manager."""

    def installed(self, top: Path) -> set[tuple[str, str]]:
        """Each name and version in the project's environment, found by reading files."""

    def prepare(self, stage: Stage, network: Network) -> Prepared:
        """Resolve, download and unpack on the stage, running nothing but the manager."""

    def finish(
        self, stage: Stage, plan: Plan, network_policy: Policy, recorder: Recorder
    ) -> AbstractContextManager[list[str]]:
        """Entering runs builds and scripts on the stage. The body moves it into the project.

        Leaving does what needs the new environment in place. It gives a list, which it fills with notes.
        """
