"""Which branch a switch leads to, and whether it may."""

from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.git.branches import Ref, is_in_use, read_refs
from devtools_mcp.git.confined import Git
from devtools_mcp.git.refs import HEADS, REMOTES, Head
from devtools_mcp.git.revisions import find_commit
from devtools_mcp.settings.repository import Repository


@dataclass(frozen=True)
class Target:
    branch: str
    commit: str  # empty for a new branch before the first commit
    created_from: str = ""  # for a new branch: its start, as its log names it
    upstream: str = ""  # the remote branch that git would have made it track


def find_target(git: Git, head: Head, name: str, create: bool, start: str) -> Target:
    refs = read_refs(git)
    if create:
        _check_new_name(git, refs, name)
        commit = find_commit(git, start) if start else head.commit
        is_remote = REMOTES + start in refs and HEADS + start not in refs
        return Target(name, commit, start or "HEAD", start if is_remote else "")
    if ref := refs.get(HEADS + name):
        if ref.points_to:
            message = f"`{name}` is an alias of another branch."
            raise DevtoolsError("unsupported", message, f"Switch to `{ref.points_to.removeprefix(HEADS)}`.")
        return Target(name, ref.commit)
    if name == head.branch:
        return Target(name, "")

    remotes = git.checkout.config.subsections("remote")
    on_remotes = [f"{remote}/{name}" for remote in remotes if f"{REMOTES}{remote}/{name}" in refs]
    if len(on_remotes) == 1:
        _check_new_name(git, refs, name)
        return Target(name, refs[REMOTES + on_remotes[0]].commit, REMOTES + on_remotes[0], on_remotes[0])
    local = [ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS)]
    raise DevtoolsError(
        "not_found",
        f"There is no local branch `{name[:200]}`.{did_you_mean(name, local[:2000])}",
        "create=true makes one, from `start` if that names a tag, a commit or a remote branch.",
    )


def refuse_if_in_use(repository: Repository, name: str) -> None:
    if is_in_use(repository, name, here_too=False):
        raise DevtoolsError(
            "checked_out",
            f"Nothing was changed: `{name}` is checked out, or being rebased, in another worktree.",
            f'Work there, or create a branch with start="{name}".',
        )


def _check_new_name(git: Git, refs: dict[str, Ref], name: str) -> None:
    is_plain = name.isprintable() and not name.startswith(("-", "refs/")) and name not in ("HEAD", "@")
    fits_on_disk = all(len(part.encode(errors="replace")) <= 250 for part in name.split("/"))
    if not (is_plain and fits_on_disk) or git.run(["check-ref-format", HEADS + name], ok=(0, 1)).exit_code:
        message = f"`{name[:200]}` is no name for a branch."
        raise DevtoolsError("invalid_arguments", message, "Use one such as `fix/login-timeout`.")
    new = HEADS + name
    if new in refs:
        message = f"There is a branch `{name}` already."
        raise DevtoolsError("branch_exists", message, "Leave `create` out to switch to it.")
    for ref in refs:
        if ref.startswith(new + "/") or new.startswith(ref + "/"):
            message = f"git cannot have a branch `{name}` beside `{ref.removeprefix(HEADS)}`."
            raise DevtoolsError("branch_exists", message, "Choose another name.")
