"""Where a new commit goes: on top of HEAD, or with `amend` in its place."""

import os
import re
from dataclasses import dataclass, field

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.confined import open_history
from devtools_mcp.git.refs import REMOTES, Head
from devtools_mcp.sandbox.process import ShouldStop
from devtools_mcp.text import few

_AUTHOR = re.compile(r"(?m)^author (.*?) ?<(.*)> (\d+ [+-]\d+)$")


@dataclass(frozen=True)
class Base:
    parents: list[str]
    author: dict[str, str] = field(default_factory=dict)  # git's variables: an amended commit keeps its own
    message: bytes = b""  # of the commit that is amended


def base_for(checkout: Checkout, head: Head, amend: bool, should_stop: ShouldStop) -> Base:
    if not amend:
        return Base([head.commit] if head.commit else [])
    if not head.commit:
        message = "Nothing was committed: this branch has no commit to amend."
        raise DevtoolsError("invalid_arguments", message, "Leave `amend` out.")
    with open_history(checkout, should_stop) as git:
        words = ["for-each-ref", "--format=%(refname:lstrip=2)", "--contains", head.commit, REMOTES]
        remote_branches = git.run(words).line.split()
        stored = git.run(["cat-file", "commit", head.commit]).printed
    if remote_branches:
        raise DevtoolsError(
            "already_pushed",
            f"Nothing was committed: the last commit is on {few(remote_branches)}, so it is not amended.",
            "Leave `amend` out to make a new commit.",
        )
    heading, _, old_message = stored.partition(b"\n\n")
    headers = os.fsdecode(heading)
    author = _AUTHOR.search(headers)
    if not author or re.search(r"(?m)^(?:encoding|mergetag) ", headers):
        raise DevtoolsError(
            "unsupported",
            "Nothing was committed: the last commit has a header that an amend from here would lose.",
            "Leave `amend` out, or a person can amend it in a terminal.",
        )
    variables = {
        "GIT_AUTHOR_NAME": author[1],
        "GIT_AUTHOR_EMAIL": author[2],
        "GIT_AUTHOR_DATE": f"@{author[3]}",
    }
    return Base(re.findall(r"(?m)^parent (\w+)$", headers), variables, old_message)
