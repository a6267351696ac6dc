"""Refuses files that git would pass through a filter program, such as Git LFS: none runs from here."""

from collections.abc import Sequence

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import index
from devtools_mcp.git.config import GitConfig
from devtools_mcp.git.confined import Git, with_nuls
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.workspace.paths import display_path

# git ignores a filter that is not set up. With these it would store a large or a secret file as it is.
_NEVER_IGNORED = ("lfs", "crypt", "sops")


def refuse_filtered(git: Git, paths: Sequence[str], visibility: Visibility, in_index: str = "") -> None:
    """`paths` are from the top. The attributes are those on disk, or with `in_index` those in that index."""
    if not paths:
        return
    options = ["--cached"] if in_index else []
    env = index.named(git, in_index or "index")
    records = git.run(
        ["check-attr", *options, "-z", "--stdin", "filter"], input=with_nuls(paths), env=env
    ).records
    for path, name in zip(records[::3], records[2::3], strict=True):
        if _is_needed(name, git.checkout.config):
            raise DevtoolsError(
                "needs_filter",
                f"Nothing was changed: {described(git, path, visibility)} needs git's filter `{name[:60]}`, "
                "which cannot run from here.",
                "A person can do it in a terminal. A commit can leave the file out, with `paths`.",
            )


def described(git: Git, path: str, visibility: Visibility) -> str:
    """A path from the top, for a message to the agent."""
    prefix = git.checkout.prefix
    if not path.startswith(prefix):
        return "a file outside the project"
    path = path.removeprefix(prefix)
    return "a hidden file" if visibility.hides(path) else f"`{display_path(path)}`"


def _is_needed(name: str, config: GitConfig) -> bool:
    if name in ("unspecified", "unset", "set"):
        return False
    return name in config.subsections("filter") or any(word in name.lower() for word in _NEVER_IGNORED)
