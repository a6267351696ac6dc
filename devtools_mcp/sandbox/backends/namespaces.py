"""Linux namespaces and seccomp through our own launcher: nothing to install."""

import os
import re
import sys
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.launcher import channel, linux
from devtools_mcp.sandbox import disk, guarantees, mounts
from devtools_mcp.sandbox.backends import launched, seccomp, usage
from devtools_mcp.sandbox.base import Unavailable, Writes
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.views import keep, view
from devtools_mcp.workspace.scan import scan

assert sys.platform == "linux"


class NamespacedSandbox(launched.LaunchedSandbox):
    """What this backend and bubblewrap share: the same picture from inside."""

    home = "/run/devtools/home"
    temp = "/tmp"
    cache = "/run/devtools/cache"
    exchange = "/run/devtools/exchange"
    _proc: str
    _written: str  # the overlay's upper layer, or the copy
    _copied_ns = 0

    def _set_up(self) -> None:
        owner = os.stat(self.root)
        # An overlay cannot copy up the files of another owner or group.
        self._copy = self.policy.view == "copy" or (owner.st_uid, owner.st_gid) != (
            os.geteuid(),
            os.getegid(),
        )
        try:
            self._launch()
        except launched.OverlayRefused:
            self._cleanup.close()
            self._copy = True
            self._launch()
        self.name = f"{self.backend} ({'copy' if self._copy else 'overlay'})"
        # Abstract sockets belong to the network, and only Landlock can then keep them out.
        shared = self.policy.network and linux.landlock_abi() < 6
        self.lacks = guarantees.lacks(self.backend, *["sockets"] * shared)

    def _launch(self) -> None:
        raise NotImplementedError

    def environment(self, command: Command) -> dict[str, str]:
        # The project is a mount of its own, and its repository may begin above it.
        return {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1", **super().environment(command)}

    def exceeded(self) -> str | None:
        pids = [name for name in os.listdir(self._proc) if name.isdigit() and name != "1"]
        return usage.over_limit(self._proc, pids, self.policy.limits) or self._disk.exceeded()

    def writes(self) -> Writes:
        return keep.settle(self.policy, self.scan, self._written, self._copied_ns)

    def _confinement(self) -> dict[str, Any]:
        return {
            "network": self.policy.network,
            "ports": list(dict.fromkeys(each.port for each in self.policy.relays)),
            "seccomp": seccomp.build_filter(os.uname().machine),
            # Before Linux 5.14 the limit would count the user's processes outside too.
            "rlimits": self._rlimits(self.policy.limits.processes if _kernel() >= (5, 14) else None),
        }


class NamespacesSandbox(NamespacedSandbox):
    backend = "namespaces"

    def start(self, command: Command) -> None:
        self._show_project()
        self._start(command)

    def prestart(self, command: Command, folders: list[str]) -> None:
        hidden = scan(self.root, self.policy.hide, self.policy.reveal).hidden
        for path in (*(f"{self.root}/{each}" for each in hidden), *self._git_configs):
            if any(mounts.within(path, top) or mounts.within(top, path) for top in self._early()):
                raise Unavailable(f"a held command would see {path}, which is hidden")
        channel.send(self._control, {"placeholders": [os.path.join(self.root, path) for path in folders]})
        waiting, gate = os.pipe()
        self._gate = self._cleanup.enter_context(open(gate, "wb"))  # noqa: SIM115
        try:
            self._start(command, [waiting])
        finally:
            os.close(waiting)

    def resume(self) -> None:
        if mounts.git_configs(self.root) != self._git_configs:
            raise Unavailable("the repository's config has changed")
        self._disk.restart()
        self._show_project()
        self._gate.close()

    def _launch(self) -> None:
        self._spawn("namespaces")  # first, so that its interpreter starts while we plan
        if self._copy:
            self.scan = scan(self.root, self.policy.hide, self.policy.reveal)
        layers = "" if tmpfs_has_user_attributes() else self._make_scratch().path
        plan = self._plan(layers)
        self._scratch, self.exchange_outside, self._proc = self._take_over(*self._ask(plan))
        self._written = f"{self._scratch}/copy" if self._copy else f"{layers or self._scratch}/project-upper"
        # Under /usr/src, say, a held command would see the project before its secrets are hidden.
        self.can_prestart = not self._copy and not any(mounts.within(self.root, top) for top in plan["read"])

    def _plan(self, layers: str) -> dict[str, Any]:
        policy = self.policy
        outside = mounts.outside_view(policy, self.home)
        self._git_configs = mounts.git_configs(self.root)
        uid, gid = mounts.identity(policy)
        writable = {self.cache: disk.shared_cache(policy), **{path: path for path in policy.write}}
        return {
            **self._confinement(),
            "root": self.root,
            "copy": self._copy,
            # Each with whether something in it is hidden.
            "installed": {
                f"{self.root}/{top}": bool(self.scan.hidden_in(top)) for top in self.scan.installed
            },
            "early": self._early(),
            "layers": layers,
            "read": outside.read,
            "links": outside.links,
            "files": outside.files | self._git_configs,
            "emptied": outside.emptied,
            "write": {inside: os.path.realpath(path) for inside, path in writable.items()},
            "cached": {f"{self.root}/{path}": kept for path, kept in disk.cached_folders(policy).items()},
            "temporary": [self.temp, "/var/tmp", "/dev/shm"],
            "home": self.home,
            "exchange": self.exchange,
            "disk_mb": policy.limits.disk_mb,
            "uid": uid,
            "gid": gid,
        }

    def _early(self) -> list[str]:
        """What a held command sees of the project, as it really is: its environment."""
        return [path for path in self.policy.read if mounts.within(path, self.root) and mounts.is_real(path)]

    def _show_project(self) -> None:
        if self._copy:
            view.copy_project(self.policy, self.scan, self._written)
            self._copied_ns = view.next_file_time(self._written)
            for index, top in enumerate(self.scan.installed):
                mask = f"{self._scratch}/installed{index}-mask"
                view.write_whiteouts(f"{self.root}/{top}", self.scan.hidden_in(top), mask)
        else:
            self.scan = scan(self.root, self.policy.hide, self.policy.reveal)
            view.write_whiteouts(self.root, self.scan.hidden, f"{self._scratch}/project-mask")
        try:
            self._ask({"show": True})
        except Unavailable as error:
            raise DevtoolsError(
                "sandbox_failed",
                f"The sandbox could not show the project: {error}.",
                "Try again.",
                retryable=True,
            ) from None


def tmpfs_has_user_attributes() -> bool:
    """Without them an overlay's upper layer must lie on disk."""
    return _kernel() >= (6, 6)


def _kernel() -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", os.uname().release)[:2])
