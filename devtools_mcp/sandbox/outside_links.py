"""Finds the project's links that lead nowhere in the sandbox, because their targets lie outside it."""

import os
from pathlib import Path

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.toolchains.installs import is_system
from devtools_mcp.workspace.scan import Scan
from devtools_mcp.workspace.walk import list_folder


def in_project(policy: Policy, scan: Scan) -> dict[str, str]:
    """Each such link, from the root, with its target."""
    not_own = (*(f"{top}/" for top in scan.installed), *(f"{path}/" for path in scan.hidden))
    return _leading_outside(policy, [link for link in scan.links if not f"{link}/".startswith(not_own)])


def among_packages(policy: Policy, scan: Scan) -> dict[str, str]:
    """The same for installed packages, as `npm link` leaves them. This lists every package."""
    paths = []
    for top in scan.installed:
        if os.path.basename(top) == "node_modules":
            listing = list_folder(policy.root, top)
            scopes = [f"{top}/{name}" for name in listing.folders if name.startswith("@")]
            folders = [top, *scopes]
        else:
            sites = Path(policy.root, top).glob("lib/*/site-packages")
            folders = [site.relative_to(policy.root).as_posix() for site in sites]
        paths += [f"{folder}/{name}" for folder in folders for name in list_folder(policy.root, folder).names]
    return _leading_outside(policy, paths)


def _leading_outside(policy: Policy, paths: list[str]) -> dict[str, str]:
    shown = [Path(folder) for folder in (policy.root, *policy.read)]
    found = {}
    for path in paths:
        link = os.path.join(policy.root, path)
        try:
            # Only the link's own text is read, so that nothing is learnt of what lies outside.
            target = Path(os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link))))
        except OSError:
            continue
        is_shown = any(target.is_relative_to(folder) for folder in shown)
        if not (is_shown or is_system(target) or _is_environment(link)):
            found[path] = str(target)
    return found


def _is_environment(link: str) -> bool:
    """The toolchains show such a folder, if it is the one in use."""
    return os.path.basename(link) == "node_modules" or os.path.isfile(os.path.join(link, "pyvenv.cfg"))
