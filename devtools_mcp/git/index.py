"""Reads and changes the entries of an index in a private git folder, and makes it the repository's."""

import os
from collections.abc import Iterable

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.confined import Git, with_nuls
from devtools_mcp.git.differences import Side
from devtools_mcp.git.private_dir import MAX_INDEX_BYTES
from devtools_mcp.git.writing import Update


def named(git: Git, name: str) -> dict[str, str]:
    """The variable that makes a command use another index in the private folder."""
    return {"GIT_INDEX_FILE": os.path.join(git.paths.exchange, name)}


def set_entries(git: Git, name: str, entries: Iterable[Side]) -> None:
    """An entry with no mode is removed. Those go first, since a file may take a folder's place."""
    ordered = sorted(entries, key=lambda entry: entry.mode)
    records = [f"{entry.mode} {entry.id}\t{entry.path}" for entry in ordered]
    git.run(["update-index", "-z", "--index-info"], input=with_nuls(records), env=named(git, name))


def refresh(git: Git, name: str) -> None:
    """Notes the size and times of each file that is as the index has it."""
    git.run(["update-index", "-q", "--unmerged", "--refresh"], ok=(0, 1), env=named(git, name))


def content_of(git: Git, name: str) -> tuple[bytes, int]:
    """With its time, which must be kept: git trusts no entry that is as new as the index itself."""
    data = git.paths.get(name, MAX_INDEX_BYTES + 1)
    if not data or len(data) > MAX_INDEX_BYTES:
        message = "Nothing was changed: git's new index is missing or too large."
        raise DevtoolsError("git_failed", message, "A person can use a terminal.")
    return data, os.stat(os.path.join(git.paths.exchange_outside, name)).st_mtime_ns


def install(git: Git, name: str, update: Update) -> None:
    """The repository's index must have been locked since this one was copied from it."""
    update.replace(git.checkout.repository.git_dir / "index", *content_of(git, name))
