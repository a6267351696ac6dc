"""A git folder in a sandbox's exchange folder: its own HEAD, index and new objects, and our config."""

import os
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.refs import Head
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.repository import Repository
from devtools_mcp.storage import READ_FLAGS, read_small

MAX_INDEX_BYTES = 256 << 20

# What decides how files are read and compared. None of them names a command or a path.
_PASSED_ON = """
    core.autocrlf core.eol core.safecrlf core.checkroundtripencoding core.filemode core.symlinks
    core.ignorecase core.precomposeunicode core.protecthfs core.protectntfs core.longpaths core.checkstat
    core.trustctime core.commentchar core.sparsecheckout core.sparsecheckoutcone index.sparse index.version
    diff.algorithm diff.indentheuristic diff.renamelimit status.renamelimit
"""


def create(paths: SandboxPaths, checkout: Checkout, head: Head) -> dict[str, str]:
    """Returns the variables that lead git to it."""
    repository = checkout.repository
    for folder in ("refs", "info"):
        os.mkdir(os.path.join(paths.exchange_outside, folder))
    paths.put("HEAD", f"{head.commit or 'ref: refs/heads/unborn'}\n".encode())
    paths.put("config", format_of(checkout).encode())
    add_objects_folder(paths, str(repository.common_dir))
    copy_index(paths, repository)
    for name in ("info/exclude", "info/attributes", "shallow"):
        copy_file(paths, repository.common_dir, name)
    copy_file(paths, repository.git_dir, "info/sparse-checkout")
    return {"GIT_DIR": paths.exchange, **as_variables(file_settings(paths, checkout))}


def add_objects_folder(paths: SandboxPaths, common_dir: str) -> None:
    """It takes new objects, and borrows the repository's. `common_dir` is as the command sees it."""
    os.makedirs(os.path.join(paths.exchange_outside, "objects", "info"))
    paths.put("objects/info/alternates", os.fsencode(os.path.join(common_dir, "objects")) + b"\n")


def copy_index(paths: SandboxPaths, repository: Repository, name: str = "index") -> None:
    """Keeps the index's time: git compares it with each file's to notice very recent edits."""
    source = repository.git_dir / "index"
    try:
        descriptor = os.open(source, READ_FLAGS | getattr(os, "O_NOFOLLOW", 0))
    except FileNotFoundError:
        return
    except OSError as error:
        raise _unusable(source, error.strerror or "") from None
    with open(descriptor, "rb") as file:
        status = os.fstat(descriptor)
        if status.st_size > MAX_INDEX_BYTES:
            raise _unusable(source, "it is too large")
        paths.put(name, file.read(status.st_size), modified_ns=status.st_mtime_ns)
    for shared in repository.git_dir.glob("sharedindex.*"):  # the rest of a split index
        if not os.path.exists(os.path.join(paths.exchange_outside, shared.name)):
            copy_file(paths, repository.git_dir, shared.name)


def file_settings(paths: SandboxPaths, checkout: Checkout) -> dict[str, str]:
    """The settings for reading files, with copies of the user's own ignore and attribute rules."""
    config = checkout.config
    settings = {key: config.get(key) for key in _PASSED_ON.split() if config.has(key)}
    for key, name in (("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")):
        usual = git_settings.user_folder() / name
        own = checkout.repository.top / os.path.expanduser(config.own.get(key, str(usual)))
        chosen = checkout.repository.top / os.path.expanduser(config.get(key, str(usual)))
        if chosen == own:
            settings[key] = paths.put(f"user-{name}", read_small(own) or b"")
        else:  # the agent could have named any file, so git reads it only if the sandbox shows it
            settings[key] = str(chosen)
    return settings


def as_variables(settings: dict[str, str]) -> dict[str, str]:
    """Settings in this form need no quoting."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    return env


def format_of(checkout: Checkout) -> str:
    if checkout.hash_name == "sha1":
        return "[core]\nrepositoryformatversion = 0\n"
    return "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


def copy_file(paths: SandboxPaths, folder: Path, name: str) -> None:
    """Not through a link, which could lead to any file."""
    source = folder / name
    if os.path.realpath(source) == str(source) and (data := read_small(source, MAX_INDEX_BYTES)):
        paths.put(name, data)


def _unusable(index: Path, reason: str) -> DevtoolsError:
    return DevtoolsError(
        "git_failed", f"git's index, {index}, cannot be read: {reason}.", "A person can use a terminal."
    )
