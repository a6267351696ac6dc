"""The browsers that `playwright install` has downloaded. They lie in the home folder, which is hidden."""

import sys
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.toolchains import installs, node
from devtools_mcp.toolchains.installs import home_folder, project_folders
from devtools_mcp.toolchains.toolchain import Toolchain

_VARIABLE = "PLAYWRIGHT_BROWSERS_PATH"
_BROWSERS = ("chromium*-*", "firefox*-*", "webkit*-*", "ffmpeg-*")  # not its profiles, which hold logins


def of(root: Path, suite: Suite) -> list[Toolchain]:
    """What the sandbox must show of them. Nothing for a project without Playwright."""
    packages = [package.directory for package in (suite, *suite.members)]
    modules = [each for path in packages for each in node.module_folders(root, project_folders(root, path))]
    if not any((each / name).exists() for each in modules for name in ("playwright", "@playwright")):
        return []
    if variable(_VARIABLE) == "0":  # they are in node_modules
        return [Toolchain("", "", env={_VARIABLE: "0"})]
    folder = home_folder(_VARIABLE, str(_cache_folder() / "ms-playwright"))
    found = [each for pattern in _BROWSERS for each in folder.glob(pattern) if not each.is_symlink()]
    return [Toolchain("", "", read=installs.existing(found), env={_VARIABLE: str(folder)})]


def _cache_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches"
    if sys.platform == "win32":
        return home_folder("LOCALAPPDATA", "AppData/Local")
    return home_folder("XDG_CACHE_HOME", ".cache")
