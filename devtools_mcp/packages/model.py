"""What is asked of a package manager, and what it answers."""

import shlex
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypedDict

from devtools_mcp.errors import DevtoolsError

Ecosystem = Literal["python", "node"]

# Sources other than a registry's address.
ANY_REGISTRY = "registry"  # the lock file leaves the choice to the user's settings
DECLARED = "declared"  # no package, but a requirement that no lock file resolves; its text is the name
PATCH = "patch"  # a file of the project that pnpm applies to a package


class Package(NamedTuple):
    ecosystem: Ecosystem
    name: str
    version: str
    source: str = ANY_REGISTRY
    hashes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()


@dataclass(frozen=True)
class Wish:
    """The arguments of a call, and where they apply. Both folders are relative to the root."""

    manager: str
    top: str  # holds the lock file and the environment
    directory: str  # holds the manifest to edit
    add: list[str]
    remove: list[str]
    dev: bool

    @property
    def is_sync(self) -> bool:
        return not (self.add or self.remove)

    @property
    def member(self) -> str:
        """`directory`, relative to `top`."""
        return self.directory.removeprefix(self.top).lstrip("/")


class Build(TypedDict):
    """Python code to build with no network."""

    name: str
    source: str  # a folder relative to the top, or the absolute path of a source archive
    editable: bool
    tools: str  # the folder that holds its build requirements


@dataclass
class Prepared:
    """What a manager has put on the stage. No code of a package or of the project has run yet."""

    files: dict[str, bytes]  # the manifests and the lock file as they are to be, relative to the top
    environments: list[str]  # the folders to move into the project
    before: set[tuple[str, str]]  # each installed name and version
    after: set[tuple[str, str]]
    packages: set[Package]  # all that the lock file holds, and whatever else was fetched
    unpacked: set[str] = field(default_factory=set)  # the names of those that this install puts anywhere
    # Those that came from unlocked requirements, each set with the requirements that led to it.
    resolved: list[tuple[set[Package], set[Package]]] = field(default_factory=list)
    members: set[str] = field(default_factory=set)  # the names of a Node.js workspace's own packages
    scripts: dict[str, str] = field(default_factory=dict)  # a package's folder -> its label, in order to run
    builds: list[Build] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Unsupported(DevtoolsError):
    """What only a person can install. Whoever knows the wish adds the command."""

    def __init__(self, message: str) -> None:
        super().__init__("needs_person", message)


def outside_source(what: str) -> Unsupported:
    return Unsupported(f"`{what[:200]}` comes from git, a URL or a path, not from an allowed registry.")


def for_a_person(message: str, argv: list[str], folder: object) -> DevtoolsError:
    return DevtoolsError("needs_person", message, f"A person can run `{shlex.join(argv)[:600]}` in {folder}.")
