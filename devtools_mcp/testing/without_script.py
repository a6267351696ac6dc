"""A JavaScript suite as `script=false` runs it: each package's runner alone."""

from dataclasses import replace
from pathlib import Path

from devtools_mcp.testing.ids import files_of
from devtools_mcp.testing.runners.registry import is_javascript
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.toolchains.toolchain import upward


def without_script(root: Path, suite: Suite, ids: list[str]) -> Suite:
    if not (suite.script and is_javascript(suite.runner)):
        return suite
    alone = replace(suite, script="", skips_steps=True, members=[])
    members = {member.directory: replace(member, script="") for member in suite.members}
    for path in files_of(ids):
        if folder := _configured_package(root, suite, path):
            members.setdefault(folder, replace(alone, name=folder, directory=folder))
    return replace(alone, members=list(members.values()))


def _configured_package(root: Path, suite: Suite, path: str) -> str:
    """The nearest package with its own config for the runner. Its script would have started it there."""
    for folder in upward(root / path, root / suite.directory)[:-1]:
        if (folder / "package.json").is_file() and any(folder.glob(f"{suite.runner}.config.*")):
            return folder.relative_to(root).as_posix()
    return ""
