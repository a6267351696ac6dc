"""Linux namespaces and seccomp through our own launcher: nothing to install."""

import os
import socket
import sys
from collections.abc import Iterator
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.launcher import channel, linux
from devtools_mcp.sandbox import disk, guarantees, mounts
from devtools_mcp.sandbox.backends import launched, seccomp, usage
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.network.listeners import Listener, listeners_in_proc
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.views import copy, layout, overlay
from devtools_mcp.sandbox.views.change import FileChange, Originals
from devtools_mcp.toolchains.versions import parse_version
from devtools_mcp.workspace.scan import Scan

assert sys.platform == "linux"


HOME = "/run/devtools/home"
TEMP = "/tmp"
CACHE = "/run/devtools/cache"
EXCHANGE = "/run/devtools/exchange"
PACKAGES = "/run/devtools/packages"  # the real folders that a copy links to
_ANSWER_SECONDS = 10


class NamespacedSandbox(launched.LaunchedSandbox):
    """What this backend and bubblewrap share: the same picture from inside."""

    _proc: str

    def _set_up(self) -> None:
        owner = os.stat(self.policy.root)
        # An overlay cannot copy up the files of another owner or group.
        is_ours = owner.st_uid == os.geteuid() and owner.st_gid == os.getegid()
        self._copy = self.policy.view == "copy" or not is_ours
        try:
            self._launch()
        except launched.OverlayRefused:
            self._cleanup.close()
            self._copy = True
            self._launch()
        view_name = "copy" if self._copy else "overlay"
        self.name = f"{self.backend} ({view_name})"
        # Abstract sockets belong to the network, and only Landlock can then keep them out.
        shares_sockets = self.policy.network and linux.landlock_abi() < 6
        self.lacks = guarantees.lacks(self.backend, ["sockets"] if shares_sockets else [])
        if isinstance(self.view, copy.CopyView):
            self.lacks += self.view.lacks()

    def _launch(self) -> None:
        raise NotImplementedError

    def adapt_environment(self, env: dict[str, str]) -> dict[str, str]:
        # The project is a mount of its own, and its repository may begin above it.
        return {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1", **env}

    def exceeded(self) -> StopReason | None:
        return usage.over_limit(self._proc, self._pids(), self.policy.limits) or self._disk.exceeded()

    def listeners(self) -> list[Listener]:
        return listeners_in_proc(self._proc, self._pids())

    def new_socket(self, family: int) -> socket.socket:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._sending:
                channel.send(self._control, {"socket": int(family)}, [theirs.fileno()])
            ours.settimeout(_ANSWER_SECONDS)
            try:
                _, (descriptor,) = channel.receive(ours)
            except EOFError:
                raise ConnectionRefusedError("the sandbox has ended") from None
        os.set_inheritable(descriptor, False)
        return socket.socket(fileno=descriptor)

    def _pids(self) -> list[str]:
        return [name for name in os.listdir(self._proc) if name.isdigit() and name != "1"]

    def _early(self) -> list[str]:
        """What a prestarted command sees of the project, as it really is: its environment."""
        in_project = [path for path in self.policy.read if mounts.within(path, self.policy.root)]
        return [path for path in in_project if mounts.is_real(path)]

    def _check_early_folders(self) -> None:
        root = self.policy.root
        early = self._early()
        hidden = [f"{root}/{path}" for path in self.view.scan.hidden]
        for path in (*hidden, *mounts.git_configs(root)):
            if any(mounts.within(path, top) or mounts.within(top, path) for top in early):
                raise Unavailable(f"a prestarted command would see {path}, which is hidden")

    def _set_paths(self, exchange_outside: str, home_outside: str) -> None:
        self.paths = SandboxPaths(
            self.policy, self.policy.root, HOME, TEMP, CACHE, EXCHANGE, exchange_outside, home_outside
        )

    def _confinement(self) -> dict[str, Any]:
        machine = os.uname().machine
        brokered = self.policy.renames_folders and not self._copy and has_broker()
        # Before Linux 5.14 the limit would count the user's processes outside too.
        most_processes = self.policy.limits.processes if kernel() >= (5, 14) else None
        return {
            "root": self.policy.root,
            "calls": seccomp.names(machine) if brokered else {},
            "linked": [],
            "network": self.policy.network,
            "ports": list(dict.fromkeys(each.port for each in self.policy.relays)),
            "seccomp": seccomp.build_filter(machine),
            "broker_filter": seccomp.build_rename_filter(machine) if brokered else b"",
            "rlimits": self._rlimits(most_processes),
        }

    def _copy_broker_plan(self) -> dict[str, Any]:
        """Overrules part of `_confinement`, if the view shows large folders by links."""
        if not isinstance(self.view, copy.CopyView) or not self.view.large:
            return {}
        machine = os.uname().machine
        return {
            "linked": self.view.linked_sources(),
            "calls": seccomp.names(machine),
            "broker_filter": seccomp.build_copy_filter(machine),
        }


class NamespacesSandbox(NamespacedSandbox):
    backend = "namespaces"

    def start(self, command: Command) -> None:
        self._show_project()
        self._disk.restart()
        self._start(command)

    def _withhold_project(self, folders: list[str]) -> None:
        if not self._copy:
            self.view.scan_project()
        self._check_early_folders()
        placeholders = [os.path.join(self.policy.root, path) for path in folders]
        channel.send(self._control, {"placeholders": placeholders})

    def _release_project(self) -> None:
        if mounts.git_configs(self.policy.root) != self._git_configs:
            raise Unavailable("the repository's config has changed")
        if self._copy:
            self._scan_again()
        self._show_project()

    def _launch(self) -> None:
        self._spawn("namespaces")  # first, so that its interpreter starts while we plan
        copy_view = _CopyWithOverlays(self.policy, PACKAGES if has_broker() else "") if self._copy else None
        if copy_view:
            self._use_copy(copy_view)
        layers = "" if tmpfs_has_user_attributes() else self._make_scratch().path
        plan = self._plan(layers, copy_view)
        answer, descriptors = self._ask(plan)
        scratch, exchange, self._proc = self._take_over(answer, descriptors)
        self._set_paths(exchange, f"{scratch}/home")
        if copy_view:
            copy_view.masks, copy_view.layers = scratch, layers or scratch
        else:
            upper = f"{layers or scratch}/project-upper"
            self.view = overlay.OverlayView(self.policy, f"{scratch}/project-mask", upper)
        # Under /usr/src, say, a prestarted command would see the project before its secrets are hidden.
        is_shown_already = any(mounts.within(self.policy.root, top) for top in plan["read"])
        self.can_prestart = not is_shown_already

    def _plan(self, layers: str, copy_view: copy.CopyView | None) -> dict[str, Any]:
        policy = self.policy
        found = copy_view.scan if copy_view else Scan()  # in a copy, each installed folder needs a mount
        outside = mounts.outside_view(policy, HOME)
        self._git_configs = mounts.git_configs(self.policy.root)
        uid, gid = mounts.identity(policy)
        writable = {CACHE: disk.shared_cache(policy), **{path: path for path in policy.write}}
        cached = disk.cached_folders(policy)
        large = list(copy_view.large) if copy_view else []
        files, folders = _hidden_in_large_folders(policy.root, found, large)
        return {
            **self._confinement(),
            **(self._copy_broker_plan() if copy_view else {}),
            "large": {f"{PACKAGES}/{top}": f"{policy.root}/{top}" for top in large},
            "copy": copy_view.folder if copy_view else "",
            # Each with whether something in it is hidden.
            "installed": {f"{self.policy.root}/{top}": bool(found.hidden_in(top)) for top in found.installed},
            "early": self._early(),
            "layers": layers,
            "read": outside.read,
            "links": outside.links,
            "files": outside.files | self._git_configs | dict.fromkeys(files, b""),
            "emptied": [*outside.emptied, *folders],
            "write": {inside: os.path.realpath(path) for inside, path in writable.items()},
            "cached": {f"{policy.root}/{path}": kept for path, kept in cached.items()},
            "temporary": [TEMP, "/var/tmp", "/dev/shm"],
            "home": HOME,
            "exchange": EXCHANGE,
            "disk_mb": policy.limits.disk_mb,
            "uid": uid,
            "gid": gid,
        }

    def _show_project(self) -> None:
        self.view.prepare()
        try:
            self._ask({"show": True})
        except Unavailable as error:
            raise DevtoolsError(
                "sandbox_failed",
                f"The sandbox could not show the project: {error}.",
                "Try again.",
                retryable=True,
            ) from None


class _CopyWithOverlays(copy.CopyView):
    """The launcher mounts an overlay on each installed folder, and numbers them in the scan's order."""

    masks: str  # the folders that hold those overlays' layers
    layers: str

    def show_installed(self, wanted: layout.Layout) -> None:
        for index, top in enumerate(self.scan.installed):
            mask = f"{self.masks}/installed{index}-mask"
            overlay.write_whiteouts(f"{self.policy.root}/{top}", self.scan.hidden_in(top), mask)

    def changes(self) -> Iterator[FileChange]:
        yield from super().changes()
        originals = Originals(self.policy.root, self.scan)
        for index, top in enumerate(self.scan.installed):
            yield from overlay.changes_in_layer(originals, f"{self.layers}/installed{index}-upper", top)


def _hidden_in_large_folders(root: str, scan: Scan, large: list[str]) -> tuple[list[str], list[str]]:
    """The files and the folders to cover, by their paths in the sandbox."""
    files: list[str] = []
    folders: list[str] = []
    hidden = [f"{top}/{path}" for top in large for path in scan.hidden_in(top)]
    for path in sorted(hidden):
        shown = f"{PACKAGES}/{path}"
        is_covered = any(mounts.within(shown, folder) for folder in folders)
        if mounts.is_real(f"{root}/{path}") and not is_covered:
            (folders if os.path.isdir(f"{root}/{path}") else files).append(shown)
    return files, folders


def has_broker() -> bool:
    """Before Linux 5.19 a signal could interrupt a call that the broker is busy with."""
    return kernel() >= (5, 19)


def tmpfs_has_user_attributes() -> bool:
    """Without them an overlay's upper layer must lie on disk."""
    return kernel() >= (6, 6)


def kernel() -> tuple[int, ...]:
    return parse_version(os.uname().release)
