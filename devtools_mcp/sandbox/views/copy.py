"""A private copy of the project, for where there is no overlay."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Iterator

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views import mirror
from devtools_mcp.sandbox.views.change import FileChange, Originals
from devtools_mcp.sandbox.views.dependents import dependents_of_project
from devtools_mcp.sandbox.views.view import View, enter_written
from devtools_mcp.workspace.skip_lists import CACHES
from devtools_mcp.workspace.walk import walk_project, walk_tree

assert sys.platform != "win32"

Stamp = tuple[int, int]  # an inode and its change time, which no program can set; for a folder, its mode


class CopyView(View):
    """Installed and cached folders are left empty: each backend has its own way to show them."""

    is_copy = True

    def __init__(self, policy: Policy, folder: str) -> None:
        super().__init__(policy)
        self.folder = folder
        self._stamps: dict[str, Stamp] = {}

    def prepare(self) -> None:
        self._copy_files()
        self.show_installed()
        self._stamps = dict(self._read_stamps())
        _wait_for_file_clock(self.folder)

    def show_installed(self) -> None:
        """Fill the empty installed folders, unless the backend mounts something on them."""

    def dependents(self) -> set[str]:
        """The installed packages that must be copied, for a backend that shows the others by links."""
        root = self.policy.root
        folders = [f"{root}/{top}" for top in self.scan.installed if mirror.is_node_modules(top)]
        return dependents_of_project(root, folders)

    def link_text(self, link: str) -> str:
        """What the copy of a link in the project says."""
        return os.readlink(link)

    def to_host_paths(self, text: str) -> str:
        return text

    def changes(self) -> Iterator[FileChange]:
        os.chmod(self.folder, 0o700)
        originals = Originals(self.policy.root, self.scan)
        gone = set(self._stamps)
        for path, stamp in self._read_stamps():
            gone.discard(path)
            if stamp != self._stamps.get(path):
                written = os.path.join(self.folder, path)
                if change := originals.compare(path, written, self.to_host_paths):
                    yield change
        for path in gone:
            if before := originals.state(path):
                yield FileChange(path, before, None)

    def _copy_files(self) -> None:
        hidden = set(self.scan.hidden)
        left_empty = {*self.policy.cached, *self.scan.installed}
        bytes_left = self.policy.limits.disk_mb << 20
        skip: list[str] = []
        for path, entry, is_folder in walk_project(self.policy.root, skip=skip):
            copy = os.path.join(self.folder, path)
            try:
                if path in hidden:
                    skip.append(path)
                elif is_folder:
                    os.makedirs(copy, exist_ok=True)
                    os.chmod(copy, entry.stat().st_mode & 0o777 | 0o700)
                    if path in left_empty:
                        skip.append(path)
                elif entry.is_symlink():
                    os.symlink(self.link_text(entry.path), copy)
                elif entry.is_file(follow_symlinks=False):
                    bytes_left -= entry.stat().st_size
                    if bytes_left < 0:
                        raise _too_large()
                    shutil.copy2(entry.path, copy, follow_symlinks=False)
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    raise _too_large() from None
                skip.append(path)  # unreadable, or gone since it was listed

    def _read_stamps(self) -> Iterator[tuple[str, Stamp]]:
        for path, entry, is_folder in walk_tree(self.folder, enter_written):
            if is_folder and entry.name in CACHES:
                continue
            status = entry.stat(follow_symlinks=False)
            if is_folder:
                yield path, (0, status.st_mode)
            else:
                yield path, (status.st_ino, status.st_ctime_ns)


def _wait_for_file_clock(folder: str) -> None:
    """Later writes must get a later time, and the files' clock may tick only every 10 ms."""
    os.utime(folder)
    before = os.stat(folder).st_ctime_ns
    os.utime(folder)
    while os.stat(folder).st_ctime_ns == before:
        time.sleep(0.001)
        os.utime(folder)


def _too_large() -> DevtoolsError:
    return DevtoolsError(
        "project_too_large",
        "The project does not fit in the sandbox's private copy.",
        "List its large data folders in `hide` under [files] in devtools.toml, "
        "or a person can raise `disk_mb` under [limits] in their own config.toml.",
    )
