"""Finds what hooks need from outside the project: their own folder, and the programs that they name."""

import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

from devtools_mcp.commits.hooks.finding import Hooks
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.settings.root import too_wide
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.programs import find_program
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import Toolchain, text_of

_PYTHON_OF_PRE_COMMIT = re.compile(r"(?m)^INSTALL_PYTHON='?(/[^'\n]+)")


def toolchain_for(checkout: Checkout, hooks: Hooks, python: str) -> Toolchain:
    """Only programs that run_program would find too are shown."""
    root = checkout.root
    text = "\n".join(text_of(path) for path in hooks.sources)
    found = [find_program(root, "", "git", python, [text])]  # with all that the hooks may call
    for path in _PYTHON_OF_PRE_COMMIT.findall(text):
        with contextlib.suppress(DevtoolsError):
            found.append(Toolchain(path, path, read=find_python(root, named=path).read))
    toolchain = installs.joined(*found)
    return replace(toolchain, read=[*toolchain.read, *_hook_paths(checkout, hooks)])


def _hook_paths(checkout: Checkout, hooks: Hooks) -> list[str]:
    """The repository's config could name any folder, so only the user's own shows a whole one."""
    repository = checkout.repository
    if hooks.folder.is_relative_to(repository.top):
        return []
    is_users_own = "core.hookspath" not in checkout.config.local.values
    if is_users_own and not too_wide(Path(os.path.realpath(hooks.folder))):
        return [str(hooks.folder), *map(str, hooks.files)]
    return [str(file) for file in hooks.files]
