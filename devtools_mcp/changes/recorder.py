"""Turns what commands changed in their views into a job's stored change set."""

import contextlib
import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from devtools_mcp.changes import screen
from devtools_mcp.changes.caches import CacheFilter
from devtools_mcp.changes.model import (
    CHUNK_BYTES,
    NOT_STORED,
    PAST_LIMIT,
    UNKNOWN,
    ChangeSet,
    Entry,
    Version,
    parents_of,
)
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.renames import with_renames
from devtools_mcp.changes.rules import Rules
from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.store import ChangeStore
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views.change import FileChange, PathState, state_of
from devtools_mcp.sandbox.views.view import View
from devtools_mcp.storage import private_folder
from devtools_mcp.workspace import protected
from devtools_mcp.workspace.protected import Match
from devtools_mcp.workspace.scan import Scan

MAX_PATHS = 100_000
MAX_BYTES = 512 << 20  # of new content
MAX_PATH_BYTES = 3000  # a view cannot list what lies past the system's limit, which is not far above


class _PastLimit(Exception):
    """Its text names the limit."""


def _too_large() -> _PastLimit:
    return _PastLimit(f"{PAST_LIMIT} {MAX_PATHS:,} paths and {MAX_BYTES >> 20} MB: do it in parts")


class Recorder:
    """`add` each view before its sandbox is closed, then `finish`."""

    def __init__(self, job: RunningJob, scope: Scope) -> None:
        self.changes = ChangeSet(job.id)
        self.caches = CacheFilter(job.root)
        self.rules: Rules | None = None  # once there is a change
        self._job = job
        self.scope = scope
        self._store = ChangeStore(job.state)
        self._pack = f"sets/{job.id}.pack"
        self._file: BinaryIO | None = None
        self._is_void = False

    def add(self, view: View, keep: list[str] | None = None) -> None:
        """`keep` is for an action, whose grant is not in its policy."""
        found = (change for change in view.changes() if not _is_our_doing(change, view.policy))
        self._record(self.caches.filter(found, keep or view.policy.keep), view.scan)

    def add_files(self, contents: dict[str, bytes], replaced: Collection[str], before: Scan) -> None:
        """For files that no view holds, such as a draft. The paths must be normalised, from the root.

        All are new but those in `replaced`. `before` is from before their originals were read.
        """
        import tempfile

        root = self._job.root
        folders = {parent for path in contents for parent in parents_of(path) if not (root / parent).is_dir()}
        changes = [FileChange(folder, None, PathState("folder", 0o755)) for folder in folders]
        with tempfile.TemporaryDirectory(dir=private_folder(self._store.folder)) as scratch:
            for number, (path, content) in enumerate(contents.items()):
                written = Path(scratch, str(number))
                written.write_bytes(content)
                original = state_of(str(root / path)) if path in replaced else None
                if original:
                    written.chmod(original.mode | 0o600)
                changes.append(FileChange(path, original, state_of(str(written)), str(written)))
            self._record(changes, before)

    def finish(self) -> ChangeSet:
        """The change set, stored unless it is empty."""
        try:
            if self._file:
                self._file.close()
            if self.changes.entries:
                self._store.save(self.changes)
        except (OSError, DevtoolsError):
            self._give_up(f"{NOT_STORED} (the disk has no room)")
        if not self.changes.entries:
            self._store.discard(self._job.id)
        return self.changes

    def _record(self, found: Iterable[FileChange], scan: Scan) -> None:
        if self._is_void:
            return
        try:
            with ProjectFiles(self._job.root) as files:
                self._record_all(found, scan, files)
        except _PastLimit as limit:
            self._give_up(str(limit))
        except (OSError, DevtoolsError) as error:
            self._give_up(f"{NOT_STORED} ({getattr(error, 'strerror', None) or error})")

    def _record_all(self, found: Iterable[FileChange], scan: Scan, files: ProjectFiles) -> None:
        wanted, installed = self._sort_out(found)
        if not (wanted or installed):
            return
        self.rules = Rules(self._job.root, self.scope, scan)
        written = {change.path: change.written for change in wanted}
        originals = _Originals(files, scan)
        wanted.sort(key=lambda change: change.path)
        entries = [_entry(change, originals.version(change)) for change in wanted]
        entries = [entry for entry in entries if entry.before != entry.after]
        holding = {parent for path in (*self.caches.left_out, *installed) for parent in parents_of(path)}
        entries = screen.without_idle_folders(with_renames(entries), holding)
        part = ChangeSet(self._job.id, entries)
        for top in installed:
            match = protected.find_never(top)
            part.skipped[top] = match.reason if match else protected.INSTALLED
        screen.remove(part, _moved_among_installed(entries, installed))
        screen.screen(part, self.rules, files, lambda entry: _chunks(written[entry.path]), self._job.redactor)
        self._merge(part, written)

    def _sort_out(self, found: Iterable[FileChange]) -> tuple[list[FileChange], dict[str, list[FileChange]]]:
        """The project's own changes; and by folder, those to .git and installed packages."""
        wanted = []
        # These can be very many, so they are not judged one by one.
        installed: dict[str, list[FileChange]] = defaultdict(list)
        bytes_left = MAX_BYTES
        for change in found:
            path = change.path
            match = protected.find_never(path)
            if match and match.top != path and not protected.is_generated_client(path):
                if len(installed[match.top]) < MAX_PATHS:
                    installed[match.top].append(change)
                continue
            wanted.append(change)
            if change.after and change.written:
                bytes_left -= change.after.size
            if bytes_left < 0 or len(wanted) + len(self.changes.entries) > MAX_PATHS:
                raise _too_large()
            if len(os.fsencode(path)) > MAX_PATH_BYTES:
                raise _PastLimit(f"a path in a change set has at most {MAX_PATH_BYTES:,} bytes")
        return wanted, installed

    def _merge(self, part: ChangeSet, written: dict[str, str]) -> None:
        """Several suites make one change set. Where two changed the same path, the first stands."""
        earlier = {entry.path: entry for entry in self.changes.entries}
        self.changes.skipped |= part.skipped
        self.changes.searched_for = part.searched_for
        self.changes.skipped_deletions |= part.skipped_deletions
        for entry in part.entries:
            if entry.path in earlier:
                if earlier[entry.path].after != entry.after:
                    self.changes.skipped[entry.path] = (
                        "two suites changed it, and only the first change is kept"
                    )
            elif entry.writes_content:
                self.changes.entries.append(self._stored(entry, written[entry.path]))
            else:
                self.changes.entries.append(entry)
        self.changes.entries.sort(key=lambda entry: entry.path)

    def _stored(self, entry: Entry, written: str) -> Entry:
        self._file = self._file or self._store.new_pack(self._pack)
        offset = self._file.tell()
        self._file.writelines(_chunks(written))
        if self._file.tell() > MAX_BYTES:
            raise _too_large()
        return entry._replace(pack=self._pack, offset=offset)

    def _give_up(self, reason: str) -> None:
        """A part of the changes could do harm, so none is kept."""
        self._is_void = True
        self.changes = ChangeSet(self._job.id, skipped={".": reason})
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()


class _Originals:
    """The real files, if they are still what the command saw."""

    def __init__(self, files: ProjectFiles, scan: Scan) -> None:
        self._files = files
        self._scan = scan
        self._hidden = set(scan.hidden)
        self._inodes: dict[str, dict[str, int]] = {}

    def version(self, change: FileChange) -> Version | None:
        path = change.path
        if change.before is None:
            was_deleted = (
                path in self._scan.inodes and path not in self._hidden and not self._files.exists(path)
            )
            return UNKNOWN if was_deleted else None
        version = self._files.version(path)
        if version is None:
            return UNKNOWN
        if version.type == "folder":
            return version
        _, changed_ns = self._files.stamps[path]
        # A folder that was swapped in brings old times with it, but other inodes.
        is_another = self._scan.inodes.get(path, self._inode(path)) != self._inode(path)
        return UNKNOWN if is_another or self._scan.started_ns <= changed_ns <= time.time_ns() else version

    def _inode(self, path: str) -> int | None:
        """As a listing gives it, like the scan's: on some file systems `stat` has other numbers."""
        parent, _, name = path.rpartition("/")
        if parent not in self._inodes:
            folder = self._files.folder(parent)
            self._inodes[parent] = {entry.name: entry.inode() for entry in folder.entries()} if folder else {}
        return self._inodes[parent].get(name)


def _entry(change: FileChange, before: Version | None) -> Entry:
    state = change.after
    if state is None:
        after = None
    elif state.type != "file":
        after = Version(state.type, state.mode, digest=state.target)
    elif change.written:
        after = Version("file", state.mode, state.size, _digest(change.written))
    else:  # only its mode has changed
        after = (before or UNKNOWN)._replace(mode=state.mode)
    return Entry(change.path, before, after)


def _digest(written: str) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(written):
        digest.update(chunk)
    return digest.hexdigest()


def _chunks(written: str) -> Iterator[bytes]:
    if not os.access(written, os.R_OK):  # its mode is noted by now
        os.chmod(written, 0o600)
    with open(written, "rb", buffering=0) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def _moved_among_installed(entries: list[Entry], installed: dict[str, list[FileChange]]) -> dict[str, Match]:
    """The deletions whose content went to where nothing is applied."""
    renamed = {entry.old_path for entry in entries}
    deleted = {
        entry.before.digest: entry
        for entry in entries
        if entry.before and entry.before.size and entry.after is None and entry.path not in renamed
    }
    sizes = {entry.before.size for entry in deleted.values() if entry.before}
    refused = {}
    for changes in installed.values():
        for change in changes:
            may_be_one = change.after and change.written and change.after.size in sizes
            if may_be_one and (entry := deleted.get(_digest(change.written))):
                refused[entry.path] = screen.moved_to(entry.path, change.path)
    return refused


def _is_our_doing(change: FileChange, policy: Policy) -> bool:
    """The folder on which a build cache is mounted, or the link to a scratch copy and the way to it."""
    kind = change.after.type if change.after else None
    if change.path in policy.links:
        return kind == "link"
    is_new_folder = kind == "folder" and change.before is None
    is_above_link = any(path.startswith(f"{change.path}/") for path in policy.links)
    return change.path in policy.cached or (is_new_folder and is_above_link)
