"""Which paths git tracks, read from its index with dulwich. git itself runs only in the sandbox."""

import contextlib
import functools
import io
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from devtools_mcp.settings.git_config import read_section
from devtools_mcp.settings.repository import Repository, find_repository
from devtools_mcp.storage import read_small, signature

MAX_BYTES = 64 << 20
MAX_SECONDS = 5


def tracked_among(root: str, paths: Iterable[str]) -> set[str] | None:
    """Those of `paths` that git tracks, or None without a repository.

    What lies in a damaged index, or beyond the limits, counts as untracked.
    """
    repository = find_repository(Path(root))
    if repository is None:
        return None
    by_name = {os.fsencode(Path(root, path).relative_to(repository.top).as_posix()): path for path in paths}
    found = _names_in_index(repository, frozenset(by_name), signature(repository.git_dir / "index"))
    return {by_name[name] for name in found}


def tracked_paths(repository: Repository) -> list[str]:
    """All of them, sorted, from the top of the checkout. The limits of `tracked_among` apply."""
    return _all_names(repository, signature(repository.git_dir / "index"))


@functools.lru_cache(maxsize=4)  # the server and a standby ask the same again and again
def _names_in_index(repository: Repository, wanted: frozenset[bytes], _signature: object) -> set[bytes]:
    data = read_small(repository.git_dir / "index", MAX_BYTES) or b""
    has_whole_names = data[7:8] in (b"\2", b"\3")  # version 4 leaves out what a name shares with the last
    if has_whole_names and not any(name + b"\0" in data for name in wanted):
        return set()  # the usual case, in which a test run need not wait for the parser to load
    last = max(wanted, default=b"")
    found = set()
    for name in _names(repository, data):
        if name in wanted:
            found.add(name)
        if name >= last:  # an index is sorted
            break
    return found


@functools.lru_cache(maxsize=32)  # one for each submodule
def _all_names(repository: Repository, _signature: object) -> list[str]:
    # With core.splitIndex, most entries are in the newest of these files. It keeps those removed since.
    shared = sorted(repository.git_dir.glob("sharedindex.*"), key=lambda file: file.lstat().st_mtime)
    files = [repository.git_dir / "index", *shared[-1:]]
    indexes = [read_small(file, MAX_BYTES) for file in files]
    return sorted(os.fsdecode(name) for data in indexes for name in _names(repository, data))


def _names(repository: Repository, data: bytes | None) -> Iterator[bytes]:
    if not data:
        return
    from dulwich.index import read_index
    from dulwich.object_format import get_object_format

    extensions = read_section(repository.common_dir / "config", "extensions", follow_includes=False)
    with contextlib.suppress(Exception):  # dulwich reports damage with many kinds of error
        for entry in read_index(_TimedReader(data), get_object_format(extensions.get("objectformat"))):
            yield entry.name


class _TimedReader(io.BytesIO):
    """Ends the parse at a deadline. A single crafted entry could keep dulwich busy for hours."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._deadline = time.monotonic() + MAX_SECONDS

    def read(self, size: int | None = -1, /) -> bytes:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        return super().read(size)
