"""Builds a commit's tree from the files on disk, in a private git folder. The repository is not touched."""

import os
from dataclasses import dataclass, field

from devtools_mcp.changes.model import is_within
from devtools_mcp.changes.scope import SQLITE_SIDE_FILES
from devtools_mcp.commits import filters
from devtools_mcp.commits.spec import CommitSpec
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import differences, index
from devtools_mcp.git.confined import Git, with_nuls
from devtools_mcp.git.differences import ABSENT, RAW, Difference, Side
from devtools_mcp.git.refs import Head
from devtools_mcp.git.status import Change, read_status
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.text import few
from devtools_mcp.workspace.paths import display_path

MAX_FILE_MB = 50  # each is searched for secrets in memory

_AS_LOOSE_OBJECTS = {"core.bigFileThreshold": "1g"}  # git would put a large file in a pack


@dataclass
class Staged:
    """Paths are git's, from the top of the checkout."""

    tree: str = ""
    differences: list[Difference] = field(default_factory=list)  # from HEAD, with renames
    entries: list[Side] = field(default_factory=list)  # what `git add` would have changed in the index
    hidden_objects: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def stage(git: Git, spec: CommitSpec, head: Head, visibility: Visibility) -> Staged:
    status = read_status(git, visibility, head)
    staged = Staged(hidden_objects=status.hidden_objects)
    changes = _chosen(status.changes, spec, staged.notes)
    if any(change.is_under(spec.places or [""]) for change in status.hidden):
        staged.notes.append("Changes to hidden files are left out, and stay as they are.")

    prefix = git.checkout.prefix
    names = {prefix + name for change in changes for name in change.names if _is_wanted(name, spec)}
    unstaged = [change for change in changes if change.unstaged]
    on_disk = {prefix + change.path for change in unstaged if change.status != "deleted"} & names
    restaged = {prefix + name for change in unstaged for name in change.names} & names
    filters.refuse_filtered(git, sorted(on_disk), visibility)
    _refuse_large(git, on_disk)
    _add(git, gone=restaged - on_disk, on_disk=on_disk)

    entries = _entries(git, names)
    staged.entries = [entry for entry in entries if entry.path in restaged]
    staged.tree = _tree_with(git, status.start, entries)
    staged.differences = differences.between(git, status.start, staged.tree, "--find-renames")
    if any(not {each.old.path, each.new.path} <= names for each in staged.differences):
        raise DevtoolsError(
            "invalid_arguments",
            "Nothing was committed: a file took a folder's place, or the reverse, so the commit would also "
            "delete something that is hidden or not under `paths`.",
            "Name the whole folder in `paths`, or ask a person.",
        )
    return staged


def _chosen(changes: list[Change], spec: CommitSpec, notes: list[str]) -> list[Change]:
    unchanged = [place for place in spec.places if not any(each.is_under([place]) for each in changes)]
    if unknown := [place for place in unchanged if place in spec.missing]:
        raise DevtoolsError(
            "not_found",
            f"Nothing was committed: there is no {_listed(unknown)}, and git tracks none.",
            "Use paths that show_changes lists.",
        )
    if unchanged:
        notes.append(f"Unchanged, or ignored by git: {_listed(unchanged)}.")
    chosen = [change for change in changes if change.is_under(spec.places or [""])]
    if repositories := [change.path for change in chosen if change.path.endswith("/")]:
        notes.append(f"Left out, as a repository of its own: {_listed(repositories)}.")
    if databases := [change.path for change in chosen if _is_new_database(change, spec)]:
        notes.append(f"Left out, as a database: {_listed(databases)}. List it in .gitignore, or in `paths`.")
    if environments := _new_environments(chosen, spec):
        notes.append(f"Left out, as a virtual environment: {_listed(environments)}. List it in .gitignore.")
        chosen = [each for each in chosen if not (each.status == "untracked" and each.is_under(environments))]
    return [change for change in chosen if change.path not in (*repositories, *databases)]


def _new_environments(changes: list[Change], spec: CommitSpec) -> list[str]:
    """Before Python 3.13, `venv` does not hide its folder from git."""
    untracked = [change.path for change in changes if change.status == "untracked"]
    folders = [os.path.dirname(path) for path in untracked if path.endswith("/pyvenv.cfg")]
    return [folder for folder in folders if not any(is_within(place, folder) for place in spec.places)]


def _is_new_database(change: Change, spec: CommitSpec) -> bool:
    """Its rows should enter the history only on purpose."""
    files = {path + ending for path in spec.scope.databases for ending in ("", *SQLITE_SIDE_FILES)}
    return change.status == "untracked" and change.path in files and change.path not in spec.places


def _is_wanted(name: str, spec: CommitSpec) -> bool:
    """As with git, half of a rename can be committed alone."""
    return any(is_within(name, place) for place in spec.places or [""])


def _refuse_large(git: Git, paths: set[str]) -> None:
    for path in sorted(paths):
        file = git.checkout.repository.top / path
        if os.path.isfile(file) and os.lstat(file).st_size > MAX_FILE_MB << 20:
            raise too_large(path.removeprefix(git.checkout.prefix))


def too_large(path: str) -> DevtoolsError:
    return DevtoolsError(
        "too_large",
        f"Nothing was committed: `{display_path(path)}` is over {MAX_FILE_MB} MB, too large to be checked.",
        "List it in .gitignore, or name the other files in `paths`. A person can commit it in a terminal.",
    )


def _add(git: Git, gone: set[str], on_disk: set[str]) -> None:
    """As `git add` does. It is told what is gone, since it would refuse a path that now passes a link."""
    if gone:
        git.run(["update-index", "--force-remove", "-z", "--stdin"], input=with_nuls(sorted(gone)))
    if on_disk:
        words = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
        git.run(words, input=with_nuls(sorted(on_disk)), settings=_AS_LOOSE_OBJECTS)


def _entries(git: Git, names: set[str]) -> list[Side]:
    """What the private index now has for each name."""
    entries = {name: Side(name, ABSENT, git.checkout.null_id) for name in names}
    for record in git.run(["ls-files", "--stage", "-z"]).records:
        facts, _, path = record.partition("\t")
        if path in names:
            mode, blob, _ = facts.split(" ")
            entries[path] = Side(path, mode, blob)
    return list(entries.values())


def _tree_with(git: Git, start: str, entries: list[Side]) -> str:
    """What a person has staged for other files stays out. Only then is an index built anew, which is slow."""
    output = git.run(["diff-index", *RAW, "--cached", "--no-renames", start, "--"])
    in_index = {each.path for each in differences.parse(output.records)}
    env = {}
    if not in_index <= {entry.path for entry in entries}:
        env = index.named(git, "commit-index")
        git.run(["read-tree", start], env=env)
        index.set_entries(git, "commit-index", entries)
    return git.run(["write-tree", "--missing-ok"], env=env).line  # a partial clone lacks some blobs


def _listed(paths: list[str]) -> str:
    return few([f"`{display_path(path) or '.'}`" for path in paths], 5)
