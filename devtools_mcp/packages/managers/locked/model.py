"""What the three managers' files say, in one shape."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.version import Version

from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.model import Package

Document = dict[str, Any]  # a parsed manifest
Keys = tuple[str, ...]  # the way to a table or a list in it


@dataclass
class Pin:
    """One version of a package."""

    name: str
    version: str
    hashes: tuple[str, ...] = ()
    marker: Marker | None = None
    needs: list[Requirement] = field(default_factory=list)
    extras: dict[str, list[Requirement]] = field(default_factory=dict)
    folder: str | None = None  # if it is one of the project's own
    editable: bool = False
    is_outside: bool = False  # from git, a URL or an archive

    def __post_init__(self) -> None:
        # Both go into a requirements file, where other text could be an option.
        self.name = normal(Requirement(self.name).name)
        self.version = str(Version(self.version))

    @property
    def package(self) -> Package:
        return Package("python", self.name, self.version, hashes=self.hashes)


class Section(NamedTuple):
    """A list or a table of requirements in the manifest."""

    group: str
    keys: Keys
    is_default: bool  # installed without `dev`
    requirements: list[Requirement]


@dataclass
class Project:
    sections: list[Section]
    pins: list[Pin]
    indexes: list[str]
    python: str = ""  # the versions that it allows
    name: str = ""
    is_package: bool = False  # whether the manager installs the project itself
    # Only for a lock file that does not say what needs what: the pins of each group.
    groups: dict[str, list[Pin]] | None = None
    is_stale: bool = False  # known to be locked from another manifest


class Format(Protocol):
    """One manager's files. Reading one of another shape may raise any of `MALFORMED`."""

    NAME: str
    MANIFEST: str
    LOCK: str

    def pins_in(self, lock: str) -> list[Pin]: ...

    def read(self, manifest: Document, lock: str, pins: list[Pin]) -> Project: ...

    def place_to_add(self, manifest: Document, dev: bool) -> tuple[Keys, bool]:
        """Where a new requirement goes, and whether that is a list."""


MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


def sha256_of(hashes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({each for each in hashes if re.fullmatch(r"sha256:[0-9a-f]{64}", each)}))


def all_of(*markers: object) -> Marker | None:
    given = [f"({marker})" for marker in markers if marker]
    return Marker(" and ".join(given)) if given else None
