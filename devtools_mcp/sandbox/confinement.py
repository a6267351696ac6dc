"""Turns a project's settings into the policy of its sandbox."""

import os
import re
import sys
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Limits, Policy, Relay
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.folders import cache_folder, config_folder, state_folder
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.root import too_wide
from devtools_mcp.settings.schema import Grants
from devtools_mcp.settings.secrets import find_secret, missing_secret

_PASSED = re.compile(r"LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|USER|LOGNAME")
_PASSED_ON_WINDOWS = re.compile(r"SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|OS|USERNAME|\w*PROCESSOR\w*")
_PASSED_WITH_NETWORK = re.compile(r"(?i:(?:https?|no|all)_proxy)|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS")
_XDG_FOLDERS = {"XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"}
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def policy_for(project: Project, grants: Grants, *, may_keep: bool, test_env: bool = True) -> Policy:
    """`grants` must be trusted ones: `project.settings.grants`, an action's, or `Grants()`.

    `test_env` adds `env` under [tests], which needs no trust: leave it out of what the agent may not steer.
    """
    limits = project.user.limits
    read = [path for entry in grants.read if (path := granted_path(project.root, entry))]
    return Policy(
        root=str(project.root),
        cache=str(project.cache),
        backend=project.user.sandbox,
        view=project.settings.tests.view,
        hide=list(project.settings.files.hide),
        reveal=list(grants.reveal),
        keep=list(grants.keep) if may_keep else [],
        delete=grants.delete,
        read=[str(path) for path in read],
        home_links=_home_links(read),
        git_branch=git_settings.default_branch(),
        relays=[Relay(port) for port in dict.fromkeys(grants.ports)],
        network=grants.network,
        loopback=grants.loopback,
        env=_environment(project.root, grants, read, project.settings.tests.env if test_env else {}),
        limits=Limits(limits.memory_mb, limits.processes, limits.disk_mb, limits.output_mb),
    )


def granted_path(root: Path, entry: str) -> Path | None:
    """None for a path in the project: it needs no grant, and the agent could make it a link."""
    path = Path(os.path.normpath(root / os.path.expanduser(entry)))
    if path.is_relative_to(root):
        return None
    real = Path(os.path.realpath(path))
    our_folders = (state_folder(), config_folder(), cache_folder())
    if too_wide(real) or any(folder.is_relative_to(real) for folder in our_folders):
        raise DevtoolsError(
            "invalid_settings",
            f"`read` under [grants] names {real}, which holds the home folder or devtools-mcp's own files.",
            "Name the folder inside it that is needed.",
        )
    return path


def _home_links(granted: list[Path]) -> dict[str, str]:
    """Where a program that starts from the home folder would look for each granted path."""
    places = {Path.home(): "", Path.home().resolve(): ""}
    for name, usual in _XDG_FOLDERS.items():  # these variables are not passed on
        if moved := variable(name):
            places[Path(moved)] = usual
    links = {}
    for path in granted:
        for folder, in_home in places.items():
            if path.is_relative_to(folder):
                links[Path(in_home, path.relative_to(folder)).as_posix()] = str(path)
    return links


def _environment(root: Path, grants: Grants, read: list[Path], plain: dict[str, str]) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if _is_passed_on(name, grants)}
    programs = [path for path in read if os.path.isfile(path) and os.access(path, os.X_OK)]
    env["PATH"] = os.pathsep.join([_system_path(), *(str(program.parent) for program in programs)])
    env |= plain
    for name in grants.env:
        env[name] = find_secret(root, name) or ""
        if not env[name]:
            raise missing_secret(root, name)
    return env


def _is_passed_on(name: str, grants: Grants) -> bool:
    if _PASSED.fullmatch(name):
        return True
    if sys.platform == "win32" and _PASSED_ON_WINDOWS.fullmatch(name):
        return True
    return grants.network and bool(_PASSED_WITH_NETWORK.fullmatch(name))


def _system_path() -> str:
    if sys.platform == "win32":
        windows = variable("SYSTEMROOT") or r"C:\Windows"
        folders = [rf"{windows}\System32", windows, rf"{windows}\System32\WindowsPowerShell\v1.0"]
        return os.pathsep.join(folders)
    homebrew = ["/opt/homebrew/bin", "/opt/homebrew/sbin"] if sys.platform == "darwin" else []
    return os.pathsep.join([*_nix_folders(), *homebrew, *_SYSTEM_PATH])


def _nix_folders() -> list[str]:
    """NixOS has almost nothing in /usr/bin: its programs are on PATH through links into the store."""
    entries = (variable("PATH") or "").split(os.pathsep)
    likely = [entry for entry in entries if "nix" in entry or "current-system" in entry]
    return [real for real in map(os.path.realpath, likely) if real.startswith("/nix/store/")]
