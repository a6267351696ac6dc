"""Stand-ins for large installed folders: links to their content, in folders that can be written."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Collection, Mapping

_BUILD_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


def mirror(
    source: str,
    target: str,
    changed: Mapping[str, bytes | None],
    opened: Collection[str] = (),
    links_to: str = "",
    relink: Callable[[str], str] = os.readlink,
    copied: Collection[str] = (),
) -> None:
    """`changed` files get other content, or with None are left out; `opened` folders are real ones.

    `copied` folders are copied with all that is in them.
    Paths are relative to `source`. `relink` gives the text for each link that is found there.
    """
    if os.path.realpath(target) != target:  # the project changed under us, and this would write outside
        return
    real = {"", *opened, *copied}
    inside_copied = tuple(os.path.join(path, "") for path in copied)
    for path in (*changed, *opened, *copied):
        while path := os.path.dirname(path):
            real.add(path)
    pending = [""]
    while pending:
        folder = pending.pop()
        os.makedirs(os.path.join(target, folder), exist_ok=True)
        with contextlib.suppress(FileNotFoundError, PermissionError):
            for entry in list(os.scandir(os.path.join(source, folder))):
                path = os.path.join(folder, entry.name)
                copy, content = os.path.join(target, path), changed.get(path)
                if os.path.lexists(copy) or (path in changed and content is None):
                    continue
                if entry.is_symlink():  # never followed here, where nothing confines us
                    os.symlink(relink(entry.path), copy)
                elif content is not None:
                    with open(copy, "xb") as file:
                        file.write(content)
                    os.chmod(copy, stat.S_IMODE(entry.stat().st_mode) & 0o777 | 0o600)
                elif entry.is_dir() and (path in real or path.startswith(inside_copied)):
                    pending.append(path)
                elif entry.is_file() and path.startswith(inside_copied):
                    shutil.copy2(entry.path, copy, follow_symlinks=False)
                else:
                    os.symlink(os.path.join(links_to or source, path), copy)


def is_node_modules(path: str) -> bool:
    return os.path.basename(path) == "node_modules"


def node_modules(
    source: str,
    target: str,
    links_to: str = "",
    hidden: Collection[str] = (),
    relink: Callable[[str], str] = os.readlink,
    dependents: Collection[str] = (),
) -> None:
    """Bundlers write their caches here, and a workspace's links must lead to the copy's packages.

    `dependents` are the absolute paths of the packages to copy: see dependents.py.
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
    mirror(source, target, dict.fromkeys([*_BUILD_CACHES, *hidden]), opened, links_to, relink, copied)
