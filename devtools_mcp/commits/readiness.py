"""The states of a repository in which nothing is committed or switched from here."""

import os

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import refs
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.refs import Head
from devtools_mcp.settings.repository import Repository

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}


def refuse_unless_ready(checkout: Checkout) -> None:
    checkout.config.refuse_if_unreadable()
    if refs.has_reftable(checkout.repository):
        raise DevtoolsError(
            "unsupported",
            "Nothing was changed: this repository keeps its refs in a reftable, which needs git itself.",
            "A person can do it in a terminal.",
        )
    _refuse_if_unfinished(checkout.repository)


def refuse_if_moved(repository: Repository, head: Head) -> None:
    """Call it with HEAD locked: a person's git may have been at work since `head` was read."""
    _refuse_if_unfinished(repository)
    if refs.read_head(repository) != head:
        raise DevtoolsError(
            "branch_changed",
            "Nothing was changed: another git process moved HEAD or its branch just now.",
            "Look at show_changes, and try again.",
            retryable=True,
        )


def _refuse_if_unfinished(repository: Repository) -> None:
    for name, work in _UNFINISHED.items():
        if os.path.lexists(repository.git_dir / name):
            raise DevtoolsError(
                "operation_in_progress",
                f"Nothing was changed: a {work} is under way.",
                "A person can finish or abort it in a terminal; `git status` says how.",
            )
