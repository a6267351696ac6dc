"""The folders on the real disk that sandboxed code may write, and the cap on them."""

import contextlib
import os
import time
from pathlib import Path
from typing import Self

from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.storage import private_folder, read_small, remove_tree, try_lock

CACHE_CAPS = 4  # the cache is emptied once it holds this many times the disk limit
_MEASURE_SECONDS = 2
_TEMP_PREFIX = "devtools-"
_BLOCK_BYTES = 4096


def shared_cache(policy: Policy) -> str:
    return os.path.realpath(private_folder(Path(policy.cache, "shared")))


def cached_folders(policy: Policy) -> dict[str, str]:
    """Project folder -> where it is kept: not in the shared cache, where a run could swap it for a link."""
    import zlib

    found = {}
    for path in policy.cached:
        full = os.path.normpath(os.path.join(policy.root, path))
        is_folder_or_missing = os.path.isdir(full) or not os.path.lexists(full)
        if is_folder_or_missing and os.path.realpath(full) == full:
            slot = f"-{policy.cached_slot}" if policy.cached_slot else ""
            kept = Path(policy.cache, "folders", f"{zlib.crc32(os.fsencode(path)):08x}{slot}")
            found[path] = os.path.realpath(private_folder(kept))
    return found


class Scratch:
    """A folder for one run. Those that killed runs left behind go when the next one is made.

    It has the lowest free number, so that caches which go by path stay warm from run to run.
    """

    def __init__(self, policy: Policy) -> None:
        runs = private_folder(Path(policy.cache, "runs")).resolve()
        _discard_leftovers(runs)
        folder, self._lock = _lock_free_number(runs)
        self.path = str(private_folder(folder))
        self._temp = ""

    def folder(self, name: str) -> str:
        return str(private_folder(Path(self.path, name)))

    def short_temp(self) -> str:
        """In the system's temporary folder, as the path of a unix socket must fit in about 100 bytes."""
        import tempfile

        can_use_tmp = os.name != "nt" and os.access("/tmp", os.W_OK)
        parent = "/tmp" if can_use_tmp else None
        path = os.path.realpath(tempfile.mkdtemp(prefix=_TEMP_PREFIX, dir=parent))
        Path(self.path, "temp-path").write_bytes(os.fsencode(path))
        self._temp = path
        return path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if os.fstat(self._lock).st_nlink:
            _discard(Path(self.path), self._lock)
            return
        # `clean` has removed the folder, and another run may have its path by now.
        os.close(self._lock)
        if self._temp:
            remove_tree(self._temp)


def paths_in(scratch: Scratch, policy: Policy, root: str) -> SandboxPaths:
    """For a sandbox without mounts of its own, whose command sees the real folders."""
    exchange = scratch.folder("exchange")
    return SandboxPaths(
        policy,
        root=root,
        home=scratch.folder("home"),
        temp=scratch.short_temp(),
        cache=shared_cache(policy),
        exchange=exchange,
        exchange_outside=exchange,
        home_outside=scratch.folder("home"),
    )


class DiskWatch:
    """Measures what a run has written: at once when free space drops, else now and then."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._limit = policy.limits.disk_mb << 20
        self._free: dict[str, int] = {}
        for folder in (shared_cache(policy), os.path.join(policy.cache, "folders"), *policy.write):
            self.add(folder)
        self.restart()

    def add(self, folder: str) -> None:
        self._free[folder] = _free_bytes(folder)

    def restart(self) -> None:
        """What is there by now, such as a copy of the project, is not the command's doing."""
        self._free = {folder: _free_bytes(folder) for folder in self._free}
        self._since_ns = time.time_ns()
        self._due = time.monotonic() + _MEASURE_SECONDS

    def exceeded(self) -> StopReason | None:
        # Free space alone would not do: another program may be freeing as much.
        started = time.monotonic()
        if started < self._due and self._space_lost() < self._limit // 2:
            return None
        written = sum(size_of(folder, self._since_ns) for folder in self._free)
        cost = time.monotonic() - started  # measuring must take at most a hundredth of the time
        self._due = time.monotonic() + max(_MEASURE_SECONDS, 100 * cost)
        return StopReason.DISK if written > self._limit else None

    def trim_cache(self) -> None:
        wrote_much = self._space_lost() > self._limit // 16
        caches = [os.path.join(self._policy.cache, name) for name in ("shared", "folders")]
        if wrote_much and sum(map(size_of, caches)) > CACHE_CAPS * self._limit:
            for folder in caches:
                remove_tree(folder)

    def _space_lost(self) -> int:
        return max(free - _free_bytes(folder) for folder, free in self._free.items())


def size_of(folder: str, since_ns: int = 0) -> int:
    """Bytes in the files changed after `since_ns`, each counting at least one block."""
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                found = os.lstat(os.path.join(parent, name))
                if found.st_ctime_ns >= since_ns:
                    total += _bytes_used(found)
    return total


def _bytes_used(status: os.stat_result) -> int:
    """A sparse file uses less than its size. Windows does not say how much."""
    allocated = getattr(status, "st_blocks", status.st_size) * 512
    return max(min(status.st_size, allocated), _BLOCK_BYTES)


def _free_bytes(folder: str) -> int:
    import shutil

    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return 0


def _lock_free_number(runs: Path) -> tuple[Path, int]:
    """The first numbered folder that is neither there nor locked, and its lock."""
    number = 0
    while True:
        folder = runs / str(number)
        lock = try_lock(folder.with_suffix(".lock"))
        if lock is not None:
            if not folder.exists():
                return folder, lock
            os.close(lock)
        number += 1


def _discard_leftovers(runs: Path) -> None:
    for folder in runs.iterdir():
        if not folder.name.isdigit():
            continue
        lock = try_lock(folder.with_suffix(".lock"))
        if lock is not None:
            _discard(folder, lock)


def _discard(folder: Path, lock: int) -> None:
    temp = os.fsdecode(read_small(folder / "temp-path") or b"")
    if os.path.basename(temp).startswith(_TEMP_PREFIX):
        remove_tree(temp)
    remove_tree(folder)
    os.close(lock)
