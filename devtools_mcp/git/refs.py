"""Reads HEAD and branches from the repository's files. That is how they are checked under a lock."""

import os
import re
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.repository import Repository
from devtools_mcp.storage import read_small

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
MAX_PACKED_BYTES = 256 << 20

_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")


class Head(NamedTuple):
    branch: str | None  # None if it is detached
    commit: str  # empty before the branch's first commit


def has_reftable(repository: Repository) -> bool:
    """If so, only git can read and write the refs."""
    return (repository.common_dir / "reftable" / "tables.list").is_file()


def current_branch(repository: Repository) -> str | None:
    text = _head_text(repository)
    return text.removeprefix(f"ref: {HEADS}") if text.startswith(f"ref: {HEADS}") else None


def read_head(repository: Repository) -> Head:
    branch = current_branch(repository)
    if branch is not None:
        return Head(branch, read_branch(repository, branch))
    return Head(None, _checked(_head_text(repository), "HEAD"))


def read_branch(repository: Repository, name: str) -> str:
    """Its commit. Empty if there is no such branch."""
    loose = repository.common_dir / HEADS / name
    if os.path.isfile(loose):
        return _checked(os.fsdecode(read_small(loose, 4096) or b"").strip(), HEADS + name)
    entry = find_packed(read_packed(repository), name)
    return entry[1].decode() if entry else ""


def read_packed(repository: Repository) -> bytes:
    path = repository.common_dir / "packed-refs"
    table = read_small(path, MAX_PACKED_BYTES) if path.exists() else b""
    if table is None:
        raise DevtoolsError(
            "git_failed", f"{path} cannot be read, or is too large.", "A person can use a terminal."
        )
    return table


def find_packed(table: bytes, name: str) -> re.Match[bytes] | None:
    """The branch's entry in packed-refs. Group 1 is its commit."""
    ref = re.escape(os.fsencode(HEADS + name))
    return re.search(rb"(?m)^([0-9a-f]+) %s\n(?:\^.*\n)?" % ref, table)


def _head_text(repository: Repository) -> str:
    return os.fsdecode(read_small(repository.git_dir / "HEAD", 4096) or b"").rstrip("\r\n ")


def _checked(text: str, ref: str) -> str:
    if not _ID.fullmatch(text):
        raise DevtoolsError(
            "git_failed",
            f"`{ref[:200]}` names no commit directly: it is an alias, or is damaged.",
            "A person can look at it with `git status` in a terminal.",
        )
    return text
