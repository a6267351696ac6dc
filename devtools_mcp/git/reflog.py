"""Adds the lines that git would add to the logs of HEAD and a branch."""

import re
from typing import NamedTuple

from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.refs import HEADS
from devtools_mcp.git.writing import Update


class Move(NamedTuple):
    old: str  # empty if there was no commit
    new: str
    committer: str  # with the time
    reason: str


def add(update: Update, checkout: Checkout, branch: str | None, move: Move) -> None:
    """With no branch it is HEAD's log. That ref must be locked."""
    repository = checkout.repository
    folder, ref = (repository.common_dir, HEADS + branch) if branch else (repository.git_dir, "HEAD")
    log = folder / "logs" / ref
    if checkout.config.is_on("core.logallrefupdates", default=True) or log.is_file():
        reason = re.sub(r"[ \t\r\n]+", " ", move.reason).strip(" ")
        line = f"{move.old or checkout.null_id} {move.new} {move.committer}\t{reason}\n"
        update.add_to_log(log, line, of=folder / ref)
