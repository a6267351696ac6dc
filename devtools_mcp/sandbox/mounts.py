"""What a sandbox shows of the machine outside the project."""

import contextlib
import os
import pwd
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.settings.repository import Repository, find_repository
from devtools_mcp.storage import read_small
from devtools_mcp.workspace.scan import without_credentials

assert sys.platform != "win32"

SYSTEM = ("/usr", "/etc", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
PACKAGE = str(Path(__file__).resolve().parent.parent)
OUR_CODE = (f"{PACKAGE}/guest", f"{PACKAGE}/launcher")  # bubblewrap starts the launcher inside the sandbox
SETTINGS = "/etc"
NOBODY = 65534


@dataclass
class Outside:
    read: list[str] = field(default_factory=list)  # real paths, none inside another
    links: dict[str, str] = field(default_factory=dict)  # the links on the way to them
    files: dict[str, bytes] = field(default_factory=dict)  # paths shown with other content
    emptied: list[str] = field(default_factory=list)  # folders shown empty


def outside_view(policy: Policy, home: str, system: tuple[str, ...] = SYSTEM) -> Outside:
    view = Outside()
    wanted = [*system, *OUR_CODE, *policy.read]
    if repository := find_repository(Path(policy.root)):
        wanted += [str(repository.common_dir), str(repository.top / ".git")]
    if policy.network:
        wanted.append("/etc/resolv.conf")  # often a link into /run
    real = {found for path in wanted if (found := _follow(path, view.links, policy.root))}
    for path in sorted(real):
        if not any(within(path, other) for other in (policy.root, *view.read)):
            view.read.append(path)
    view.links = {
        link: target for link, target in view.links.items() if not any(within(link, top) for top in view.read)
    }
    view.files = _identity_files(policy, home)
    if os.geteuid() == 0:
        _mask_private(SETTINGS, view)
    return view


def git_configs(root: str) -> dict[str, bytes]:
    """The repository's config files that hold credentials, each without them."""
    repository = find_repository(Path(root))
    configs = {path: read_small(path) or b"" for path in (git_config_paths(repository) if repository else ())}
    return {path: clean for path, data in configs.items() if (clean := without_credentials(data)) != data}


def git_config_paths(repository: Repository) -> list[str]:
    common = repository.common_dir
    paths = [common / "config", common / "config.worktree", *common.glob("worktrees/*/config.worktree")]
    for modules in (common / "modules", *common.glob("worktrees/*/modules")):
        for folder, folders, files in os.walk(modules):
            if "config" in files:
                paths.append(Path(folder, "config"))
                folders[:] = ["modules"] if "modules" in folders else []
    return [path for path in map(str, paths) if is_real(path)]


def identity(policy: Policy) -> tuple[int, int]:
    """The user and group that the command runs as, seen from inside."""
    return (NOBODY, NOBODY) if policy.never_root and os.geteuid() == 0 else (os.geteuid(), os.getegid())


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def is_real(path: str) -> bool:
    return os.path.exists(path) and os.path.realpath(path) == path


def _follow(path: str, links: dict[str, str], root: str) -> str | None:
    """The real path, noting each link on the way. A link in the project is the agent's: never followed."""
    done, pending = "", path.split("/")
    for _ in range(500):
        if not pending:
            return done if done and os.path.exists(done) else None
        part = pending.pop(0)
        step = os.path.normpath(f"{done}/{part}").rstrip("/")
        if part in ("", ".", "..") or not os.path.islink(step):
            done = step
        elif within(step, root):
            return None
        else:
            links[step] = target = os.readlink(step)
            done = "" if target.startswith("/") else done
            pending[:0] = target.split("/")
    return None


def _identity_files(policy: Policy, home: str) -> dict[str, bytes]:
    uid, gid = identity(policy)
    try:
        name = pwd.getpwuid(uid).pw_name
    except KeyError:
        name = "user"
    users = {0: "root:x:0:0::/root:/bin/sh", NOBODY: f"nobody:x:{NOBODY}:{NOBODY}::/:/bin/sh"}
    users[uid] = f"{name}:x:{uid}:{gid}::{home}:/bin/sh"
    files = {"/etc/passwd": "\n".join(users.values()) + "\n"}
    if not policy.network:
        files["/etc/hosts"] = f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost ip6-localhost\n"
    return {path: text.encode() for path, text in files.items() if os.path.isfile(path)}


def _mask_private(folder: str, view: Outside) -> None:
    """Root needs no privilege to read its own files, such as /etc/shadow."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                continue
            mode = entry.stat().st_mode
            if not stat.S_ISDIR(mode):
                if not mode & stat.S_IROTH:
                    view.files[entry.path] = b""
            elif mode & stat.S_IXOTH:
                _mask_private(entry.path, view)
            else:
                view.emptied.append(entry.path)
