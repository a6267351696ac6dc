"""The user's own git settings for ignored files, line ends and new repositories."""

import os
import re
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.git_config import read_section
from devtools_mcp.storage import read_small


def line_end_settings() -> dict[str, str]:
    return {key: value for key, value in _core().items() if key in ("autocrlf", "eol") and value.isalnum()}


def hooks_path() -> str:
    """A relative one means a folder in each repository."""
    return _core().get("hookspath", "")


def ignore_file() -> Path:
    named = _core().get("excludesfile")
    return _home() / os.path.expanduser(named or user_folder() / "ignore")


def default_branch() -> str:
    """Every run asks, so the parser is loaded only if a file could hold the setting."""
    if not any(re.search(rb"(?i)defaultbranch|include", read_small(path) or b"") for path in user_files()):
        return ""
    name = _section("init").get("defaultbranch", "")
    return name if re.fullmatch(r"[\w./-]{1,100}", name) else ""


def _core() -> dict[str, str]:
    return _section("core")


def _section(name: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    for path in user_files():
        settings |= read_section(path, name, follow_includes=True)
    return settings


def user_files() -> list[Path]:
    if named := variable("GIT_CONFIG_GLOBAL"):
        return [Path(named)]
    return [user_folder() / "config", _home() / ".gitconfig"]


def user_folder() -> Path:
    return Path(variable("XDG_CONFIG_HOME") or _home() / ".config") / "git"


def _home() -> Path:
    return Path(os.path.expanduser("~"))
