"""Deletes a branch's ref and its log, if the branch is still where it was seen.

To delete a ref that is kept in files, git must be able to write the whole of `.git`, config and
hooks included. So that is done here, under git's own locks. A reftable has a folder to itself,
which confined git is given.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.branches import HEADS, Branch, is_in_use
from devtools_mcp.git.confined import Git
from devtools_mcp.storage import read_small, write_atomically

_LOCK_SECONDS = 1  # as git waits
_MAX_PACKED_BYTES = 256 << 20


def delete(git: Git, branch: Branch) -> None:
    common, ref = git.repository.common_dir, HEADS + branch.name
    if (common / "reftable" / "tables.list").is_file():
        git.switch_off_drivers()
        words = ["update-ref", "--no-deref", "-d", ref, branch.commit]
        git.on_history(words, write=[_without_links(common, "reftable")])
        return
    loose = _without_links(common, ref)
    log = _without_links(common, f"logs/{ref}")
    packed = _without_links(common, "packed-refs")
    try:
        loose.parent.mkdir(parents=True, exist_ok=True)
        with _locked(loose), _locked(packed):
            table = read_small(packed, _MAX_PACKED_BYTES) if packed.exists() else b""
            if table is None:
                raise OSError(0, "it cannot be read, or is too large", str(packed))
            entry = re.search(rb"(?m)^([0-9a-f]+) %s\n(?:\^.*\n)?" % re.escape(os.fsencode(ref)), table)
            commit_now = entry[1] if entry else b""
            if loose.exists():
                commit_now = (read_small(loose) or b"").strip()
            if commit_now != branch.commit.encode() or is_in_use(git.repository, branch.name):
                raise DevtoolsError(
                    "branch_changed",
                    f"Nothing was deleted: `{branch.name}` moved, or was checked out, just now.",
                    "Call delete_branch without `confirm` to see it as it is.",
                    retryable=True,
                )
            if entry:  # first, or an older packed value would show through
                without_entry = table[: entry.start()] + table[entry.end() :]
                write_atomically(packed, without_entry, packed.stat().st_mode & 0o777, sync=True)
            loose.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                log.unlink()
    except OSError as error:
        raise DevtoolsError(
            "git_failed",
            f"The branch was not deleted. {error.filename}: {error.strerror}.",
            "Check the repository's permissions and the free disk space.",
        ) from None
    finally:
        for path in (loose, log):
            _remove_empty_folders(path, branch.name.count("/"))


def _without_links(common: Path, relative: str) -> Path:
    path = common / relative
    if ".." in path.parts or Path(os.path.realpath(path)) != path:
        raise DevtoolsError(
            "git_failed",
            f"Nothing was deleted: `{relative}` in the repository leads through a link.",
            "A person can delete the branch in a terminal.",
        )
    return path


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = path.with_name(f"{path.name}.lock")
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise DevtoolsError(
                    "busy",
                    f"Nothing was deleted: another git process holds {lock}.",
                    "Try again. If no git is running, a person can remove that file.",
                    retryable=True,
                ) from None
            time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _remove_empty_folders(path: Path, depth: int) -> None:
    with contextlib.suppress(OSError):
        for folder in path.parents[:depth]:
            folder.rmdir()
