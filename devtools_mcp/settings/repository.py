"""Locates a checkout's git folders by reading files."""

import os
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.settings.git_config import read_section
from devtools_mcp.settings.root import too_wide
from devtools_mcp.storage import read_small


class Repository(NamedTuple):
    top: Path  # the checkout: the root, or a folder above it
    git_dir: Path  # this checkout's HEAD and index
    common_dir: Path  # objects, refs and config, shared by all worktrees


def find_repository(root: Path) -> Repository | None:
    """The repository that owns `root`. A `.git` pointer counts only if its target points back."""
    for top in (root, *root.parents):
        marker = top / ".git"
        if too_wide(top) or marker.is_symlink():
            return None
        if marker.is_dir():
            return Repository(top, marker, marker) if (marker / "HEAD").is_file() else None
        if marker.is_file():
            return _follow_pointer(top)
    return None


def main_checkout(root: Path) -> Path:
    """Where `root` lies in the main worktree: one name for a repository and all its worktrees."""
    repository = find_repository(root)
    if repository is None or repository.git_dir == repository.common_dir:
        return root
    common = repository.common_dir
    main_top = common.parent if common.name == ".git" else common  # a bare repository has no checkout
    return main_top / root.relative_to(repository.top)


def _follow_pointer(top: Path) -> Repository | None:
    pointer = _line(top / ".git")
    if not pointer.startswith("gitdir:"):
        return None
    git_dir = _real(top, pointer.removeprefix("gitdir:").strip())
    if not (git_dir / "HEAD").is_file():
        return None
    if git_dir.parent.name == "worktrees":
        if git_dir.is_relative_to(top):  # the agent could have written it, to pose as another project
            return None
        points_back = _real(git_dir, _line(git_dir / "gitdir")) == top / ".git"
        return Repository(top, git_dir, git_dir.parent.parent) if points_back else None
    # A submodule, whose config names its checkout.
    worktree = read_section(git_dir / "config", "core", follow_includes=False).get("worktree")
    points_back = worktree is not None and _real(git_dir, worktree) == top
    return Repository(top, git_dir, git_dir) if points_back else None


def _line(path: Path) -> str:
    return os.fsdecode(read_small(path, 4096) or b"").replace("\0", "").strip()


def _real(base: Path, path: str) -> Path:
    return Path(os.path.realpath(base / path))
