"""What trusting [packages] accepts: all that the project's lock files and requirements hold now."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import detect
from devtools_mcp.packages.accepted import accept, accepted_path, key_of
from devtools_mcp.packages.model import Package
from devtools_mcp.packages.originals import Originals
from devtools_mcp.workspace.skip_lists import VENDORED
from devtools_mcp.workspace.walk import walk_shallow

MAX_FOLDERS = 5000
MAX_DEPTH = 4


def held_now(root: Path, just_read: Sequence[Package] = ()) -> set[str]:
    """Read it before the person is asked, so that nothing slips in while they think."""
    return set(map(key_of, just_read or packages_held(root)))


def packages_held(root: Path) -> list[Package]:
    from devtools_mcp.packages.managers.registry import MANAGERS  # slow to import

    held: list[Package] = []
    for folder in _folders(root, MAX_DEPTH):
        originals = Originals(root, folder, hide=[])
        for manager in MANAGERS.values():
            with contextlib.suppress(DevtoolsError):  # then its packages will need approval
                held += manager.held(originals)
    return held


def managers_in(root: Path) -> list[str]:
    """The supported managers of the project's top folder, and of those directly in it."""
    names = set()
    for folder in _folders(root, 1):
        with contextlib.suppress(DevtoolsError):
            names |= {found.manager for found in detect.managers_at(root, folder)}
    return [name for name in detect.SUPPORTED if name in names]


def record(root: Path, keys: set[str] | None) -> None:
    """None forgets them all, when [packages] is no longer trusted."""
    if keys is None:
        accepted_path(root).unlink(missing_ok=True)
    else:
        accept(root, keys)


def _folders(root: Path, depth: int) -> list[str]:
    def skip(name: str) -> bool:
        return name.startswith(".") or name in VENDORED

    return [listing.path for listing in walk_shallow(root, skip, max_folders=MAX_FOLDERS, max_depth=depth)]
