"""Which files have changed, without those that may not be seen."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from devtools_mcp.changes.model import is_within
from devtools_mcp.git.confined import Git
from devtools_mcp.git.differences import RAW, Difference, parse
from devtools_mcp.git.refs import Head
from devtools_mcp.git.visibility import Visibility

_WORDS = {"A": "added", "D": "deleted", "R": "renamed", "U": "conflicted"}  # any other letter: modified
_ORDINARY, _RENAMED, _CONFLICTED, _UNTRACKED = "1 ", "2 ", "u ", "? "  # how a record starts
_FIELDS_BEFORE_PATH = {_ORDINARY: 8, _RENAMED: 9, _CONFLICTED: 10}


@dataclass
class Change:
    path: str  # relative to the root; an untracked repository's ends in "/"
    status: str
    old_path: str = ""
    staged: bool = False
    unstaged: bool = False
    objects: tuple[str, ...] = ()  # git's ids for its earlier contents

    @property
    def names(self) -> list[str]:
        return [self.old_path, self.path] if self.old_path else [self.path]

    def is_under(self, places: Collection[str]) -> bool:
        return any(is_within(name, place) for name in self.names for place in places)


@dataclass
class Status:
    start: str  # the commit that the files are compared with, or the empty tree
    changes: list[Change]
    end: str = ""  # the commit that has the changes; empty for the files on disk
    hidden: list[Change] = field(default_factory=list)

    @property
    def hidden_objects(self) -> set[str]:
        return {each for change in self.hidden for each in change.objects}


def read_status(git: Git, visibility: Visibility, head: Head, base: str = "") -> Status:
    """Always of the whole root: among fewer files, git would miss a rename from a hidden one.

    With the commit `base`, it includes what was committed since then.
    """
    prefix = git.checkout.prefix
    options = ["--porcelain=v2", "-z", "--untracked-files=all", "--find-renames", "--ignore-submodules=dirty"]
    output = git.run(["status", *options, "--", prefix or "."])
    changes = list(_uncommitted(output.records, prefix))
    if base:
        changes = _joined(_in_index(git, base), changes)

    status = Status(base or head.commit or git.checkout.empty_tree, [])
    forbidden = _hidden_names(changes, visibility)
    for change in sorted(changes, key=lambda change: change.path):
        if forbidden.isdisjoint(change.names):
            status.changes.append(change)
        else:
            status.hidden.append(change)
    return status


def change_of(difference: Difference, prefix: str) -> Change:
    old_path = difference.old.path.removeprefix(prefix) if difference.letter == "R" else ""
    word = _WORDS.get(difference.letter, "modified")
    objects = (difference.old.id, difference.new.id)
    return Change(difference.path.removeprefix(prefix), word, old_path, objects=objects)


def _hidden_names(changes: list[Change], visibility: Visibility) -> set[str]:
    """The hidden paths among the changes, and what they were renamed from or to."""
    names = {name for change in changes for name in change.names}
    forbidden = {name for name in names if visibility.hides(name.rstrip("/"))}
    renames = [change.names for change in changes if change.old_path]
    for pair in renames + renames[::-1]:  # a file may be renamed in a commit, in the index and after that
        if not forbidden.isdisjoint(pair):
            forbidden.update(pair)
    return forbidden


def _uncommitted(output: list[str], prefix: str) -> Iterator[Change]:
    """Reads the records of `git status --porcelain=v2 -z`."""
    records = iter(output)
    for record in records:
        kind = record[:2]
        if kind == _UNTRACKED:
            yield Change(record[2:].removeprefix(prefix) or "./", "untracked", unstaged=True)
        elif kind in _FIELDS_BEFORE_PATH:
            *fields, path = record.split(" ", _FIELDS_BEFORE_PATH[kind])
            in_index, on_disk = fields[1][0], fields[1][1]  # a letter each; "." is no change
            yield Change(
                path=path.removeprefix(prefix),
                status="conflicted" if kind == _CONFLICTED else _word_for(in_index, on_disk),
                old_path=next(records).removeprefix(prefix) if kind == _RENAMED else "",
                staged=in_index != ".",
                unstaged=on_disk != ".",
                objects=tuple(fields[7:10] if kind == _CONFLICTED else fields[6:8]),
            )


def _word_for(in_index: str, on_disk: str) -> str:
    letter = on_disk if in_index == "." or on_disk == "D" else in_index
    return _WORDS.get(letter, "modified")


def _in_index(git: Git, start: str) -> list[Change]:
    """How the index differs from the commit `start`."""
    prefix = git.checkout.prefix
    output = git.run(["diff-index", *RAW, "--cached", "--find-renames", start, "--", prefix or "."])
    return [change_of(difference, prefix) for difference in parse(output.records)]


def _joined(since_base: list[Change], uncommitted: list[Change]) -> list[Change]:
    """The changes since the base, marked as staged or not, and then the other uncommitted ones."""
    by_path = {change.path: change for change in since_base}
    joined = list(since_base)
    for change in uncommitted:
        same = by_path.get(change.path)
        if same is None or change.status == "untracked":
            joined.append(change)
        elif change.old_path not in ("", same.old_path):  # renamed again since it was committed
            same.staged = change.staged
            joined.append(change)
        else:
            same.staged = change.staged
            same.unstaged = change.unstaged
            if change.status in ("deleted", "conflicted"):
                same.status = change.status
    return joined
