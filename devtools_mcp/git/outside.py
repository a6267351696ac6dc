"""Hands sandboxed git the settings and ignore rules that lie outside its view of the project."""

import contextlib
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
    ignored = text_of(git_settings.ignore_file()) + "\n" + _rules_above(root, repository.top, ".gitignore")
    attributes = _rules_above(root, repository.top, ".gitattributes")
    process.paths.put("ignore", ignored.encode(errors="replace"))
    process.paths.put("attributes", attributes.encode(errors="replace"))
    core = git_settings.line_end_settings() | {"excludesFile": "~/ignore", "attributesFile": "~/attributes"}
    env = {"HOME": process.paths.exchange}

    # In a copy git reads every file again, and without its filter each Git LFS file would differ.
    has_filters = "filter=" in attributes + text_of(root / ".gitattributes")
    if with_index and has_filters and process.view.is_copy and (index := _put_index(process, repository)):
        core |= {"checkStat": "minimal", "trustctime": "false"}
        env["GIT_INDEX_FILE"] = index

    settings = "".join(f"{key} = {value}\n" for key, value in core.items())
    process.paths.put(".gitconfig", f"[core]\n{settings}".encode())
    return env


def _rules_above(root: Path, top: Path, name: str) -> str:
    """The rules of the folders between the checkout's top and the root, all as if they stood at the top."""
    texts = []
    for folder in reversed(upward(root, top)[1:]):
        if (folder / name).is_symlink():
            continue
        # `?` stands for each character that a pattern would read in its own way.
        parts = [re.sub(r"[*?\[\\ ]", "?", part) for part in folder.relative_to(top).parts]
        way_down = "".join(f"/{part}" for part in parts)
        texts.append(_ANCHORED.sub(rf"\g<1>{way_down}/", text_of(folder / name)))
    return "\n".join(texts)


def _put_index(process: Process, repository: Repository) -> str | None:
    """Keeps the index's time: git compares it with each file's to notice very recent edits."""
    index = repository.git_dir / "index"
    with contextlib.suppress(OSError):
        written = index.stat().st_mtime_ns
        if not index.is_symlink() and (data := read_small(index, _MAX_INDEX_BYTES)):
            return process.paths.put("index", data, modified_ns=written)
    return None
