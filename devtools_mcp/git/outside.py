"""What decides which files have changed, and lies where sandboxed git cannot look."""

import contextlib
import os
import re
from pathlib import Path

from devtools_mcp.sandbox.process import Process
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.repository import Repository
from devtools_mcp.storage import read_small
from devtools_mcp.toolchains.toolchain import text_of, upward

_ANCHORED = re.compile(r"(?m)^(?!#)(!?)(?=[^\s/]*/[^\s])/?")  # a pattern with a slash before its end
_MAX_INDEX_BYTES = 256 << 20


def prepare_git_home(
    process: Process, root: Path, repository: Repository, with_index: bool
) -> dict[str, str]:
    """Gives git a home folder with those settings and rules, and returns the variables that lead to it."""
    ignored = text_of(git_settings.ignore_file())
    attributes = _rules_above(root, repository.top, ".gitattributes")
    process.paths.put(
        "ignore", f"{ignored}\n{_rules_above(root, repository.top, '.gitignore')}".encode(errors="replace")
    )
    process.paths.put("attributes", attributes.encode(errors="replace"))
    core = git_settings.line_end_settings() | {"excludesFile": "~/ignore", "attributesFile": "~/attributes"}
    env = {"HOME": process.paths.exchange}
    # In a copy git reads every file again, and without its filter each Git LFS file would differ.
    shares_inodes = not process.view.is_copy
    has_filters = "filter=" in attributes + text_of(root / ".gitattributes")
    if with_index and has_filters and not shares_inodes and (index := _put_index(process, repository)):
        core |= {"checkStat": "minimal", "trustctime": "false"}
        env["GIT_INDEX_FILE"] = index
    process.paths.put(
        ".gitconfig", "".join(["[core]\n", *(f"{key} = {value}\n" for key, value in core.items())]).encode()
    )
    return env


def _rules_above(root: Path, top: Path, name: str) -> str:
    """The rules of the folders between the checkout's top and the root, all as if they stood at the top."""
    texts = []
    for folder in reversed(upward(root, top)[1:]):
        lead = "".join("/" + re.sub(r"[*?\[\\ ]", "?", part) for part in folder.relative_to(top).parts)
        if not (folder / name).is_symlink():
            texts.append(_ANCHORED.sub(rf"\g<1>{lead}/", text_of(folder / name)))
    return "\n".join(texts)


def _put_index(process: Process, repository: Repository) -> str | None:
    """With its own time, by which git knows the files that were edited in the second it was written."""
    index = repository.git_dir / "index"
    with contextlib.suppress(OSError):
        written = index.stat().st_mtime_ns
        if not index.is_symlink() and (data := read_small(index, _MAX_INDEX_BYTES)):
            inside = process.paths.put("index", data)
            os.utime(os.path.join(process.paths.exchange_outside, "index"), ns=(written, written))
            return inside
    return None
