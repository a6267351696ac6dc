"""A change set: for each path, what the run saw and what it left."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal["added", "modified", "deleted", "mode"]

CHUNK_BYTES = 1 << 20
MAX_HASHED_BYTES = 512 << 20  # a larger original is known by its inode and times
# How the reason begins when a whole change set is lost.
NOT_STORED = "the changes could not be stored"
PAST_LIMIT = "a change set holds at most"


class Version(NamedTuple):
    """What is at a path."""

    type: Literal["file", "link", "folder", "unknown"]  # unknown: unreadable, or edited during the run
    mode: int = 0
    size: int = 0
    digest: str = ""  # of a file's bytes; for a link, its text


UNKNOWN = Version("unknown")


class Entry(NamedTuple):
    path: str
    before: Version | None
    after: Version | None
    pack: str = ""  # the stored file that holds the bytes of `after`, where they are needed
    offset: int = 0
    old_path: str = ""  # for a rename: the deleted path that had the same content

    @property
    def kind(self) -> Kind:
        if self.before is None:
            return "added"
        if self.after is None:
            return "deleted"
        same_content = self.before._replace(mode=0) == self.after._replace(mode=0)
        return "mode" if same_content else "modified"

    @property
    def is_folder(self) -> bool:
        """Whether it only makes, removes or changes a folder."""
        return all(version.type == "folder" for version in (self.before, self.after) if version)

    @property
    def writes_content(self) -> bool:
        return self.after is not None and self.after.type == "file" and self.kind != "mode"

    @property
    def removes_content(self) -> bool:
        return self.before is not None and self.before.type == "file" and self.kind != "mode"

    @property
    def removes_folder(self) -> bool:
        """Whether it deletes a folder, or puts something else in its place."""
        return self.before is not None and self.before.type == "folder" and self.kind != "mode"

    @classmethod
    def from_json(cls, row: list[Any]) -> "Entry":
        path, before, after, *rest = row
        return cls(path, before and Version(*before), after and Version(*after), *rest)


@dataclass
class ChangeSet:
    job_id: str
    entries: list[Entry] = field(default_factory=list)  # sorted, so a folder comes before its content
    skipped: dict[str, str] = field(default_factory=dict)  # path -> why it can never be applied
    skipped_deletions: set[str] = field(default_factory=set)  # those of `skipped` that were deleted
    searched_for: str = ""  # a digest of the secrets that its content is known not to gain


@dataclass
class Outcome:
    """Of an attempt to apply or undo."""

    changes: ChangeSet  # what was written, or would be
    written: bool = False
    unchanged: int = 0  # entries that the project had already
    risks: list[str] = field(default_factory=list)  # why a person must approve
    diff: str = ""  # of the files that are a risk
    can_undo: bool = True
    notes: list[str] = field(default_factory=list)


def digest_of_file(descriptor: int, status: os.stat_result) -> str:
    if status.st_size > MAX_HASHED_BYTES:
        return f"inode {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    digest = hashlib.sha256()
    while chunk := os.read(descriptor, CHUNK_BYTES):
        digest.update(chunk)
    return digest.hexdigest()


def parents_of(path: str) -> list[str]:
    """Nearest first, without the root."""
    parents = []
    while path := path.rpartition("/")[0]:
        parents.append(path)
    return parents


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def with_parents(chosen: Iterable[Entry], entries: list[Entry]) -> list[Entry]:
    """`chosen`, and those of `entries` that make the folders in which they lie."""
    paths = set()
    parents = set()
    for entry in chosen:
        paths.add(entry.path)
        if entry.after:
            parents.update(parents_of(entry.path))
    new_folders = {entry.path for entry in entries if entry.path in parents and entry.kind != "mode"}
    return [entry for entry in entries if entry.path in paths or entry.path in new_folders]


def links_in(entries: list[Entry]) -> dict[str, str]:
    """The path and the text of each link that they make."""
    return {each.path: each.after.digest for each in entries if each.after and each.after.type == "link"}
