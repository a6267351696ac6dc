"""A copy of the project at another path, for backends that cannot mount one in its place.

The copy of /a/b lies at PREFIX/a/b, so that paths translate by a prefix and `..` still leads to
what was granted. Environments and git folders name the project by its path; each gets a stand-in
that names the copy.
"""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from devtools_mcp.sandbox import disk, mounts
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views import aside, copy, layout, mirror
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.toolchains import python_installs

assert sys.platform != "win32"

_SITES = "lib*/*[0-9].[0-9]*/site-packages"
_NAMING_PATHS = re.compile(r".*\.(?:pth|egg-link)|_+editable.*\.py|_.*_editable.*\.py")
_SCRIPT_BYTES = 64 << 10
_PATH_START = r"(?:(?<![\w.-])|(?<=-[A-Z]))"  # not inside another path, but maybe after a flag such as -I
_NAME_END = r"""(?![^/:;,\s"')\]])"""  # so that /app does not match /apple


class RelocatedView(copy.CopyView):
    def __init__(self, policy: Policy, links_large_folders: bool) -> None:
        super().__init__(policy, policy.root if links_large_folders else "")
        self.prefix = self.kept.top
        self._import_path: list[str] = []  # for editable installs in a Python that has no stand-in
        self._lent: list[str] | None = None  # while the copy is set aside: the environments that stayed
        self._outer = self._outer_environments()
        self._moved = [policy.root, *self._outer]

    def show_installed(self, wanted: layout.Layout) -> None:
        root = self.policy.root
        self._mirror_repository(wanted)
        installed = [f"{root}/{top}" for top in self.scan.installed]
        dependents = self.dependents()
        for folder in (*self._outer, *installed):
            hidden = self.scan.hidden_in(folder.removeprefix(root + "/"))
            if mirror.is_node_modules(folder):
                mirror.node_modules(wanted, folder, "", hidden, self.link_text, dependents)
            elif os.path.basename(folder) == ".git":
                self._mirror(wanted, folder, dict.fromkeys(hidden), copied=mirror.GIT_FILES)
            else:
                self._mirror_environment(wanted, folder, hidden)
        for path, kept in disk.cached_folders(self.policy).items():
            wanted.replace(f"{root}/{path}", layout.link(kept))
        for path in sorted(self.policy.read):
            self._show(wanted, path)

    def set_aside(self, folders: list[str]) -> None:
        """Until `put_back`, the copy's path shows only these empty folders and the environment."""
        root = self.policy.root
        self._lent = [
            top
            for top in self.scan.installed
            if top != ".git" and any(mounts.within(path, f"{root}/{top}") for path in self.policy.read)
        ]
        os.mkdir(self.kept.aside)
        os.rename(self.folder, f"{self.kept.aside}/project")
        aside.make_placeholders(self.folder, ["", *map(os.path.dirname, self._lent)])
        for top in self._lent:
            os.rename(f"{self.kept.aside}/project/{top}", f"{self.folder}/{top}")
        aside.make_placeholders(self.folder, folders)

    def put_back(self) -> None:
        if self._lent is None or not self.kept.is_held:
            return
        lent, self._lent = self._lent, None
        os.rename(self.folder, f"{self.kept.aside}/placeholders")
        for top in lent:
            aside.move(self.kept.aside, f"placeholders/{top}", f"project/{top}")
        os.rename(f"{self.kept.aside}/project", self.folder)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # then the next run makes a new copy
            self.put_back()
        super().close()

    def to_sandbox_paths(self, text: str) -> str:
        """`text` with the project's paths turned into the copy's."""
        moved = "|".join(map(re.escape, self._moved))
        pattern = f"{_PATH_START}(?:{re.escape(self.prefix)})?({moved}){_NAME_END}"
        return re.sub(pattern, lambda match: self.prefix + match[1], text)

    def to_host_paths(self, text: str) -> str:
        return text.replace(self.prefix + "/", "/")

    def sandbox_environment(self, env: dict[str, str]) -> dict[str, str]:
        if self._import_path:
            folders = [env["PYTHONPATH"]] if env.get("PYTHONPATH") else []
            env = {**env, "PYTHONPATH": os.pathsep.join([*folders, *self._import_path])}
        return {name: self.to_sandbox_paths(value) for name, value in env.items()}

    def _show(self, wanted: layout.Layout, path: str) -> None:
        """Link what was granted; of a folder that the copy lies in, each entry."""
        if mounts.within(path, self.policy.root):
            return
        if mounts.within(self.policy.root, path):
            for name in os.listdir(path):
                self._show(wanted, f"{path}/{name}")
        else:
            wanted.add(path, layout.link(path))

    def link_text(self, link: str) -> str:
        text = os.readlink(link)
        target = os.path.normpath(os.path.join(os.path.dirname(link), text))
        if not any(mounts.within(target, top) for top in self._moved):
            return target
        return self.prefix + target if os.path.isabs(text) else text

    def _outer_environments(self) -> list[str]:
        """Those outside the project that have it installed as editable."""
        root = self.policy.root
        found = []
        for path in map(Path, self.policy.read):
            if path.is_relative_to(root) or path.name not in ("lib", "site-packages"):
                continue
            sites = list(path.parent.glob(_SITES)) if path.name == "lib" else [path]
            sources = python_installs.inspect(Path(root), sites).sources
            if not sources:
                continue
            is_environment = str(path.parent / "pyvenv.cfg") in self.policy.read
            if is_environment:
                found.append(str(path.parent))
            else:
                self._import_path += [os.path.normpath(f"{self.folder}/{source}") for source in sources]
        return list(dict.fromkeys(found))

    def _mirror_environment(self, wanted: layout.Layout, folder: str, hidden: list[str]) -> None:
        sites = [site for site in Path(folder).glob(_SITES) if mounts.is_real(str(site))]
        naming = [site / name for site in sites for name in os.listdir(site) if _NAMING_PATHS.fullmatch(name)]
        changed: dict[str, bytes | None] = {}
        for path in (*naming, *Path(folder).glob("bin/*"), Path(folder, "pyvenv.cfg")):
            data = read_small(path, _SCRIPT_BYTES) if mounts.is_real(str(path)) else None
            if not data:
                continue
            is_binary_program = path.parent.name == "bin" and not data.startswith(b"#!")
            if not is_binary_program:
                text = self.to_sandbox_paths(os.fsdecode(data))
                changed[str(path)] = os.fsencode(text)
        self._mirror(wanted, folder, changed | dict.fromkeys(hidden), ["bin", *map(str, sites)])

    def _mirror_repository(self, wanted: layout.Layout) -> None:
        repository = find_repository(Path(self.policy.root))
        if repository is None:
            return
        top, own, common = map(str, repository)
        configs = [*mounts.git_config_paths(repository), f"{own}/config"]
        hidden = [f"{self.policy.root}/{path}" for path in self.scan.hidden]
        copied = [f"{os.path.dirname(config)}/{name}" for config in configs for name in mirror.GIT_FILES]
        changed: dict[str, bytes | None] = {**mounts.git_configs(self.policy.root), **dict.fromkeys(hidden)}
        changed[f"{own}/gitdir"] = os.fsencode(f"{self.prefix}{top}/.git\n")
        self._mirror(wanted, common, changed, ["hooks"], copied)  # a hook may be a link into the project
        if own != f"{top}/.git" and ".git" not in self.scan.hidden:
            pointer = os.fsencode(f"gitdir: {self.prefix}{own}\n")
            wanted.replace(f"{top}/.git", layout.made_up(pointer))

    def _mirror(
        self,
        wanted: layout.Layout,
        folder: str,
        changed: dict[str, bytes | None],
        opened: Sequence[str] = (),
        copied: Sequence[str] = (),
    ) -> None:
        """Paths are absolute, or relative to `folder`."""
        if any(mounts.within(folder, f"{self.policy.root}/{path}") for path in self.scan.hidden):
            return
        inside = {path.removeprefix(folder + "/"): content for path, content in changed.items()}
        inside = {path: content for path, content in inside.items() if not os.path.isabs(path)}
        folders = [path.removeprefix(folder + "/") for path in opened]
        files = [path.removeprefix(folder + "/") for path in copied]
        files = [path for path in files if not os.path.isabs(path)]
        mirror.mirror(wanted, folder, inside, folders, relink=self.link_text, copied=files)


def without_prefix(output: bytes, prefix: bytes) -> tuple[bytes, bytes]:
    """Output with the project's real paths, and its end if that could be the start of another path."""
    prefix += b"/"
    output = output.replace(prefix, b"/")
    for size in range(min(len(output), len(prefix) - 1), 0, -1):
        if output.endswith(prefix[:size]):
            return output[:-size], output[-size:]
    return output, b""
