"""The user's own git settings for ignored files and line ends."""

import os
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.git_config import read_section


def line_end_settings() -> dict[str, str]:
    return {key: value for key, value in _core().items() if key in ("autocrlf", "eol") and value.isalnum()}


def hooks_path() -> str:
    """A relative one means a folder in each repository."""
    return _core().get("hookspath", "")


def ignore_file() -> Path:
    named = _core().get("excludesfile")
    return _home() / os.path.expanduser(named or _folder() / "ignore")


def _core() -> dict[str, str]:
    settings: dict[str, str] = {}
    for path in (_folder() / "config", _home() / ".gitconfig"):
        settings |= read_section(path, "core", follow_includes=True)
    return settings


def _folder() -> Path:
    return Path(variable("XDG_CONFIG_HOME") or _home() / ".config") / "git"


def _home() -> Path:
    return Path(os.path.expanduser("~"))
