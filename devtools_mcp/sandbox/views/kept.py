"""A copy of the project that stays on disk between runs, in the project's cache folder.

copies/NAME/tree is the copy, in which /a/b lies at tree/a/b. Beside it, out of the sandbox's reach, lies its
manifest. copies/NAME.lock is held while a run has it, so runs at the same time get different copies.
"""

import contextlib
import itertools
import marshal
import mmap
import os
import sys
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from devtools_mcp import __version__
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views import updating
from devtools_mcp.sandbox.views.layout import Layout
from devtools_mcp.sandbox.views.manifest import FolderRecord, Manifest
from devtools_mcp.storage import (
    private_folder,
    read_small,
    remove_tree,
    signature,
    try_lock,
    write_atomically,
)
from devtools_mcp.workspace import hidden
from devtools_mcp.workspace.listings import Listing
from devtools_mcp.workspace.scan import Scan

assert sys.platform != "win32"

FORMAT = 1
KEPT_FOR_A_PROJECT = 3
KEPT_IN_ALL = 12
KEPT_DAYS = 7
_MANIFEST_BYTES = 1 << 30


class KeptCopy:
    manifest: Manifest
    scan: Scan  # the last one, which makes the next quicker

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._cache = Path(policy.usual_cache or policy.cache)
        copies = private_folder(self._cache / "copies").resolve()
        root_id = zlib.crc32(os.fsencode(policy.root))
        for number in itertools.count():
            self._folder = copies / f"{root_id:08x}-{number}"
            if self._take():
                break
        self._is_spare = number >= KEPT_FOR_A_PROJECT
        self._is_whole = True
        self._is_saved = True
        self.top = str(self._folder / "tree")
        self.aside = str(self._folder / "aside")  # a free path on the same file system
        private_folder(Path(self.top + policy.root))

    @property
    def is_held(self) -> bool:
        """False after `clean`, when another run may have got the same path."""
        return os.fstat(self._lock).st_nlink > 0

    def update(self, wanted: Layout, scan: Scan) -> None:
        self._is_whole = False
        earlier = self.manifest
        self.manifest = updating.update(self.top, wanted, earlier, self._policy.limits.disk_mb << 20)
        if self.manifest != earlier:
            _wait_for_file_clock(self._folder)
            self._is_saved = False
        if scan.listings != self.scan.listings:
            self._is_saved = False
        self.scan = scan
        self._is_whole = True

    def release(self, unwanted: Iterable[str]) -> None:
        """`unwanted` are the real paths of what must not stay on disk until the next update."""
        try:
            if self.is_held and not self._keep(unwanted):
                _discard(self._folder)
        finally:
            os.close(self._lock)

    def _take(self) -> bool:
        """False if another run has it, or if what was left there cannot be removed."""
        lock = try_lock(self._folder.with_suffix(".lock"))
        if lock is None:
            return False
        self._lock = lock
        self._is_new = not self._load() or os.path.lexists(self._folder / "aside")  # a standby was killed
        if self._is_new:
            self.manifest = {}
            self.scan = Scan()
            _discard(self._folder)
            if self._folder.exists():
                os.close(lock)
                return False
        return True

    def _load(self) -> bool:
        try:
            data = read_small(self._folder / "manifest", _MANIFEST_BYTES) or b""
            key, folders, hide, listings = marshal.loads(data)
            if key != self._key():
                return False
            self.manifest = {path: FolderRecord(*record) for path, record in folders.items()}
            self.scan = Scan(hide=hide, listings={path: Listing(*each) for path, each in listings.items()})
        except (EOFError, ValueError, TypeError):
            return False
        return True

    def _key(self) -> tuple[object, ...]:
        """Listings depend on our rules for secret files. A power cut can lose content and spare its stamp."""
        boot = read_small("/proc/sys/kernel/random/boot_id")
        return FORMAT, __version__, signature(hidden.__file__), self._policy.root, boot

    def _keep(self, unwanted: Iterable[str]) -> bool:
        project = self.manifest.get(self._policy.root)
        if self._is_spare or not self._is_whole or not project or not project.entries:
            return False
        try:
            if self._is_new and not _shows_every_write(self._folder):
                return False
            remove_tree(self.aside)
            for path in list(unwanted):
                _remove(self.top + path)
            if not self._is_saved:
                self._save()
            os.utime(self._folder)  # when it was last used
            if self._is_new:
                _discard_oldest(self._cache.parent)
        except (OSError, RecursionError):
            return False
        return True

    def _save(self) -> None:
        folders = {path: tuple(record) for path, record in self.manifest.items()}
        listings = {path: tuple(listing) for path, listing in self.scan.listings.items()}
        stored: Any = (self._key(), folders, self.scan.hide, listings)
        write_atomically(self._folder / "manifest", marshal.dumps(stored), 0o600)


def _remove(path: str) -> None:
    """Never through a link that the command has left on the way."""
    parent = os.path.dirname(path)
    if not os.path.lexists(path) or os.path.realpath(parent) != parent:
        return
    if not os.access(parent, os.W_OK):
        os.chmod(parent, 0o700)
    if os.path.isdir(path) and not os.path.islink(path):
        remove_tree(path)
    else:
        os.unlink(path)


def _discard(folder: Path) -> None:
    (folder / "manifest").unlink(missing_ok=True)
    with contextlib.suppress(RecursionError):
        remove_tree(folder)


def _discard_oldest(projects: Path) -> None:
    """Among the copies of all projects, since nobody runs `clean` in a checkout that was deleted."""
    last_used = {}
    for lock_file in projects.glob("*/copies/????????-*.lock"):
        with contextlib.suppress(OSError):
            last_used[lock_file] = lock_file.with_suffix("").stat().st_mtime
    oldest_kept = time.time() - KEPT_DAYS * 86400
    newest_first = sorted(last_used, key=last_used.__getitem__, reverse=True)
    for place, lock_file in enumerate(newest_first):
        is_wanted = place < KEPT_IN_ALL and last_used[lock_file] > oldest_kept
        if not is_wanted and (lock := try_lock(lock_file)) is not None:
            _discard(lock_file.with_suffix(""))
            os.close(lock)


def _shows_every_write(folder: Path) -> bool:
    """On tmpfs, a write through a memory map may move no time. A copy there cannot be trusted again."""
    probe = folder / "probe"
    probe.write_bytes(b"0")
    before = signature(probe)
    _wait_for_file_clock(folder)
    with open(probe, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[0] += 1
    has_moved = signature(probe) != before
    probe.unlink()
    return has_moved


def _wait_for_file_clock(folder: Path) -> None:
    """Later writes must get a later time, and the files' clock may tick only every 10 ms."""
    os.utime(folder)
    before = os.stat(folder).st_ctime_ns
    os.utime(folder)
    while os.stat(folder).st_ctime_ns == before:
        time.sleep(0.001)
        os.utime(folder)
