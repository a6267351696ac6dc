"""Reads what git's raw diff format says of each file, and the content of blobs."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.confined import MAX_OUTPUT_MB, Git, as_lines

RAW = ("-r", "--raw", "-z", "--no-abbrev", "--no-ext-diff", "--ignore-submodules=none")
ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"  # modes

_BATCH_BYTES = (MAX_OUTPUT_MB << 20) // 4
_HEADER_BYTES = 100  # of each blob in a batch


class Side(NamedTuple):
    path: str  # from the top of the checkout
    mode: str
    id: str

    @property
    def is_blob(self) -> bool:
        return self.mode not in (ABSENT, SUBMODULE)


class Difference(NamedTuple):
    letter: str  # such as A, M, D or R
    old: Side
    new: Side
    commit: str = ""  # where git was given several

    @property
    def path(self) -> str:
        return self.new.path


def parse(records: list[str]) -> list[Difference]:
    differences = []
    commit = ""
    remaining = iter(records)
    for record in remaining:
        record = record.lstrip("\n")
        if not record.startswith(":"):
            commit = record
            continue
        old_mode, new_mode, old_id, new_id, letters = record[1:].split(" ")
        old_path = next(remaining)
        path = next(remaining) if letters[0] in "RC" else old_path
        old, new = Side(old_path, old_mode, old_id), Side(path, new_mode, new_id)
        differences.append(Difference(letters[0], old, new, commit))
    return differences


def between(git: Git, old_tree: str, new_tree: str, *options: str) -> list[Difference]:
    return parse(git.run(["diff-tree", *RAW, *options, old_tree, new_tree, "--"]).records)


def blob_sizes(git: Git, ids: Iterable[str]) -> dict[str, int]:
    """Without those that this clone lacks."""
    wanted = list(dict.fromkeys(ids))
    if not wanted:
        return {}
    output = git.run(["cat-file", "--batch-check=%(objectname) %(objectsize)"], input=as_lines(wanted))
    pairs = [line.split(" ") for line in output.line.split("\n")]
    return {blob: int(size) for blob, size in pairs if size.isdigit()}


def read_blobs(git: Git, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
    """Each id with its content, a few megabytes at a time."""
    batch: list[str] = []
    used = 0
    for blob, size in sizes.items():
        if batch and used + size > _BATCH_BYTES:
            yield from read_batch(git, batch)
            batch, used = [], 0
        batch.append(blob)
        used += size + _HEADER_BYTES
    yield from read_batch(git, batch)


def blob_id(data: bytes, hash_name: str) -> str:
    """The id that git would give this content."""
    return hashlib.new(hash_name, b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def read_batch(git: Git, ids: list[str]) -> Iterator[tuple[str, bytes]]:
    """Each id with its content, from one command."""
    printed = git.run(["cat-file", "--batch"], input=as_lines(ids)).printed if ids else b""
    position = 0
    for blob in ids:
        start = printed.index(b"\n", position) + 1
        heading = printed[position:start].split()  # the id, `blob` and the size
        if len(heading) != 3:
            raise DevtoolsError("git_failed", "This clone lacks some files of that revision.")
        end = start + int(heading[2])
        yield blob, printed[start:end]
        position = end + 1
