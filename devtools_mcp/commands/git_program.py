"""Sets up git for run_program, so that `git mv` and its like work in every view.

git gets a private HEAD, index and place for new objects, as a linked worktree has. The real
repository is read-only in most views, and nothing in it is ever applied.
"""

import os
import re
from pathlib import Path

from devtools_mcp.git import private_dir
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.toolchains.toolchain import text_of

NOTE = "Only files can be applied: git's index and history stay as they are."


def git_variables(paths: SandboxPaths) -> dict[str, str]:
    root = Path(paths.policy.root)
    repository = find_repository(root)
    if repository is None:
        return {}
    prefix = paths.root.removesuffix(paths.policy.root)  # of a relocated copy
    common_dir = f"{prefix}{repository.common_dir}"
    private_dir.copy_file(paths, repository.git_dir, "HEAD")
    private_dir.copy_index(paths, repository)
    private_dir.add_objects_folder(paths, common_dir)
    paths.put("commondir", os.fsencode(common_dir))

    return {
        "GIT_DIR": paths.exchange,
        "GIT_WORK_TREE": f"{prefix}{repository.top}",
        "GIT_OBJECT_DIRECTORY": os.path.join(paths.exchange, "objects"),
        "GIT_CONFIG_GLOBAL": paths.put("user-config", _user_config(root).encode()),
    }


def _user_config(root: Path) -> str:
    lines = ["[core]"]
    lines += [f"{key} = {value}" for key, value in git_settings.line_end_settings().items()]
    # A filter that only the user's own config sets up must fail, or git would restore an LFS pointer.
    for name in set(re.findall(r"\bfilter=([\w.-]+)", text_of(root / ".gitattributes"))):
        lines += [f'[filter "{name}"]', "smudge = false", "required = true"]
    return "\n".join(lines) + "\n"
