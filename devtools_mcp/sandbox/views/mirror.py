"""Stand-ins for large installed folders: links to their content, in folders that can be written."""

import contextlib
import os
import stat
from collections.abc import Callable, Collection, Mapping

from devtools_mcp.sandbox.views import layout
from devtools_mcp.workspace.listings import join

# Git refuses a HEAD that is such a link, and rewrites the index where it really lies.
GIT_FILES = ("HEAD", "index")
_BUILD_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


def mirror(
    wanted: layout.Layout,
    source: str,
    changed: Mapping[str, bytes | None],
    opened: Collection[str] = (),
    links_to: str = "",
    relink: Callable[[str], str] = os.readlink,
    copied: Collection[str] = (),
) -> None:
    """`changed` files get other content, or with None are left out; `opened` folders are real ones.

    `copied` files are copied, and so is all that is in `copied` folders.
    Paths are relative to `source`. `relink` gives the text for each link that is found there.
    """
    real = {"", *opened, *copied}
    inside_copied = tuple(os.path.join(path, "") for path in copied)
    for path in (*changed, *opened, *copied):
        while path := os.path.dirname(path):
            real.add(path)
    pending = [""]
    while pending:
        folder = pending.pop()
        stand_in = wanted.folder(os.path.join(source, folder))
        if stand_in is None:  # the project changed under us
            continue
        entries = stand_in.entries
        with contextlib.suppress(FileNotFoundError, PermissionError):
            for entry in list(os.scandir(os.path.join(source, folder))):
                name = entry.name
                path = join(folder, name)
                content = changed.get(path)
                if name in entries or (path in changed and content is None):
                    continue
                if entry.is_symlink():  # never followed here, where nothing confines us
                    entries[name] = layout.link(relink(entry.path))
                elif content is not None:
                    mode = stat.S_IMODE(entry.stat().st_mode) & 0o777 | 0o600
                    entries[name] = layout.made_up(content, mode)
                elif entry.is_dir() and (path in real or path.startswith(inside_copied)):
                    pending.append(path)
                elif entry.is_file() and f"{path}/".startswith(inside_copied):
                    entries[name] = layout.FILE
                else:
                    entries[name] = layout.link(f"{links_to or source}/{path}")


def is_node_modules(path: str) -> bool:
    return os.path.basename(path) == "node_modules"


def node_modules(
    wanted: layout.Layout,
    source: str,
    links_to: str = "",
    hidden: Collection[str] = (),
    relink: Callable[[str], str] = os.readlink,
    dependents: Collection[str] = (),
) -> None:
    """Bundlers write their caches here, and a workspace's links must lead to the copy's packages.

    `dependents` are the absolute paths of the packages and files to copy: see dependents.py and ts_node.py.
    """
    copied = [os.path.relpath(path, source) for path in dependents if path.startswith(source + os.sep)]
    # Each folder in which a copied package looks for others. pnpm keeps the hoisted ones in its store.
    searched = {"", *(path.rpartition("node_modules")[0] + "node_modules" for path in copied)}
    if copied:
        searched.add(".pnpm/node_modules")
    opened = [".bin"]
    for folder in searched:
        with contextlib.suppress(OSError):
            scopes = [name for name in os.listdir(os.path.join(source, folder)) if name.startswith("@")]
            opened += [folder, *(os.path.join(folder, scope) for scope in scopes)]
    mirror(wanted, source, dict.fromkeys([*_BUILD_CACHES, *hidden]), opened, links_to, relink, copied)
