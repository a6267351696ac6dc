"""What deleting a local branch would lose, and whether it may be deleted."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.git.confined import Git
from devtools_mcp.git.refs import HEADS
from devtools_mcp.settings.repository import Repository
from devtools_mcp.storage import read_small

SHOWN_COMMITS = 20

_USUAL_DEFAULTS = ("main", "master", "trunk")
_REF = re.compile(r"(?m)^\0(refs/[^\0]+)\0([0-9a-f]+)\0([^\0]*)\0(.?)")
# A rebase or a bisection detaches HEAD, and comes back to the branch at its end.
_FILES_NAMING_A_BRANCH = (
    "HEAD",
    "rebase-merge/head-name",
    "rebase-apply/head-name",
    "rebase-merge/update-refs",
    "BISECT_START",
)


class Ref(NamedTuple):
    commit: str
    points_to: str  # for a symbolic ref
    checked_out: bool


class Obstacle(NamedTuple):
    code: str
    reason: str


@dataclass(frozen=True)
class Branch:
    name: str
    commit: str
    default: str
    unmerged: list[tuple[str, str]]  # the newest commits and their subjects
    unmerged_count: int
    obstacle: Obstacle | None  # to deleting it


def inspect_branch(git: Git, name: str) -> Branch:
    """`name` is only looked up in git's list, and reaches no command."""
    refs = read_refs(git)
    name = _local_branch(refs, name)
    ref = refs[HEADS + name]
    default, default_refs = default_branch(refs)
    only_in_branch = [ref.commit, *(f"^{refs[each].commit}" for each in default_refs), "--"]
    counted = git.run(["rev-list", "--count", *only_in_branch]).printed
    count = int(counted.split()[-1])
    unmerged = _newest_commits(git, only_in_branch) if count else []

    has_alias = any(other.points_to == HEADS + name for other in refs.values())
    obstacle = None
    if name == default:
        obstacle = Obstacle("default_branch", "It is the default branch.")
    elif ref.points_to or has_alias:
        obstacle = Obstacle("symbolic_ref", "It is an alias of another branch, or another is an alias of it.")
    elif ref.checked_out or is_in_use(git.checkout.repository, name):
        reason = "It is checked out, or being rebased or bisected, here or in another worktree."
        obstacle = Obstacle("checked_out", reason)
    elif count:
        reason = f"It has commits that `{default}` lacks. (A squash or a rebase makes new ones.)"
        obstacle = Obstacle("not_merged", reason)
    return Branch(name, ref.commit, default, unmerged, count, obstacle)


def is_in_use(repository: Repository, name: str, *, here_too: bool = True) -> bool:
    common = repository.common_dir
    for folder in (common, *common.glob("worktrees/*")):
        if folder == repository.git_dir and not here_too:
            continue
        for file in _FILES_NAMING_A_BRANCH:
            text = os.fsdecode(read_small(folder / file) or b"")
            words = re.split(r"[ \r\n]", text)  # a name may hold other kinds of space
            if name in words or HEADS + name in words:
                return True
    return False


def read_refs(git: Git) -> dict[str, Ref]:
    # A worktree's path could hold anything, so only its presence is printed.
    fields = "%00%(refname)%00%(objectname)%00%(symref)%00%(if)%(worktreepath)%(then)*%(end)"
    printed = git.run(["for-each-ref", f"--format={fields}", "refs/heads", "refs/remotes"]).printed
    found = _REF.findall(os.fsdecode(printed))
    return {name: Ref(commit, target, mark == "*") for name, commit, target, mark in found}


def _local_branch(refs: dict[str, Ref], name: str) -> str:
    """The branch's short name. `name` may start with refs/heads/."""
    if HEADS + name not in refs:
        name = name.removeprefix(HEADS)
    if HEADS + name in refs:
        return name
    local = [ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS)]
    listed = ", ".join(local[:30]) or "none"
    if len(local) > 30:
        listed += ", ..."
    raise DevtoolsError(
        "not_found",
        f"There is no local branch `{name[:200]}`.{did_you_mean(name, local[:2000])}",
        f"Local branches: {listed}.",
    )


def _newest_commits(git: Git, selection: list[str]) -> list[tuple[str, str]]:
    options = [f"--max-count={SHOWN_COMMITS}", "--encoding=UTF-8", "-z", "--format=%H %s"]
    output = git.run(["log", *options, *selection])
    commits = []
    for entry in output.printed.decode(errors="replace").split("\0"):
        if entry:
            commit, _, subject = entry.partition(" ")
            commits.append((commit, subject))
    return commits


def default_branch(refs: dict[str, Ref]) -> tuple[str, list[str]]:
    """The default branch's name, and its refs: the local one, and the remote's as last fetched."""
    defaults = {}  # such as "refs/remotes/origin/" -> "main"
    for name, ref in refs.items():
        remote = name.removesuffix("HEAD")
        if name.endswith("/HEAD") and remote != HEADS and ref.points_to.startswith(remote):
            defaults[remote] = ref.points_to.removeprefix(remote)
    remote = next(iter(defaults)) if len(defaults) == 1 else "refs/remotes/origin/"
    candidates = [defaults[remote]] if remote in defaults else _USUAL_DEFAULTS
    for name in candidates:
        existing = [ref for ref in (HEADS + name, remote + name) if ref in refs]
        if existing:
            return name, existing
    raise DevtoolsError(
        "no_default_branch",
        f"No remote names a default branch, and there is no {' or '.join(_USUAL_DEFAULTS)}.",
        "A person can run `git remote set-head origin --auto`, or delete the branch in a terminal.",
    )
