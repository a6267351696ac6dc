"""What a command finds in its private home folder: the granted folders, and an identity for git."""

import contextlib
import os
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths

# Made up, since the user's own name is not for project code to read.
_GIT_IDENTITY = "[user]\n\tname = Sandbox\n\temail = sandbox@example.invalid\n"


def furnish(paths: SandboxPaths) -> None:
    """Call it before the command starts: afterwards the folder's content is untrusted."""
    policy, home = paths.policy, Path(paths.home_outside)
    linked: list[Path] = []
    for name, target in sorted(policy.home_links.items()):
        link = home / name
        if any(link.is_relative_to(other) for other in linked):
            continue  # it shows already, and we must not write through that link
        with contextlib.suppress(OSError):  # Windows may refuse to make links
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        linked.append(link)
    if not os.path.lexists(home / ".gitconfig"):
        branch = f"[init]\n\tdefaultBranch = {policy.git_branch}\n" if policy.git_branch else ""
        (home / ".gitconfig").write_text(_GIT_IDENTITY + branch, encoding="utf-8")
