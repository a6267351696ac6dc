"""Takes paths in the project from one version to another. What can fail for want of room is done first."""

import contextlib
import errno
import hashlib
import os
import sys

from devtools_mcp.changes.model import Entry, Version, parents_of
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.store import Packs, damaged
from devtools_mcp.storage import remove_tree
from devtools_mcp.workspace.skip_lists import WRITTEN_IN_BACKGROUND

assert sys.platform != "win32"

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
# These go with a deleted folder, and no undo brings them back. Hypothesis's examples cannot be remade.
_LITTER = WRITTEN_IN_BACKGROUND - {".git", ".hypothesis"}


class Edited(Exception):
    """A path was changed by someone else between the check and the write."""

    def __init__(self, path: str) -> None:
        self.path = path


class Writer:
    def __init__(self, files: ProjectFiles, packs: Packs, token: str) -> None:
        """`files` must have read the version of each path. `token` marks this write's temporary files."""
        self._files = files
        self._packs = packs
        self._prefix = f".devtools-{token}-"
        self._staged: dict[str, str] = {}  # path -> its temporary name, in the same folder
        self.left: list[str] = []  # folders that were not removed, since they hold something else

    def write(self, entries: list[Entry]) -> None:
        try:
            self._stage(entries)
            for entry in reversed(entries):
                if _must_go_first(entry):
                    self._remove(entry)
            for entry in entries:
                if entry.after:
                    self._put(entry, entry.after)
        except BaseException:
            self.remove_temporary_files(entries)
            raise

    def remove_temporary_files(self, entries: list[Entry]) -> None:
        self._files.forget_folder()
        folders = {"", *(parent for entry in entries for parent in parents_of(entry.path))}
        for folder in sorted(folders):
            for name in self._files.names_in(folder):
                if name.startswith(self._prefix):
                    self._discard(folder, name)

    def _stage(self, entries: list[Entry]) -> None:
        """Each new file, link or folder is made beside its place, so on the right file system.

        What a new folder holds is made in it under its final name, and one rename puts all of it in place.
        """
        new_folders: dict[str, str] = {}  # path -> where it is for now
        for number, entry in enumerate(entries):
            after = entry.after
            if after is None or entry.kind == "mode":
                continue
            parent, _, name = entry.path.rpartition("/")
            if parent in new_folders:
                parent = new_folders[parent]
            else:
                name = self._staged[entry.path] = f"{self._prefix}{number}"
            if after.type == "folder":
                os.mkdir(name, 0o700, dir_fd=self._descriptor(parent))
                self._set_mode(parent, name, after.mode)
                new_folders[entry.path] = os.path.join(parent, name)
            elif after.type == "link":
                os.symlink(after.digest, name, dir_fd=self._descriptor(parent))
            else:
                self._stage_file(entry, after, parent, name)

    def _stage_file(self, entry: Entry, version: Version, folder: str, name: str) -> None:
        original = self._files.status(entry.path) if entry.before else None
        digest = hashlib.sha256()
        descriptor = os.open(name, _CREATE, 0o600, dir_fd=self._descriptor(folder))
        try:
            for chunk in self._packs.chunks(entry):
                digest.update(chunk)
                while chunk:
                    chunk = chunk[os.write(descriptor, chunk) :]
            if original:
                with contextlib.suppress(PermissionError):
                    os.fchown(descriptor, original.st_uid, original.st_gid)
            os.fchmod(descriptor, version.mode)
        finally:
            os.close(descriptor)
        if digest.hexdigest() != version.digest:
            raise damaged()

    def _remove(self, entry: Entry) -> None:
        assert entry.before
        parent, _, name = entry.path.rpartition("/")
        if entry.before.type != "folder":
            self._check(entry.path)
            os.unlink(name, dir_fd=self._descriptor(parent))
        elif not self._remove_folder(entry.path):
            if entry.after:
                raise Edited(entry.path)
            self.left.append(entry.path)
        self._files.stamps.pop(entry.path, None)

    def _remove_folder(self, path: str) -> bool:
        """With the caches in it, or Python would still import it. False if it holds anything else."""
        names = self._files.names_in(path)
        if not _LITTER.issuperset(names):
            return False
        for name in names:
            self._discard(path, name)
        parent, _, name = path.rpartition("/")
        os.rmdir(name, dir_fd=self._descriptor(parent))
        return True

    def _discard(self, folder: str, name: str) -> None:
        try:
            os.unlink(name, dir_fd=self._descriptor(folder))
        except OSError:
            remove_tree(self._files.root / folder / name)

    def _put(self, entry: Entry, version: Version) -> None:
        parent, _, name = entry.path.rpartition("/")
        if entry.path in self._staged:
            self._check(entry.path)
            folder = self._descriptor(parent)
            os.replace(self._staged[entry.path], name, src_dir_fd=folder, dst_dir_fd=folder)
        elif entry.kind == "mode":
            if version.type != "folder":
                self._check(entry.path)
            self._set_mode(parent, name, version.mode)

    def _set_mode(self, parent: str, name: str, mode: int) -> None:
        descriptor = os.open(
            name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self._descriptor(parent)
        )
        try:
            inherited = os.fstat(descriptor).st_mode & 0o3000  # a folder's setgid and sticky bits
            is_folder = os.path.isdir(descriptor)
            os.fchmod(descriptor, mode | inherited if is_folder else mode)
        finally:
            os.close(descriptor)

    def _check(self, path: str) -> None:
        if self._files.is_unchanged(path):
            return
        # Removing one name of a hard-linked file moves the change time of its others.
        status, stamp = self._files.status(path), self._files.stamps.get(path)
        if not (status and stamp and status.st_ino == stamp[0] and status.st_mtime_ns <= stamp[1]):
            raise Edited(path)

    def _descriptor(self, folder: str) -> int:
        opened = self._files.folder(folder)
        if opened is None:
            self._files.forget_folder()  # it may have been made since
            opened = self._files.folder(folder)
        if opened is None:
            raise OSError(errno.ENOENT, "its folder is missing or cannot be opened", folder)
        return opened.descriptor


def _must_go_first(entry: Entry) -> bool:
    """A rename can replace a file or a link, but can neither replace a folder nor make one."""
    if entry.before is None:
        return False
    return entry.after is None or (entry.before.type == "folder") != (entry.after.type == "folder")
