"""The names in each folder of a project, read again only where a folder has changed.

Adding, removing or renaming an entry moves its folder's change time, which no program can set. So a second
walk of a large tree costs one `stat` for each folder.
"""

import os
import stat
from array import array
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

# File times come from a clock that ticks every few milliseconds, so two edits can get the same time.
CLOCK_TICK_NS = 20_000_000
_COARSE_NS = 10_000_000  # FAT, exFAT, HFS+ and sshfs round to this or more, and some keep no change time
_INODE_MASK = (1 << 64) - 1  # only ReFS has larger numbers

Stamp = tuple[int, ...]  # inode, size, mtime, ctime and mode


def stamp_of(status: os.stat_result, now_ns: int) -> Stamp:
    """Equal stamps mean that nothing has changed. `now_ns` is from before the `stat`.

    Where the change time cannot promise that, the stamp equals no later one.
    """
    changed_ns = status.st_ctime_ns
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, changed_ns, status.st_mode)
    is_too_recent = changed_ns > now_ns - CLOCK_TICK_NS
    if is_too_recent or changed_ns % _COARSE_NS == 0 or os.name == "nt":  # there, it is the time of creation
        return (*stamp, now_ns)
    return stamp


class Listing(NamedTuple):
    stamp: Stamp = ()
    mode: int = 0o700
    joined_files: str = ""  # the regular files' names with "/" between them, which takes little memory
    folders: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    specials: tuple[str, ...] = ()  # sockets, pipes and devices
    suspects: tuple[str, ...] = ()  # those entries, other than folders, that may have to be hidden
    packed_inodes: bytes = b""  # in the order of `names`

    @property
    def files(self) -> list[str]:
        return split_names(self.joined_files)

    @property
    def file_count(self) -> int:
        return self.joined_files.count("/") + 1 if self.joined_files else 0

    @property
    def names(self) -> list[str]:
        return [*self.files, *self.folders, *self.links, *self.specials]

    def inodes(self) -> dict[str, int]:
        return dict(zip(self.names, array("Q", self.packed_inodes), strict=True))


def split_names(joined: str) -> list[str]:
    return joined.split("/") if joined else []


def join(folder: str, name: str) -> str:
    """A path from the root, which is "" itself."""
    return f"{folder}/{name}" if folder else name


def read_listing(
    path: str, earlier: Listing | None, now_ns: int, is_suspect: Callable[[str], bool]
) -> Listing:
    """`earlier` itself if the folder is unchanged. A link, or a folder that cannot be read, is empty."""
    try:
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode):
            return Listing()
        stamp = stamp_of(status, now_ns)
        if earlier and earlier.stamp == stamp:
            return earlier
        with os.scandir(path) as entries:
            return _listing_of(list(entries), stamp, status.st_mode & 0o777, is_suspect)
    except OSError:
        return Listing()


def _listing_of(
    entries: list[os.DirEntry[str]], stamp: Stamp, mode: int, is_suspect: Callable[[str], bool]
) -> Listing:
    files, folders, links, specials = [], [], [], []
    for entry in entries:
        if entry.is_file(follow_symlinks=False):
            files.append(entry)
        elif entry.is_dir(follow_symlinks=False):
            folders.append(entry)
        elif entry.is_symlink():
            links.append(entry)
        else:
            specials.append(entry)
    suspects = [entry.name for entry in (*files, *links, *specials) if is_suspect(entry.name)]
    inodes = [entry.inode() & _INODE_MASK for entry in (*files, *folders, *links, *specials)]
    return Listing(
        stamp,
        mode,
        "/".join([entry.name for entry in files]),
        tuple(entry.name for entry in folders),
        tuple(entry.name for entry in links),
        tuple(entry.name for entry in specials),
        tuple(suspects),
        array("Q", inodes).tobytes(),
    )


class Inodes(Mapping[str, int]):
    """Each listed path's inode. A folder's are unpacked when the first is asked for."""

    def __init__(self, listings: dict[str, Listing]) -> None:
        self._listings = listings
        self._unpacked: dict[str, dict[str, int]] = {}

    def __getitem__(self, path: str) -> int:
        folder, _, name = path.rpartition("/")
        if folder not in self._unpacked:
            self._unpacked[folder] = self._listings[folder].inodes()
        return self._unpacked[folder][name]

    def __iter__(self) -> Iterator[str]:
        for folder, listing in self._listings.items():
            yield from (join(folder, name) for name in listing.names)

    def __len__(self) -> int:
        return sum(len(listing.names) for listing in self._listings.values())
