"""Whether the project has changed: since a moment, or against a fingerprint."""

import contextlib
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from devtools_mcp.settings.repository import find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.workspace.hidden import matcher
from devtools_mcp.workspace.skip_lists import WRITTEN_IN_BACKGROUND
from devtools_mcp.workspace.walk import DirEntry, Visit, walk_project, walk_tree

_MAX_PACKED_REFS_BYTES = 64 << 20


def changed_since(root: str, time_ns: int) -> str | None:
    """One of the project's own paths that was written, added or removed after `time_ns`, if any."""
    changed = _first_change(walk_project(root), time_ns)
    if changed is None and os.stat(root).st_ctime_ns > time_ns:
        return "."
    return changed


def latest_move_ns(folder: str) -> int:
    """The last moment at which a folder can have come to its path. Its files' own times do not show that.

    A move changes both the folder and its parent, where an edit inside it changes only the folder.
    """
    try:
        return min(os.lstat(folder).st_ctime_ns, os.stat(os.path.dirname(folder)).st_ctime_ns)
    except OSError:
        return sys.maxsize


def edited_since(
    root: Path, hide: Sequence[str], time_ns: int, patterns: Sequence[str] = ("*",)
) -> str | None:
    """The same question, for the files that an action can see (installed ones too) and `patterns` match."""
    matches = matcher(patterns)
    files = (visit for visit in _visible_files(root, hide) if matches(visit[0]))
    return _first_change(files, time_ns)


def fingerprint(root: Path, hide: Sequence[str]) -> str:
    """Changes with any file that an action can see, and with the commit that is checked out."""
    import hashlib  # a test run's worker imports this module, and has no use for it

    digest = hashlib.sha256(_head(root))
    for path, entry, _ in _visible_files(root, hide):
        with contextlib.suppress(OSError):
            found = entry.stat(follow_symlinks=False)
            marks = path, found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
            digest.update(ascii(marks).encode())
    return digest.hexdigest()


def _first_change(visits: Iterable[Visit], time_ns: int) -> str | None:
    """A file that changed after `time_ns`, or else a folder: a deletion shows only in its folder."""
    changed_folder = None
    for path, entry, is_folder in visits:
        if entry.name in WRITTEN_IN_BACKGROUND:
            continue
        try:
            found = entry.stat(follow_symlinks=False)
        except OSError:  # deleted just now
            return path
        # ctime, since mtime can be set to anything. But on Windows, ctime is the time of creation.
        changed_ns = max(found.st_ctime_ns, found.st_mtime_ns) if os.name == "nt" else found.st_ctime_ns
        if changed_ns > time_ns:
            if not is_folder:
                return path
            changed_folder = path
    return changed_folder


def _visible_files(root: Path, hide: Sequence[str]) -> Iterator[Visit]:
    """Every file that is not hidden, always in the same order."""
    hides = matcher(hide)

    def enter(path: str, entry: DirEntry) -> bool:
        return entry.name not in WRITTEN_IN_BACKGROUND and not hides(path + "/")

    def by_name(path: str, entries: list[DirEntry]) -> list[DirEntry]:
        return sorted(entries, key=lambda entry: entry.name)

    for path, entry, is_folder in walk_tree(root, enter, select=by_name):
        if not is_folder and entry.name not in WRITTEN_IN_BACKGROUND and not hides(path):
            yield path, entry, is_folder


def _head(root: Path) -> bytes:
    """HEAD and the commit of its branch, in whichever form git stores that."""
    repository = find_repository(root)
    if repository is None:
        return b""
    common = repository.common_dir
    head = (read_small(repository.git_dir / "HEAD") or b"").strip()
    ref = head.removeprefix(b"ref: ")
    commit = b""
    if ref.startswith(b"refs/") and b".." not in ref:
        commit = read_small(common / os.fsdecode(ref)) or _packed_commit(common, ref)
    reftables = read_small(common / "reftable" / "tables.list") or b""
    return head + commit.strip() + reftables


def _packed_commit(common_dir: Path, ref: bytes) -> bytes:
    from dulwich.errors import PackedRefsException
    from dulwich.refs import read_packed_refs_with_peeled

    data = read_small(common_dir / "packed-refs", _MAX_PACKED_REFS_BYTES) or b""
    try:
        for commit, name, _ in read_packed_refs_with_peeled(io.BytesIO(data)):
            if name == ref:
                return commit
    except PackedRefsException:
        return data  # any change to a damaged file then counts
    return b""
