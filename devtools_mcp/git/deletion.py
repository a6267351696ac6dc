"""Deletes a branch's ref and its log, if the branch is still where it was seen."""

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import refs, reftable
from devtools_mcp.git.branches import Branch, is_in_use
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.refs import HEADS
from devtools_mcp.git.writing import updating


def delete(checkout: Checkout, branch: Branch) -> None:
    repository = checkout.repository
    ref = HEADS + branch.name
    if refs.has_reftable(repository):
        reftable.run(checkout, [["update-ref", "--no-deref", "-d", ref, branch.commit]])
        return
    loose = repository.common_dir / ref
    packed = repository.common_dir / "packed-refs"
    with updating(checkout.state, repository.top, repository.git_dir) as update:
        update.lock(loose)
        update.lock(packed)
        if refs.read_branch(repository, branch.name) != branch.commit or is_in_use(repository, branch.name):
            raise DevtoolsError(
                "branch_changed",
                f"Nothing was deleted: `{branch.name}` moved, or was checked out, just now.",
                "Call delete_branch without `confirm` to see it as it is.",
                retryable=True,
            )
        table = refs.read_packed(repository)
        if entry := refs.find_packed(table, branch.name):  # first, or its older value would show through
            update.replace(packed, table[: entry.start()] + table[entry.end() :])
        update.remove(loose)
        update.remove_afterwards(repository.common_dir / "logs" / ref, of=loose)
        update.finish()
