"""Builds the sandbox's file system from a plan, inside new user and mount namespaces.

Each part is first made a "tree": a descriptor for a mount that is attached nowhere. Then the process
moves to an empty root and attaches the trees there, so nothing else of the machine can be seen.
"""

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
_INODES_PER_MB = 256
_FEWEST_INODES = 4096
_DEVICE_LINKS = {
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/fd": "/proc/self/fd",
    "/dev/ptmx": "pts/ptmx",
}

Mounts = list[tuple[str, int]]  # a path in the sandbox, and the tree to attach there


class FileSystem:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.root: str = plan["root"]
        self.shown = False
        linux.call("mount", None, "/", None, linux.MS_REC | linux.MS_PRIVATE, None, about="private mounts")

        # Open all that comes from the machine first, since the stage may cover it.
        mounts = _host_mounts(plan)
        caches = [(target, _clone(path, _WRITABLE)) for target, path in plan["cached"].items()]
        self._early_mounts = [(path, _clone(path, _READ_ONLY)) for path in plan["early"]]
        lowers = {path: linux.open_real(path) for path in (*plan["installed"], self.root)}
        self._copy = _clone(plan["copy"], _WRITABLE) if plan["copy"] else None
        layers_on_disk = linux.open_real(plan["layers"]) if plan["layers"] else None

        self.scratch = _mount_stage(plan["disk_mb"])
        layers = self.scratch if layers_on_disk is None else layers_on_disk
        self._layers = f"/proc/self/fd/{layers}"
        for index, target in enumerate(plan["temporary"]):
            folder = _make_folder(f"temporary{index}", 0o1777)
            mounts.append((target, _clone(folder, _WRITABLE)))
        mounts.append((plan["home"], _clone(_make_folder("home"), _WRITABLE)))
        self.exchange = _mount_exchange()
        mounts.append((plan["exchange"], linux.clone_tree(self.exchange, _WRITABLE)))

        # What lies in the project waits for `show_project`.
        self._project_mounts = self._view(plan, lowers) + caches
        for path, tree in _covers(plan):
            if path.startswith(self.root + "/"):
                self._project_mounts.append((path, tree))
            else:
                mounts.append((path, tree))

        self._enter(mounts, plan["links"])
        for descriptor in lowers.values():
            os.close(descriptor)
        if layers_on_disk is not None:
            os.close(layers_on_disk)
        self.proc = linux.open_real("/proc")

    def show_placeholders(self, folders: list[str]) -> None:
        """For a command that starts before the project is there: its environment, and empty folders."""
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
        for path, tree in self._early_mounts:
            _attach(tree, path)

    def seal(self) -> None:
        """Make the root itself read-only. What is mounted in it keeps its own setting."""
        top = os.open("/", os.O_PATH)
        linux.restrict(top, linux.READ_ONLY)
        os.close(top)

    def show_project(self) -> None:
        for path, tree in self._project_mounts:
            _attach(tree, path)
        self.shown = True

    def _view(self, plan: dict[str, Any], lowers: dict[str, int]) -> Mounts:
        """The project as an overlay, or else its copy, with the installed packages."""
        project = lowers[self.root]
        mode = stat.S_IMODE(os.fstat(project).st_mode) | 0o700
        if self._copy is None:
            try:
                return [(self.root, self._overlay("project", project, mode))]
            except OSError as error:
                raise supervisor.OverlayRefused(*error.args) from None

        mounts = [(self.root, self._copy)]
        for index, (path, has_hidden_files) in enumerate(plan["installed"].items()):
            try:
                tree = self._overlay(f"installed{index}", lowers[path], 0o755)
            except OSError:
                if has_hidden_files:
                    raise OSError(f"files in {path} cannot be hidden without an overlay") from None
                tree = linux.clone_tree(lowers[path], _READ_ONLY)
            mounts.append((path, tree))
        return mounts

    def _overlay(self, name: str, lower: int, mode: int) -> int:
        """The worker hides files by adding whiteouts to the mask layer. That works until the first lookup."""
        upper = _make_folder(f"{self._layers}/{name}-upper", mode)
        work = _make_folder(f"{self._layers}/{name}-work")
        mask = _make_folder(f"{name}-mask")
        target = _make_folder(name)
        # The lower folder is named by its descriptor, since a `,` or `:` in its path would break the options.
        options = f"lowerdir={mask}:/proc/self/fd/{lower},upperdir={upper},workdir={work},userxattr"
        linux.mount("overlay", target, options)
        return _clone(target, _WRITABLE)

    def _enter(self, mounts: Mounts, links: dict[str, str]) -> None:
        """Move to an empty root, and fill it."""
        top = _make_folder("root")
        linux.mount("tmpfs", top, "size=16m,mode=755")
        # The kernel allows a new /proc only while the old one is still mounted.
        proc_flags = linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC | linux.MS_RDONLY
        linux.mount("proc", _make_folder(f"{top}/proc"), flags=proc_flags)
        linux.pivot_root(top)

        for path, tree in sorted(mounts):  # a folder before what is in it
            _attach(tree, path)
        os.mkdir("/dev/pts")
        linux.mount("devpts", "/dev/pts", "newinstance,ptmxmode=0666,mode=620", linux.MS_NOSUID)
        for link, target in (links | _DEVICE_LINKS).items():
            if not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(target, link)
        os.makedirs(self.root, exist_ok=True)


def _host_mounts(plan: dict[str, Any]) -> Mounts:
    mounts = []
    for path in plan["read"]:
        mounts.append((path, _clone(path, _READ_ONLY)))
    for target, path in plan["large"].items():
        mounts.append((target, _clone(path, _READ_ONLY)))
    for target, path in plan["write"].items():
        mounts.append((target, _clone(path, _WRITABLE)))
    for name in linux.DEVICES:
        # Read-only keeps root from changing the host's device files; it does not stop their use.
        device = f"/dev/{name}"
        mounts.append((device, _clone(device, linux.READ_ONLY)))
    return mounts


def _mount_stage(size_mb: int) -> int:
    """The file system in memory that takes the command's writes. Its size is their limit."""
    inodes = max(size_mb * _INODES_PER_MB, _FEWEST_INODES)
    linux.mount("tmpfs", _STAGE, f"size={size_mb}m,nr_inodes={inodes},mode=700")
    os.chdir(_STAGE)
    return linux.open_real(_STAGE)


def _mount_exchange() -> int:
    """A file system of its own, so that results still get out when the tests have filled theirs."""
    folder = _make_folder("exchange")
    linux.mount("tmpfs", folder, "size=512m,nr_inodes=65536,mode=700")
    return linux.open_real(folder)


def _covers(plan: dict[str, Any]) -> Mounts:
    """Empty folders and made-up files, to mount over the real ones."""
    mounts = []
    for index, path in enumerate(plan["emptied"]):
        empty = _make_folder(f"empty{index}")
        mounts.append((path, _clone(empty, _READ_ONLY)))
    for index, (path, content) in enumerate(plan["files"].items()):
        stand_in = f"{_STAGE}/file{index}"
        with open(stand_in, "wb") as file:
            file.write(content)
        mounts.append((path, _clone(stand_in, _READ_ONLY)))
    return mounts


def _make_folder(path: str, mode: int = 0o700) -> str:
    """A relative path is on the stage."""
    path = os.path.join(_STAGE, path)
    os.mkdir(path)
    os.chmod(path, mode)  # mkdir would apply the umask
    return path


def _clone(path: str, attributes: int) -> int:
    descriptor = linux.open_real(path)
    try:
        return linux.clone_tree(descriptor, attributes)
    finally:
        os.close(descriptor)


def _attach(tree: int, path: str) -> None:
    if not os.path.lexists(path):  # a mount needs a folder or a file to stand on
        if stat.S_ISDIR(os.fstat(tree).st_mode):
            os.makedirs(path, exist_ok=True)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.close(os.open(path, os.O_CREAT, 0o600))
    linux.attach(tree, path)
    os.close(tree)
