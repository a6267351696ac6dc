"""The project under an overlay: nothing is copied, and writes go to an upper layer."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views import aside
from devtools_mcp.sandbox.views.change import FileChange, Originals, state_of
from devtools_mcp.sandbox.views.view import View, enter_written
from devtools_mcp.workspace.skip_lists import CACHES
from devtools_mcp.workspace.walk import walk_tree

assert sys.platform == "linux"


class OverlayView(View):
    def __init__(self, policy: Policy, mask: str, upper: str) -> None:
        """The backend mounts `mask` above the project, and `upper` above that."""
        super().__init__(policy)
        self.mask = mask
        self.upper = upper

    def prepare(self) -> None:
        self.scan_project()
        write_whiteouts(self.policy.root, self.scan.hidden, self.mask)

    def outline(self) -> object:
        return sorted(self.scan.hidden), aside.outline(self.policy.root, self.scan, [])

    def changes(self) -> Iterator[FileChange]:
        return changes_in_layer(Originals(self.policy.root, self.scan), self.upper)

    def touched(self) -> Iterator[str]:
        for path, entry, is_folder in walk_tree(self.upper, enter_written):
            if path in self.scan.inodes and (not is_folder or _is_opaque(entry.path)):
                yield path


def write_whiteouts(root: str, hidden: list[str], layer: str) -> None:
    """In an overlay, a device 0:0 makes the same path in the layers below absent."""
    made = {""}
    for path in sorted(hidden):
        parts = path.split("/")
        parents = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        if any(parent not in made and os.path.lexists(f"{layer}/{parent}") for parent in parents):
            continue  # already under a whiteout
        for parent in parents:
            if parent not in made:
                os.mkdir(f"{layer}/{parent}")
                made.add(parent)
        if not os.path.lexists(f"{layer}/{path}"):
            os.mknod(f"{layer}/{path}", stat.S_IFCHR, 0)
    # A merged folder takes its mode and times from its top layer.
    for folder in made - {""}:
        if os.path.isdir(f"{root}/{folder}"):
            shutil.copystat(f"{root}/{folder}", f"{layer}/{folder}")


def changes_in_layer(originals: Originals, upper: str, top: str = "") -> Iterator[FileChange]:
    """`upper` is the upper layer of an overlay on the project's folder `top`."""
    os.chmod(upper, 0o700)
    replaced: set[str] = set()  # folders that were deleted and made again: nothing of the original shows
    for inner, entry, is_folder in walk_tree(upper, enter_written):
        path = os.path.join(top, inner)
        if is_folder and entry.name in CACHES:
            continue
        if state_of(entry.path) is None:  # a whiteout, or a socket or pipe in the original's place
            yield from originals.deleted(path)
            continue
        if change := originals.compare(path, entry.path):
            yield change
        if not is_folder:
            yield from originals.deleted_below(path)
            continue
        enter_written(inner, entry)  # opens it, if the command has locked it
        if os.path.dirname(path) in replaced or _is_opaque(entry.path):
            replaced.add(path)
            missing = set(originals.names_in(path)) - set(os.listdir(entry.path))
            for name in missing:
                yield from originals.deleted(f"{path}/{name}")


def _is_opaque(folder: str) -> bool:
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False
