"""Finds a caller's path, or the one that looks the same. For a missing one, says where else that name is."""

import time
from contextlib import closing

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.tree import Node
from devtools_mcp.files.view import View
from devtools_mcp.workspace import paths
from devtools_mcp.workspace.look_alikes import as_typed
from devtools_mcp.workspace.opening import Folder
from devtools_mcp.workspace.paths import Place

_SECONDS = 0.5


def look_up(view: View, path: str) -> Place:
    try:
        return view.find(path)
    except DevtoolsError as error:
        if error.code != "not_found":
            raise
        if place := _look_alike(view, path):
            return place
        not_yet_suggested = [other for other in _same_name(view, path) if f"`{other}`" not in error.message]
        others = [view.display_path(other) for other in not_yet_suggested]
        if not others:
            raise
        listed = ", ".join(f"`{other}`" for other in others)
        raise DevtoolsError(error.code, f"{error.message} That name is at {listed}.", error.next) from None


def _look_alike(view: View, path: str) -> Place | None:
    """The one visible path that looks the same on a screen, if there is exactly one."""
    place = view.find("")
    for name in paths.normalised(view.root, path).split("/"):
        if not place.is_folder:
            return None
        try:
            with Folder.open(place.root, place.real) as folder:
                alike = [each.name for each in folder.entries() if as_typed(each.name) == as_typed(name)]
        except OSError:
            return None
        if name in alike:
            alike = [name]
        found = [each for other in alike if (each := _visible(view, place.prefix + other))]
        if len(found) != 1:
            return None
        place = found[0]
    return place


def _visible(view: View, path: str) -> Place | None:
    try:
        return view.find(path, suggest=False)
    except DevtoolsError:
        return None


def _same_name(view: View, path: str) -> list[str]:
    """Up to three, first those that share the most folders with `path`."""
    parts = path.replace("\\", "/").rstrip("/").split("/")
    deadline = time.monotonic() + _SECONDS
    found = []
    with closing(Node.at(view, view.find(""))) as top:
        for node in top.walk():
            if parts[-1] in node.files or parts[-1] in node.folders:
                found.append(node.prefix + parts[-1])
            if time.monotonic() > deadline:
                break

    def closest_first(other: str) -> tuple[int, int]:
        shared = set(parts).intersection(other.split("/"))
        return -len(shared), other.count("/")

    found.sort(key=closest_first)
    return found[:3]
