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
from devtools_mcp.git.confined import GUESTS, Git, find_head, open_files
from devtools_mcp.git.differences import ABSENT, SUBMODULE, parse, read_batch
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process, ShouldStop
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.workspace import hidden
from devtools_mcp.workspace.scan import scan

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
            if mode == SUBMODULE or path.endswith("/") or not installed.isdisjoint(folders):
                differences.left.append(path)
            elif mode == ABSENT:
                if not _is_link_to_an_install(checkout.root / path):
                    differences.remove.append(path)
            else:
                blobs[path] = mode, blob
        contents = dict(read_batch(git, [blob for _, blob in blobs.values()]))
    for path, (mode, blob) in blobs.items():
        if contents[blob].startswith(_LFS_POINTER):
            differences.left.append(path)
        else:
            differences.restore[path] = mode, contents[blob]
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
    changed = dict.fromkeys(new, (ABSENT, ""))
    options = ["--raw", "-z", "--no-renames", "--no-abbrev", "--no-ext-diff", "--ignore-submodules=dirty"]
    for each in parse(git.run(["diff", *options, commit, *where]).records):
        mode = SUBMODULE if each.new.mode == SUBMODULE else each.old.mode
        changed[each.path] = mode, each.old.id
    return {path.removeprefix(prefix): old for path, old in changed.items()}
