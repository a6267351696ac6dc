"""Which files have changed, without those that may not be seen."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from devtools_mcp.changes.model import is_within, parents_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.confined import Git
from devtools_mcp.workspace import hidden, paths

_WORDS = {"A": "added", "D": "deleted", "R": "renamed", "U": "conflicted"}  # any other letter: modified
_EMPTY_TREES = {
    40: "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    64: "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}
_ORDINARY, _RENAMED, _CONFLICTED, _UNTRACKED = "1 ", "2 ", "u ", "? "  # how a record starts
_FIELDS_BEFORE_PATH = {_ORDINARY: 8, _RENAMED: 9, _CONFLICTED: 10}
_HEADER = re.compile(rb"# branch\.oid (\(initial\)|[0-9a-f]+)\0# branch\.head ([^\0]*)\0")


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
    branch: str | None  # None with a detached HEAD
    start: str  # the commit that the files are compared with, or the empty tree
    changes: list[Change]
    hidden_objects: set[str] = field(default_factory=set)
    left_out: bool = False


def read_status(git: Git, base: str, hide: Sequence[str], roots: Sequence[str]) -> Status:
    """Always of the whole root: among fewer files, git would miss a rename from a hidden one."""
    options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all"]
    output = git.on_files(["status", *options, "--find-renames", "--ignore-submodules=dirty", "--", "."])
    header = _HEADER.search(output.printed)
    if header is None:
        raise DevtoolsError(
            "git_failed", "git status gave an answer of an unknown form.", "Use git 2.31 or later."
        )
    changes = list(_uncommitted(output.printed[header.end() :], git.prefix))
    start = header[1].decode()
    branch = os.fsdecode(header[2])
    if base:
        start = _fork_point(git, base)
        # Like the status, this sees renames in the index, where the hidden files are not absent.
        changes = _joined(list(_in_index(git, start)), changes)
    elif start == "(initial)":
        start = _empty_tree(changes)

    status = Status(None if branch == "(detached)" else branch, start, [])
    forbidden = _hidden_names(changes, hide, roots, set(output.hidden))
    for change in sorted(changes, key=lambda change: change.path):
        if forbidden.isdisjoint(change.names):
            status.changes.append(change)
        else:
            status.left_out = True
            status.hidden_objects.update(change.objects)
    return status


def _empty_tree(changes: list[Change]) -> str:
    """Its id, in the hash format that the changes' ids are in."""
    lengths = [len(each) for change in changes for each in change.objects]
    return _EMPTY_TREES[max(lengths, default=40)]


def _hidden_names(
    changes: list[Change], hide: Sequence[str], roots: Sequence[str], absent: set[str]
) -> set[str]:
    """The hidden paths among the changes, and what they were renamed from or to."""
    names = {name for change in changes for name in change.names}
    forbidden = {name for name in names if _is_hidden(name.rstrip("/"), hide, roots, absent)}
    renames = [change.names for change in changes if change.old_path]
    for pair in renames + renames[::-1]:  # a file may be renamed in a commit, in the index and after that
        if not forbidden.isdisjoint(pair):
            forbidden.update(pair)
    return forbidden


def _is_hidden(path: str, hide: Sequence[str], roots: Sequence[str], absent: set[str]) -> bool:
    if hidden.reason(path, False, hide) or not paths.in_roots(path, False, roots):
        return True
    if hide and hidden.reason(path, True, hide):  # a submodule is a folder
        return True
    return not absent.isdisjoint([path, *parents_of(path)])


def _uncommitted(data: bytes, prefix: str) -> Iterator[Change]:
    """Reads the records of `git status --porcelain=v2 -z`."""
    records = iter(os.fsdecode(data).split("\0"))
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


def _fork_point(git: Git, base: str) -> str:
    """Only ever a commit: as a tree, `HEAD:folder` would show hidden files under other names."""
    if base.startswith("-") or not base.isprintable():
        raise DevtoolsError(
            "invalid_arguments", "`base` cannot pass an option to git.", "Name a branch or a commit."
        )
    output = git.on_history(["merge-base", "--end-of-options", base, "HEAD"], ok=(0, 1, 128))
    if output.exit_code == 0 and (found := re.search(rb"(?m)^[0-9a-f]{40,64}$", output.printed)):
        return found[0].decode()
    why = "is no branch, tag or commit here"
    if output.exit_code == 1:
        why = "shares no history with HEAD in this clone"
    raise DevtoolsError(
        "not_found", f"`{base}` {why}.", "Give one such as `main`, `origin/main` or `HEAD~3`."
    )


def _in_index(git: Git, start: str) -> Iterator[Change]:
    """How the index differs from the commit `start`."""
    options = ["--cached", "--raw", "-z", "--find-renames"]
    output = git.on_history(["diff-index", "--output", *options, start, "--", git.root_pathspec])
    records = iter(os.fsdecode(output.result).split("\0")[:-1])
    for record in records:
        _, _, old, new, letters = record.split(" ")
        old_path = next(records).removeprefix(git.prefix) if letters[0] == "R" else ""
        word = _WORDS.get(letters[0], "modified")
        yield Change(next(records).removeprefix(git.prefix), word, old_path, objects=(old, new))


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
