"""Where the user's own files live."""

import hashlib
import os
from pathlib import Path

import platformdirs

_APP = platformdirs.PlatformDirs("devtools-mcp", appauthor=False)


def config_folder() -> Path:
    return _APP.user_config_path


def state_folder() -> Path:
    return _APP.user_state_path


def cache_folder() -> Path:
    return _APP.user_cache_path


def project_key(root: Path) -> str:
    """A folder name for one root that a person can still recognise."""
    name = "".join(letter for letter in root.name if letter.isascii() and letter.isalnum())[:24]
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()
    return f"{name}-{digest[:16]}"
