"""A private copy of the project, for where there is no overlay. It is kept for the next run."""

import contextlib
import errno
import functools
import os
import sys
from collections.abc import Iterator

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox import mounts
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views import aside, kept, large_folders, layout, manifest, mirror, ts_node
from devtools_mcp.sandbox.views.change import FileChange, Originals
from devtools_mcp.sandbox.views.dependents import dependents_of_project
from devtools_mcp.sandbox.views.view import View
from devtools_mcp.text import shorten
from devtools_mcp.workspace.listings import Listing, join, split_names
from devtools_mcp.workspace.skip_lists import CACHES

assert sys.platform != "win32"


class CopyView(View):
    """Installed and cached folders are left empty: each backend has its own way to show them."""

    is_copy = True

    def __init__(self, policy: Policy, real_root: str = "") -> None:
        """`close` it once the command has ended.

        A backend that can show large folders by links gives `real_root`, below which the command finds them.
        """
        super().__init__(policy)
        self.kept = kept.KeptCopy(policy)
        self.folder = self.kept.top + policy.root
        self.scan = self.kept.scan
        self.large: dict[str, large_folders.LargeFolder] = {}
        self._real_root = "" if policy.view == "copy" else real_root
        self._is_prepared = False

    def scan_project(self) -> None:
        super().scan_project()
        if not self._real_root:
            return
        root = self.policy.root
        self.large = large_folders.find(root, self.scan, {*self.policy.cached, *self.scan.installed})
        for top in list(self.large):
            # Through the links, a repository that is kept there would show its config as it really is.
            if any(mounts.within(config, f"{root}/{top}") for config in mounts.git_configs(root)):
                del self.large[top]

    def prepare(self) -> None:
        """Call `scan_project` first."""
        wanted = self._lay_out_project()
        self.show_installed(wanted)
        try:
            self.kept.update(wanted, self.scan)
        except (OSError, NotImplementedError, ValueError) as error:  # chmod raises the last two on a link
            is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            raise _too_large() if is_full else _not_updated(error) from None
        except RecursionError:
            raise _not_updated("its folders are nested too deeply") from None
        self._is_prepared = True

    @property
    def real_folders(self) -> list[str]:
        """Those that are not copied, so that the backend must show the real ones."""
        return [*self.scan.installed, *self.large]

    def linked_sources(self) -> list[str]:
        """Where the links in the large folders lead."""
        return [f"{self._real_root}/{top}" for top in self.large]

    def lacks(self) -> list[str]:
        if not self.large:
            return []
        names = shorten(", ".join(f"{top}/" for top in sorted(self.large)), 200)
        return [
            f"a copy of the large ignored {names}, whose files show as links until they are written "
            '(view = "copy" under [tests] copies them)'
        ]

    def outline(self) -> object:
        return self.kept.is_held, aside.outline(self.policy.root, self.scan, self.real_folders)

    def show_installed(self, wanted: layout.Layout) -> None:
        """Fill the empty installed folders, unless the backend mounts something on them."""

    def dependents(self) -> set[str]:
        """The installed packages and files to copy, for a backend that shows the others by links."""
        root = self.policy.root
        folders = [f"{root}/{top}" for top in self.scan.installed if mirror.is_node_modules(top)]
        return dependents_of_project(root, folders) | ts_node.entry_files(folders)

    def link_text(self, link: str) -> str:
        """What the copy of a link in the project says."""
        return os.readlink(link)

    def to_host_paths(self, text: str) -> str:
        return text

    def changes(self) -> Iterator[FileChange]:
        originals = Originals(self.policy.root, self.scan)
        for difference in self._differences():
            path = difference.path.removeprefix(self.policy.root + "/")
            written = self.kept.top + difference.path
            if difference.is_gone:
                if before := originals.state(path):
                    yield FileChange(path, before, None)
            elif not _is_cache_folder(written):
                change = originals.compare(path, self._linked_file(written) or written, self.to_host_paths)
                if change:
                    yield change

    def touched(self) -> Iterator[str]:
        for difference in self._differences():
            path = difference.path.removeprefix(self.policy.root + "/")
            if path in self.scan.inodes and os.path.basename(path) not in CACHES:
                yield path

    def close(self) -> None:
        self.kept.release(self._not_to_keep())

    def _linked_file(self, written: str) -> str | None:
        """The real file, if this is one of our links that the command has moved or copied."""
        if not self.large or not os.path.islink(written):
            return None
        folder, name = os.path.split(os.readlink(written))
        real_folder = self.policy.root + folder.removeprefix(self._real_root)
        record = self.kept.manifest.get(real_folder)
        if record and record.linked_to == folder and f"/{name}/" in f"/{record.linked}/":
            real = f"{real_folder}/{name}"
            return real if os.access(real, os.R_OK) else None
        return None

    def _not_to_keep(self) -> Iterator[str]:
        """What the command wrote, and the secret files that it was shown."""
        top = self.kept.top
        for difference in self._differences():
            is_our_folder = difference.path in self.kept.manifest and os.path.isdir(top + difference.path)
            if not difference.is_gone and not is_our_folder:
                yield difference.path
        yield from (f"{self.policy.root}/{path}" for path in self.scan.secret_files)

    def _differences(self) -> list[manifest.Difference]:
        return self._found_differences if self._is_prepared else []

    @functools.cached_property
    def _found_differences(self) -> list[manifest.Difference]:
        return list(manifest.differences(self.kept.top, self.kept.manifest, self.policy.root))

    def _lay_out_project(self) -> layout.Layout:
        root = self.policy.root
        wanted = layout.Layout()
        hidden: dict[str, set[str]] = {}
        for path in self.scan.hidden:
            parent, _, name = path.rpartition("/")
            hidden.setdefault(parent, set()).add(name)
        left_empty = {*self.policy.cached, *self.scan.installed}
        pending: list[tuple[str, large_folders.LargeFolder | None]] = [("", None)]
        while pending:
            path, large = pending.pop()
            folder = wanted.folder(f"{root}/{path}")
            listing = self.scan.listings.get(path)
            if not folder or not listing or path in left_empty:
                continue
            large = large or self.large.get(path)
            hidden_names = hidden.get(path, set())
            files = sorted(large.files_to_copy(path, listing)) if large else listing.files
            self._fill(folder, path, listing, files, hidden_names)
            if large:
                folder.linked = _without(listing.joined_files, {*files, *hidden_names})
                folder.linked_to = f"{self._real_root}/{path}"
            pending += [(join(path, name), large) for name in listing.folders if name in folder.entries]
        return wanted

    def _fill(
        self, folder: layout.Folder, path: str, listing: Listing, files: list[str], hidden: set[str]
    ) -> None:
        folder.mode = listing.mode | 0o700
        entries = dict.fromkeys(files, layout.FILE)
        entries |= {name: layout.FOLDER for name in listing.folders if name not in CACHES}
        for name in listing.links:
            with contextlib.suppress(OSError):  # gone since it was listed
                entries[name] = layout.link(self.link_text(f"{self.policy.root}/{join(path, name)}"))
        for name in hidden:
            entries.pop(name, None)
        folder.entries = entries


def _without(joined: str, names: set[str]) -> str:
    return "/".join(name for name in split_names(joined) if name not in names) if names else joined


def _is_cache_folder(path: str) -> bool:
    return os.path.basename(path) in CACHES and os.path.isdir(path) and not os.path.islink(path)


def _too_large() -> DevtoolsError:
    return DevtoolsError(
        "project_too_large",
        "The project does not fit in the sandbox's private copy.",
        "List its large data folders in `hide` under [files] in devtools.toml, "
        "or a person can raise `disk_mb` under [limits] in their own config.toml.",
    )


def _not_updated(reason: object) -> DevtoolsError:
    return DevtoolsError(
        "sandbox_failed",
        f"The sandbox's copy of the project could not be brought up to date: {reason}.",
        "Try again: the next run makes a new copy.",
        retryable=True,
    )
