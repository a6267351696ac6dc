"""Sets up git for run_program, so that `git mv` and its like work in every view.

git gets a private HEAD, index and place for new objects, as a linked worktree has. The real
repository is read-only in most views, and nothing in it is ever applied.
"""

import os
import re
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.toolchains.toolchain import text_of

NOTE = "Only files can be applied: git's index and history stay as they are."

_MAX_INDEX_BYTES = 256 << 20


def git_variables(paths: SandboxPaths) -> dict[str, str]:
    root = Path(paths.policy.root)
    repository = find_repository(root)
    if repository is None:
        return {}
    prefix = paths.root.removesuffix(paths.policy.root)  # of a relocated copy
    common_dir = f"{prefix}{repository.common_dir}"
    for name in ("HEAD", "index"):
        source = repository.git_dir / name
        if not source.is_symlink() and (data := read_small(source, _MAX_INDEX_BYTES)):
            paths.put(name, data, modified_ns=source.stat().st_mtime_ns)  # git tells recent edits by it
    paths.put("commondir", os.fsencode(common_dir))
    os.mkdir(os.path.join(paths.exchange_outside, "objects"))

    return {
        "GIT_DIR": paths.exchange,
        "GIT_WORK_TREE": f"{prefix}{repository.top}",
        "GIT_OBJECT_DIRECTORY": os.path.join(paths.exchange, "objects"),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{common_dir}/objects"',  # quoted, as a colon would split it
        "GIT_CONFIG_GLOBAL": paths.put("user-config", _user_config(root).encode()),
    }


def _user_config(root: Path) -> str:
    lines = ["[core]"]
    lines += [f"{key} = {value}" for key, value in git_settings.line_end_settings().items()]
    # A filter that only the user's own config sets up must fail, or git would restore an LFS pointer.
    for name in set(re.findall(r"\bfilter=([\w.-]+)", text_of(root / ".gitattributes"))):
        lines += [f'[filter "{name}"]', "smudge = false", "required = true"]
    return "\n".join(lines) + "\n"
