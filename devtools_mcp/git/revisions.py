"""Turns a caller's revision into the ids of commits. Only those reach a command that prints anything."""

import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.confined import Git, open_history

_EXAMPLES = "Give one such as `main`, `origin/main`, `v1.2`, `HEAD~3` or a commit's id."


def find_commit(git: Git, revision: str) -> str:
    """Never a tree or a blob: `HEAD:folder` or an object's id would show hidden files under other names."""
    _check(revision)
    words = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    output = git.run(words, ok=(0, 1, 128))
    if output.exit_code == 0 and re.fullmatch(r"[0-9a-f]{40,64}", output.line):
        return output.line
    step = _EXAMPLES
    if is_shallow(git):
        step += " This is a shallow clone, so it lacks older commits."
    raise DevtoolsError("not_found", f"`{revision}` is no branch, tag or commit here.", step)


def find_range(git: Git, revision: str) -> list[str]:
    """For `git log`. `revision` is a commit, `A..B` or `A...B`; the last item is the newer end."""
    for dots in ("...", ".."):
        left, found, right = revision.partition(dots)
        if found:
            start = find_commit(git, left.strip() or "HEAD")
            end = find_commit(git, right.strip() or "HEAD")
            return [f"{start}{dots}{end}", end]
    return [find_commit(git, revision)]


def fork_point(checkout: Checkout, base: str) -> str:
    """The commit at which HEAD left `base`."""
    with open_history(checkout) as git:
        output = git.run(["merge-base", find_commit(git, base), "HEAD"], ok=(0, 1, 128))
    if output.exit_code:
        raise DevtoolsError("not_found", f"`{base}` shares no history with HEAD in this clone.", _EXAMPLES)
    return output.line


def is_shallow(git: Git) -> bool:
    return (git.checkout.repository.common_dir / "shallow").is_file()


def _check(revision: str) -> None:
    if revision.startswith("-") or not revision.isprintable():
        raise DevtoolsError("invalid_arguments", "A revision cannot pass an option to git.", _EXAMPLES)
    # `:/TEXT` and `^{/TEXT}` search the messages before they are masked, so they would confirm a guess.
    if ":" in revision or "^{/" in revision:
        raise DevtoolsError(
            "invalid_arguments",
            "A revision must name a commit, with no `:` or search in it.",
            f"{_EXAMPLES} Name a file in `path`.",
        )
