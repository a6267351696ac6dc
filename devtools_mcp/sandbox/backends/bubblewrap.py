"""The system's bubblewrap, for machines that allow it the namespaces which they refuse to us."""

import os
import stat
import sys
from pathlib import Path

from devtools_mcp.launcher import loopback
from devtools_mcp.sandbox import disk, mounts
from devtools_mcp.sandbox.backends import launched, namespaces
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.sandbox.views import aside, copy, layout, mirror, overlay
from devtools_mcp.toolchains.installs import on_path

assert sys.platform == "linux"

_WAITING = ".waiting"  # added to the root's name, until a prestarted command is shown the project


class _CopyWithLinkedPackages(copy.CopyView):
    """Installed folders are mounted read-only, but bundlers write into node_modules, and hooks into .git."""

    def show_installed(self, wanted: layout.Layout) -> None:
        root = self.policy.root
        if ".git" in self.scan.installed:
            withheld = dict.fromkeys(self.scan.hidden_in(".git"))
            links_to = f"{namespaces.PACKAGES}/.git"
            mirror.mirror(
                wanted, f"{root}/.git", withheld, ["hooks"], links_to=links_to, copied=mirror.GIT_FILES
            )
        dependents = self.dependents()
        for top in filter(mirror.is_node_modules, self.scan.installed):
            hidden = self.scan.hidden_in(top)
            mirror.node_modules(
                wanted, f"{root}/{top}", f"{namespaces.PACKAGES}/{top}", hidden, dependents=dependents
            )
        for path in disk.cached_folders(self.policy):
            wanted.folder(f"{root}/{path}")  # to mount it on


class BubblewrapSandbox(namespaces.NamespacedSandbox):
    backend = "bubblewrap"

    def start(self, command: Command) -> None:
        self._disk.restart()
        self._start(command)  # the view was prepared before bubblewrap mounted it

    def _withhold_project(self, folders: list[str]) -> None:
        self._check_early_folders()
        aside.make_placeholders(os.path.join(*self._mount_point), folders)

    def _release_project(self) -> None:
        """A mount moves with the folder that it stands on, which we can rename from outside."""
        self._scan_again()
        self._check_early_folders()  # they stay in view, among the placeholders
        if self._copy:
            self.view.prepare()
        top, path = self._mount_point
        aside.move(top, path, f"{path}.placeholders")
        aside.move(top, path + _WAITING, path)

    def _launch(self) -> None:
        program = self._program()
        plan = self._confinement()
        python, needs = own_python()
        self._scratch = self._make_scratch()
        self._set_paths(self._scratch.folder("exchange"), self._scratch.folder("home"))
        uid, gid = mounts.identity(self.policy)
        argv = [program, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1"]
        argv += ["--uid", str(uid), "--gid", str(gid)]
        if not self.policy.network:
            argv.append("--unshare-net")
        steps = self._steps(needs)
        plan |= self._copy_broker_plan()
        # Each step ends with the path that it makes, so sorting by that puts a folder before its content.
        for step in sorted(steps, key=lambda step: step[-1]):
            argv += step
        for path in ("/proc", "/dev", "/"):
            argv += ["--remount-ro", path]
        self._spawn("first_process", [*argv, "--"], python)
        try:
            answer, descriptors = self._ask(plan)
            self._proc, *sockets = self._take_over(answer, descriptors)
        except Unavailable as reason:
            # Before 0.11 it has no overlays, and some file systems cannot hold one.
            if not self._copy and "overlay" in str(reason):
                raise launched.OverlayRefused(reason) from None
            raise
        # bubblewrap leaves the launcher no right to do this. We have it, as the owner of its namespaces.
        loopback.add_addresses([int(os.path.basename(path)) for path in sockets])

    def _program(self) -> str:
        for found in (*on_path("bwrap"), Path("/usr/bin/bwrap")):
            # It runs unconfined, so never one that the agent could have written or linked.
            in_project = any(path.is_relative_to(self.policy.root) for path in (found, found.resolve()))
            if found.is_file() and not in_project:
                return str(found)
        raise Unavailable("not installed")

    def _steps(self, needs: list[str]) -> list[list[str]]:
        root = self.policy.root
        steps = [*self._outside(needs), *self._project()]
        if self.policy.prestarted:
            steps.append(["--bind", self._scratch.folder("top"), "/"])
        above = [step for step in steps if root.startswith(os.path.join(step[-1], ""))]
        nearest = max(above, key=lambda step: step[-1], default=None)
        self.can_prestart = nearest is None or mounts.within(nearest[1], self._scratch.path)
        if not (self.policy.prestarted and nearest and self.can_prestart):
            return steps

        # Where the root lies as we see it: a folder of ours, and the way down from it.
        self._mount_point = nearest[1], os.path.relpath(root, nearest[-1])
        for step in steps:
            if mounts.within(step[-1], root):
                step[-1] = root + _WAITING + step[-1].removeprefix(root)
        return [*steps, ["--dir", root], *(["--ro-bind", path, path] for path in self._early())]

    def _outside(self, needs: list[str]) -> list[list[str]]:
        outside = mounts.outside_view(self.policy, self.paths.home, (*mounts.SYSTEM, *needs))
        private = (self.paths.temp, "/var/tmp", "/dev/shm")
        writable = {path: self._scratch.folder(f"private{index}") for index, path in enumerate(private)}
        writable |= {
            self.paths.home: self.paths.home_outside,
            self.paths.exchange: self.paths.exchange_outside,
            self.paths.cache: disk.shared_cache(self.policy),
        }
        writable |= {path: path for path in self.policy.write}
        files = dict(outside.files)
        for path, content in mounts.git_configs(self.policy.root).items():
            if self._copy and mounts.within(path, f"{self.policy.root}/.git"):
                path = namespaces.PACKAGES + path.removeprefix(self.policy.root)
            files[path] = content

        steps = [["--proc", "/proc"], ["--dev", "/dev"]]
        steps += [["--ro-bind", path, path] for path in outside.read]
        steps += [["--symlink", target, link] for link, target in outside.links.items()]
        steps += [["--bind", source, path] for path, source in writable.items()]
        steps += [self._cover(path, content) for path, content in files.items()]
        steps += [self._cover(path, None) for path in outside.emptied]
        return steps

    def _project(self) -> list[list[str]]:
        root = self.policy.root
        cached = disk.cached_folders(self.policy)
        steps = self._copy_steps() if self._copy else self._overlay_steps()
        return steps + [["--bind", kept, f"{root}/{path}"] for path, kept in cached.items()]

    def _overlay_steps(self) -> list[list[str]]:
        root = self.policy.root
        written = self._scratch.folder("written")
        os.chmod(written, stat.S_IMODE(os.stat(root).st_mode) | 0o700)
        mask = self._scratch.folder("mask")
        work = self._scratch.folder("work")
        self.view = overlay.OverlayView(self.policy, mask, written)
        try:
            self.view.prepare()
        except OSError as error:
            raise launched.OverlayRefused(error) from None
        self._note_outline()
        return [["--overlay-src", root, "--overlay-src", mask, "--overlay", written, work, root]]

    def _copy_steps(self) -> list[list[str]]:
        root = self.policy.root
        view = _CopyWithLinkedPackages(self.policy, namespaces.PACKAGES if namespaces.has_broker() else "")
        self._use_copy(view)
        view.prepare()
        steps = [["--bind", view.folder, root]]
        for top in view.real_folders:
            is_linked = mirror.is_node_modules(top) or top == ".git" or top in view.large
            parent = namespaces.PACKAGES if is_linked else root
            steps.append(["--ro-bind", f"{root}/{top}", f"{parent}/{top}"])
            for path in self.view.scan.hidden_in(top):
                hidden = f"{root}/{top}/{path}"
                if mounts.is_real(hidden):
                    content = None if os.path.isdir(hidden) else b""
                    steps.append(self._cover(f"{parent}/{top}/{path}", content))
        return steps

    def _cover(self, path: str, content: bytes | None) -> list[str]:
        """Show other content at `path`; None is an empty folder."""
        cover = Path(self._scratch.folder("covers"), os.urandom(8).hex())
        if content is None:
            cover.mkdir()
        else:
            cover.write_bytes(content)
        return ["--ro-bind", str(cover), path]
