"""The state of a project, as far as an action can see it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from devtools_mcp.settings.repository import find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.workspace.hidden import matcher

# Editors write these in the background. Python in the sandbox keeps its bytecode elsewhere.
_CACHES = frozenset({".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"})


def fingerprint(root: Path, hide: Sequence[str]) -> str:
    """Changes with any file, installed packages too, and with the commit that is checked out."""
    digest = hashlib.sha256(_head(root))
    for path, found in _files(root, hide):
        marks = path, found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        digest.update(ascii(marks).encode())
    return digest.hexdigest()


def edited_since(
    root: Path, hide: Sequence[str], time_ns: int, patterns: Sequence[str] = ("*",)
) -> str | None:
    """A file that matches `patterns` and was written after `time_ns`."""
    matches = matcher(patterns)
    for path, found in _files(root, hide):
        # On Windows ctime is the time of creation.
        changed = max(found.st_ctime_ns, found.st_mtime_ns) if os.name == "nt" else found.st_ctime_ns
        if changed > time_ns and matches(path):
            return path
    return None


def _files(root: Path, hide: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    hides = matcher(hide)
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(os.path.join(root, prefix)) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
            if entry.name in _CACHES or hides(path + "/" * is_folder):
                continue
            if is_folder:
                pending.append(path + "/")
                continue
            with contextlib.suppress(OSError):
                yield path, entry.stat(follow_symlinks=False)


def _head(root: Path) -> bytes:
    """HEAD and its branch, in whichever form git stores that."""
    if (repository := find_repository(root)) is None:
        return b""
    head = (read_small(repository.git_dir / "HEAD") or b"").strip()
    ref = head.removeprefix(b"ref: ")
    common = repository.common_dir
    loose = read_small(common / os.fsdecode(ref)) if ref.startswith(b"refs/") and b".." not in ref else b""
    packed = (read_small(common / "packed-refs", 64 << 20) or b"").partition(b" " + ref + b"\n")
    commit = loose or (packed[0].rpartition(b"\n")[2] if packed[1] else b"")
    return head + commit.strip() + (read_small(common / "reftable" / "tables.list") or b"")
