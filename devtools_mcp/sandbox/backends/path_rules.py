"""What Landlock and Seatbelt share: the command works in a copy, and lists say what else it may use."""

import os
import sys
from dataclasses import dataclass

from devtools_mcp.sandbox import disk, mounts
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.views import relocated

assert sys.platform != "win32"


@dataclass(frozen=True)
class PathRules:
    """Real paths. Each list overrules those before it."""

    read: list[str]
    project: str  # not to be read, even where it lies in one of `read`
    installed: list[str]
    withheld: list[str]
    write: list[str]
    listed: list[str]  # only the names in them can be read


def rules_for(paths: SandboxPaths, view: relocated.RelocatedView, system: tuple[str, ...]) -> PathRules:
    policy, scan = paths.policy, view.scan
    outside = mounts.outside_view(policy, paths.home, system)

    withheld = [path for path, content in outside.files.items() if not content]
    withheld += [*outside.emptied, *mounts.git_configs(policy.root)]
    for top in view.real_folders:
        withheld += [f"{policy.root}/{top}/{path}" for path in scan.hidden_in(top)]

    write = [paths.root, paths.home, paths.temp, paths.exchange, paths.cache]
    write += disk.cached_folders(policy).values()
    write += [os.path.realpath(folder) for folder in policy.write]

    return PathRules(
        # Python lists each folder on the way to a module in guest/.
        listed=[mounts.PACKAGE, os.path.dirname(mounts.PACKAGE)],
        read=[*outside.read, view.prefix, f"{mounts.PACKAGE}/__init__.py"],
        project=policy.root,
        installed=[f"{policy.root}/{top}" for top in view.real_folders],
        withheld=withheld,
        write=write,
    )
