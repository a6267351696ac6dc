"""Shows a sandboxed command another revision, at the project's own path and with what is installed today.

So editable installs and links between workspace packages lead to that revision's code too. Only what differs
is taken from git, and guest/git/restore.py writes it into the view before it starts the command.
"""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

from devtools_mcp.changes.model import parents_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.confined import GUESTS, Git, as_lines, find_head, open_files
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process, ShouldStop
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.workspace import hidden
from devtools_mcp.workspace.scan import scan

_ABSENT = "000000"
_SUBMODULE = "160000"
_LFS_POINTER = b"version https://git-lfs"


@dataclass
class Differences:
    """What turns the project's files into those of a revision. Paths are from the root."""

    remove: list[str] = field(default_factory=list)
    restore: dict[str, tuple[str, bytes]] = field(default_factory=dict)  # git's mode, and the content
    left: list[str] = field(default_factory=list)  # these differ too, but stay as they are today


def find_differences(
    checkout: Checkout, commit: str, hide: list[str], should_stop: ShouldStop
) -> Differences:
    found = scan(str(checkout.root), hide)
    installed, absent = set(found.installed), set(found.hidden)
    differences = Differences()
    blobs = {}
    with open_files(checkout, find_head(checkout), should_stop) as git:
        for path, (mode, blob) in _changed(git, commit, found.installed).items():
            folders = [path, *parents_of(path)]
            # An old version of a secret file is as secret as today's, and tests see neither.
            if hidden.reason(path, False, hide) or not absent.isdisjoint(folders):
                continue
            if mode == _SUBMODULE or path.endswith("/") or not installed.isdisjoint(folders):
                differences.left.append(path)
            elif mode == _ABSENT:
                if not _is_link_to_an_install(checkout.root / path):
                    differences.remove.append(path)
            else:
                blobs[path] = mode, blob
        contents = _read_blobs(git, [blob for _, blob in blobs.values()])
    for (path, (mode, _)), content in zip(blobs.items(), contents, strict=True):
        if content.startswith(_LFS_POINTER):
            differences.left.append(path)
        else:
            differences.restore[path] = mode, content
    return differences


def after_restoring(process: Process, differences: Differences, command: Command) -> Command:
    """The command, with a first step that changes the view. The sandbox must show `own_python`."""
    if not process.view.is_throwaway:
        raise DevtoolsError(
            "unsupported", "The sandbox is off, so the project's own files would be replaced."
        )
    paths = process.paths
    restore = [[path, mode, len(content)] for path, (mode, content) in differences.restore.items()]
    plan = {"root": paths.root, "remove": differences.remove, "restore": restore}
    paths.put("revision.json", json.dumps(plan).encode())
    paths.put("revision.data", b"".join(content for _, content in differences.restore.values()))
    first_step = [own_python()[0], "-I", "-S", str(GUESTS / "restore.py"), paths.exchange]
    return replace(command, argv=[*first_step, *command.argv])


def was_restored(process: Process) -> bool:
    return process.paths.get("revision.done") is not None


def _is_link_to_an_install(path: Path) -> bool:
    """`.venv/` in .gitignore does not cover a link of that name."""
    return path.is_symlink() and (path.name == "node_modules" or (path / "pyvenv.cfg").is_file())


def _changed(git: Git, commit: str, installed: list[str]) -> dict[str, tuple[str, str]]:
    """Each path that differs, with its mode and its blob in the commit."""
    prefix = git.checkout.prefix
    where = ["--", prefix or "."]
    excludes = [f"--exclude=/{prefix}{folder}/" for folder in installed]  # .gitignore may not name them
    new = git.run(["ls-files", "-z", "--others", "--exclude-standard", *excludes, *where]).records
    changed = dict.fromkeys(new, (_ABSENT, ""))
    options = ["--raw", "-z", "--no-renames", "--no-abbrev", "--no-ext-diff", "--ignore-submodules=dirty"]
    records = git.run(["diff", *options, commit, *where]).records
    for summary, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, old_blob, _, _ = summary.removeprefix(":").split()
        changed[path] = (_SUBMODULE if new_mode == _SUBMODULE else old_mode), old_blob
    return {path.removeprefix(prefix): old for path, old in changed.items()}


def _read_blobs(git: Git, ids: list[str]) -> list[bytes]:
    printed = git.run(["cat-file", "--batch"], input=as_lines(ids)).printed if ids else b""
    contents = []
    position = 0
    for _ in ids:
        start = printed.index(b"\n", position) + 1
        heading = printed[position:start].split()  # the id, `blob` and the size
        if len(heading) != 3:
            raise DevtoolsError("git_failed", "This clone lacks some files of that revision.")
        end = start + int(heading[2])
        contents.append(printed[start:end])
        position = end + 1
    return contents
