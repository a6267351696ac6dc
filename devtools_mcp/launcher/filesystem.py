"""Builds the sandbox's file system from a plan, inside new user and mount namespaces."""

from __future__ import annotations

import os
import stat
import sys

from devtools_mcp.launcher import linux, supervisor

assert sys.platform == "linux"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STAGE = "/tmp"  # any folder would do: every source is opened before it is covered
_WRITABLE = linux.NO_SETUID | linux.NO_DEVICES
_READ_ONLY = _WRITABLE | linux.READ_ONLY


class FileSystem:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.root: str = plan["root"]
        self.shown = False
        linux.call("mount", None, "/", None, linux.MS_REC | linux.MS_PRIVATE, None, about="private mounts")
        outer = [(path, _clone(path, _READ_ONLY)) for path in plan["read"]]
        outer += [(target, _clone(path, _WRITABLE)) for target, path in plan["write"].items()]
        # Read-only keeps root from changing the host's device files; it does not stop their use.
        outer += [(f"/dev/{name}", _clone(f"/dev/{name}", linux.READ_ONLY)) for name in linux.DEVICES]
        cached = [(target, _clone(path, _WRITABLE)) for target, path in plan["cached"].items()]
        self._early = [(path, _clone(path, _READ_ONLY)) for path in plan["early"]]
        lowers = {path: linux.open_real(path) for path in (*plan["installed"], self.root)}
        disk = linux.open_real(plan["layers"]) if plan["layers"] else None

        size = plan["disk_mb"]
        linux.mount("tmpfs", _STAGE, f"size={size}m,nr_inodes={max(size * 256, 4096)},mode=700")
        self.scratch = linux.open_real(_STAGE)
        self._layers = f"/proc/self/fd/{self.scratch if disk is None else disk}"
        os.chdir(_STAGE)
        for index, target in enumerate(plan["temporary"]):
            outer.append((target, _clone(_folder(f"temporary{index}", 0o1777), _WRITABLE)))
        outer.append((plan["home"], _clone(_folder("home"), _WRITABLE)))
        # Its own file system, so that results still get out when the tests have filled theirs.
        linux.mount("tmpfs", _folder("exchange"), "size=512m,nr_inodes=65536,mode=700")
        self.exchange = linux.open_real(f"{_STAGE}/exchange")
        outer.append((plan["exchange"], linux.clone_tree(self.exchange, _WRITABLE)))
        self._late = self._view(plan, lowers) + cached
        covers = [
            (path, _clone(_folder(f"empty{at}"), _READ_ONLY)) for at, path in enumerate(plan["emptied"])
        ]
        for index, (path, content) in enumerate(plan["files"].items()):
            with open(f"file{index}", "wb") as file:
                file.write(content)
            covers.append((path, _clone(f"{_STAGE}/file{index}", _READ_ONLY)))
        self._late += [cover for cover in covers if cover[0].startswith(self.root + "/")]
        self._enter(outer + [cover for cover in covers if cover not in self._late], plan["links"])
        for descriptor in (*lowers.values(), *([] if disk is None else [disk])):
            os.close(descriptor)
        self.proc = linux.open_real("/proc")

    def show_placeholders(self, folders: list[str]) -> None:
        """For a command that starts before the project is there: its environment, and empty folders."""
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
        for path, tree in self._early:
            _attach(tree, path)

    def seal(self) -> None:
        top = os.open("/", os.O_PATH)
        linux.restrict(top, linux.READ_ONLY)
        os.close(top)

    def show_project(self) -> None:
        for path, tree in self._late:
            _attach(tree, path)
        self.shown = True

    def _view(self, plan: dict[str, Any], lowers: dict[str, int]) -> list[tuple[str, int]]:
        mode = stat.S_IMODE(os.fstat(lowers[self.root]).st_mode) | 0o700
        if not plan["copy"]:
            try:
                return [(self.root, self._overlay("project", lowers[self.root], mode))]
            except OSError as error:
                raise supervisor.OverlayRefused(*error.args) from None
        trees = [(self.root, _clone(_folder("copy", mode), _WRITABLE))]
        for index, path in enumerate(plan["installed"]):
            try:
                trees.append((path, self._overlay(f"installed{index}", lowers[path], 0o755)))
            except OSError:
                if plan["installed"][path]:
                    raise OSError(f"files in {path} cannot be hidden without an overlay") from None
                trees.append((path, linux.clone_tree(lowers[path], _READ_ONLY)))
        return trees

    def _overlay(self, name: str, lower: int, mode: int) -> int:
        """Nothing is looked up in it yet, so the worker can still fill its layer of whiteouts."""
        upper, work = _folder(f"{self._layers}/{name}-upper", mode), _folder(f"{self._layers}/{name}-work")
        # Descriptors, since a `,` or `:` in a path would break the options.
        layers = f"lowerdir={_folder(name + '-mask')}:/proc/self/fd/{lower},upperdir={upper},workdir={work}"
        linux.mount("overlay", _folder(name), f"{layers},userxattr")
        return _clone(f"{_STAGE}/{name}", _WRITABLE)

    def _enter(self, trees: list[tuple[str, int]], links: dict[str, str]) -> None:
        top = _folder("root")
        linux.mount("tmpfs", top, "size=16m,mode=755")
        # A new /proc is allowed only while the old one is in sight.
        quiet = linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC
        linux.mount("proc", _folder(f"{top}/proc"), flags=quiet | linux.MS_RDONLY)
        linux.pivot_root(top)
        for path, tree in sorted(trees):
            _attach(tree, path)
        os.mkdir("/dev/pts")
        linux.mount("devpts", "/dev/pts", "newinstance,ptmxmode=0666,mode=620", linux.MS_NOSUID)
        streams = {
            f"/dev/{name}": f"/proc/self/fd/{fd}" for fd, name in enumerate(("stdin", "stdout", "stderr"))
        }
        for link, target in {**links, **streams, "/dev/fd": "/proc/self/fd", "/dev/ptmx": "pts/ptmx"}.items():
            if not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(target, link)
        os.makedirs(self.root, exist_ok=True)


def _folder(path: str, mode: int = 0o700) -> str:
    path = os.path.join(_STAGE, path)
    os.mkdir(path)
    os.chmod(path, mode)
    return path


def _clone(path: str, attributes: int) -> int:
    descriptor = linux.open_real(path)
    try:
        return linux.clone_tree(descriptor, attributes)
    finally:
        os.close(descriptor)


def _attach(tree: int, path: str) -> None:
    if not os.path.lexists(path):
        is_folder = stat.S_ISDIR(os.fstat(tree).st_mode)
        os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
        if not is_folder:
            os.close(os.open(path, os.O_CREAT, 0o600))
    linux.attach(tree, path)
    os.close(tree)
