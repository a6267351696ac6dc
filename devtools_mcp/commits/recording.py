"""Makes the commit, and moves the branch and the index to it."""

import os
from pathlib import Path

from devtools_mcp.commits import signing
from devtools_mcp.commits.base import Base
from devtools_mcp.commits.identity import committer_now
from devtools_mcp.commits.readiness import refuse_if_moved
from devtools_mcp.commits.spec import CommitSpec
from devtools_mcp.commits.staging import Staged
from devtools_mcp.git import index, objects, private_dir, reflog
from devtools_mcp.git.confined import Git
from devtools_mcp.git.refs import HEADS, Head
from devtools_mcp.git.writing import updating


def create(git: Git, spec: CommitSpec, base: Base, tree: str, message: bytes) -> str:
    """Returns the commit's id. It and all that it needs are then in the repository."""
    words = ["commit-tree", tree]
    for parent in base.parents:
        words += ["-p", parent]
    env = {**spec.identity, **base.author}
    new_objects = Path(git.paths.exchange_outside, "objects")
    if spec.signer:
        objects.store(spec.checkout.repository, new_objects)
        return signing.sign(spec.checkout, spec.signer, words, message, env)
    commit = git.run(words, input=message, env=env).line
    objects.store(spec.checkout.repository, new_objects)
    return commit


def move_head(git: Git, spec: CommitSpec, head: Head, staged: Staged, commit: str, message: bytes) -> None:
    checkout, repository = spec.checkout, spec.checkout.repository
    head_file = repository.git_dir / "HEAD"
    ref = repository.common_dir / HEADS / head.branch if head.branch else head_file
    first_line = os.fsdecode(message).partition("\n")[0]
    reason = f"commit{_kind(spec, head)}: {first_line}"
    move = reflog.Move(head.commit, commit, committer_now(git, spec.identity), reason)

    with updating(checkout.state, repository.top, repository.git_dir) as update:
        for file in dict.fromkeys([repository.git_dir / "index", head_file, ref]):
            update.lock(file)
        refuse_if_moved(repository, head)
        update.replace(ref, f"{commit}\n".encode())  # first, as it decides
        if staged.entries:
            private_dir.copy_index(git.paths, repository, "new-index")  # a person may have staged more since
            index.set_entries(git, "new-index", staged.entries)
            index.refresh(git, "new-index")
            index.install(git, "new-index", update)
        reflog.add(update, checkout, None, move)
        if head.branch:
            reflog.add(update, checkout, head.branch, move)
        update.drop_prepared_messages()
        update.finish()


def _kind(spec: CommitSpec, head: Head) -> str:
    if spec.amend:
        return " (amend)"
    return "" if head.commit else " (initial)"
