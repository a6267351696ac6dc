"""The `env` argument of the tools that run project code."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.root import other_spelling

Variables = Annotated[dict[str, Annotated[str, Field(max_length=100_000)]], Field(max_length=200)]

# Patterns for names in upper case, which neither tests nor migrations may be given.
SET_BY_SANDBOX = (
    r"HOME|TMPDIR|PWD|PATH|DEVTOOLS_\w*|VIRTUAL_ENV|CONDA_PREFIX|PYTHON(?:HOME|USERBASE|PYCACHEPREFIX)"
    r"|GO(?:ROOT|TOOLCHAIN|CACHE|MODCACHE)|CARGO_(?:HOME|TARGET_DIR)|JAVA_HOME|COREPACK_HOME"
)
RUNS_OTHER_CODE = (
    r"LD_(?:PRELOAD|AUDIT)|DYLD_INSERT_LIBRARIES|BASH_ENV|GIT_CONFIG\w*|GIT_EXEC_PATH"
    r"|NPM_CONFIG_(?:NODE_OPTIONS|SCRIPT_SHELL)|RUSTC(?:\w*_WRAPPER)?|CARGO_TARGET_\w+_RUNNER"
)


def checked_variables(env: dict[str, str], root: Path) -> dict[str, str]:
    """As a sandbox can take them."""
    for name, value in env.items():
        if not (name.isascii() and name.isidentifier()):
            message = f"`{name[:80]}` is no name for a variable."
            raise DevtoolsError("invalid_arguments", message, "Correct `env`.")
        if "\0" in value:
            message = f"The value of {name[:80]} holds a NUL character."
            raise DevtoolsError("invalid_arguments", message, "Correct `env`.")
    return {name: with_real_root(value, root) for name, value in env.items()}


def with_real_root(word: str, root: Path) -> str:
    """The sandbox lacks the link by which the root was given. `word` may be a path, or `--option=PATH`."""
    link = re.escape(str(other_spelling(root)))
    return re.sub(rf"^(-[\w-]+=)?{link}(?=/|$)", lambda found: f"{found[1] or ''}{root}", word)
