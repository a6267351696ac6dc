"""What a preview showed, kept so that only that is installed, once."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.model import Build
from devtools_mcp.packages.spec import PackageFields
from devtools_mcp.toolkit.pending import PendingStore

KEY = "install"  # a project has one preview at a time, as each holds a whole environment


@dataclass(frozen=True)
class Plan:
    id: str  # of the job that made it
    stage: str  # the name of its folder
    expires: float
    wish: dict[str, Any]
    settings: str
    state: str  # a digest of the manifests and the environment that it started from
    files: list[str]  # those to write
    environments: list[str]
    scripts: dict[str, str]
    builds: list[Build]
    packages: list[PackageFields]
    risks: list[str]
    to_accept: list[str]  # keys of the packages that a person's approval accepts
    implied: list[str]  # keys of those that accepted requirements led to
    notes: list[str]
    with_network: str = ""  # the one of `scripts` that failed without it


def plan_store(state: Path) -> PendingStore[Plan]:
    return PendingStore(state / "packages", Plan, "preview", preview_required)


def preview_required(reason: str) -> DevtoolsError:
    return DevtoolsError(
        "preview_required",
        f"Nothing was installed: {reason}.",
        "Call install_packages without `confirm` for a new preview.",
    )


def digest_of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
