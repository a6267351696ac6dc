"""Copies environments to the stage, and moves them back into the project."""

import contextlib
import ctypes
import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from devtools_mcp.storage import read_small, remove_tree, write_atomically

ARRIVING = ".devtools-installing"  # beside an environment, while its successor is copied from another disk

_MAX_TEXT_BYTES = 16 << 20
_HERE = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def clone(source: Path | str, target: Path | str, link: bool = True) -> None:
    """A copy that shares its files with the original where it can. Call `unshare` before any script runs."""
    os.makedirs(target, exist_ok=True)
    for entry in os.scandir(source):
        copy = f"{target}/{entry.name}"
        # Managers rewrite their own records and shims in place. A package's files they only replace.
        is_record = os.path.basename(source) in ("node_modules", ".pnpm")
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), copy)
        elif entry.is_dir():
            clone(entry.path, copy, link and entry.name != ".bin")
        elif entry.is_file() and not (link and not is_record and _linked(entry.path, copy)):
            shutil.copy2(entry.path, copy)


def unshare(folder: Path) -> None:
    """Gives each file content of its own, so that writing to it changes no store and no other environment."""
    for parent, _, names in os.walk(folder):
        for name in names:
            path = f"{parent}/{name}"
            found = os.lstat(path)
            if stat.S_ISREG(found.st_mode) and found.st_nlink > 1:
                own = f"{parent}/{ARRIVING}"
                shutil.copy2(path, own)
                os.replace(own, path)


def merge(source: Path, target: Path) -> list[Path]:
    """Moves all that is in `source` into `target`, never through a link. Returns the new paths."""
    moved = []
    for entry in list(os.scandir(source)):
        place = target / entry.name
        if entry.is_dir(follow_symlinks=False):
            if place.is_symlink():  # such as lib64, which leads to lib
                place = Path(os.path.realpath(place))
                if not place.is_relative_to(target):
                    raise OSError(errno.EEXIST, "a link leads out of the environment", entry.name)
            place.mkdir(exist_ok=True)
            moved += merge(Path(entry.path), place)
        elif entry.is_file(follow_symlinks=False):
            os.replace(entry.path, place)
            moved.append(place)
    return moved


def replace_text(paths: Iterable[Path], old: str, new: str) -> None:
    """In those of the files that are text. A script may have left links among them: none is followed."""
    for path in paths:
        data = read_small(path, _MAX_TEXT_BYTES) if os.path.realpath(path) == str(path) else None
        if data and os.fsencode(old) in data and b"\0" not in data:
            rewrite(path, data.replace(os.fsencode(old), os.fsencode(new)))


def rewrite(path: Path, data: bytes) -> None:
    """Never in place, as the file may be shared."""
    write_atomically(path, data, path.stat().st_mode & 0o777)


def bring_near(staged: Path, place: Path) -> Path:
    """The staged folder, or a copy of it, from where one rename reaches `place`."""
    near = place.parent / ARRIVING
    remove_tree(near)
    try:  # two mounts of one disk have the same device number, so only trying tells
        os.rename(staged, near)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        clone(staged, near, link=False)
    return near


def exchange(one: Path, other: Path) -> None:
    """Each takes the other's name. One of them may be missing."""
    if not os.path.lexists(other):
        os.rename(one, other)
    elif not os.path.lexists(one):
        os.rename(other, one)
    elif not _exchanged_at_once(one, other):
        aside = one.with_name(f"{one.name}-old")
        remove_tree(aside)
        os.rename(other, aside)
        os.rename(one, other)
        os.rename(aside, one)


def _exchanged_at_once(one: Path, other: Path) -> bool:
    """False on file systems that cannot, such as NFS."""
    libc = ctypes.CDLL(None)
    with contextlib.suppress(AttributeError):
        if sys.platform == "darwin":
            return bool(libc.renamex_np(bytes(one), bytes(other), _EXCHANGE) == 0)
        return bool(libc.renameat2(_HERE, bytes(one), _HERE, bytes(other), _EXCHANGE) == 0)
    return False


def _linked(source: str, copy: str) -> bool:
    try:
        os.link(source, copy)
    except OSError:  # another disk, most often
        return False
    return True
