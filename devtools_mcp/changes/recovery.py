"""Puts the project right before any call, if an apply was killed half way."""

import os
import sys
from pathlib import Path


def is_needed(project_state: Path) -> bool:
    return os.path.exists(f"{project_state}/changes/journal.json")  # on every call, so without pathlib


def recover(root: Path, project_state: Path) -> None:
    """Also waits for an apply that is still at work, so that no call sees half of it."""
    if sys.platform != "win32":
        from devtools_mcp.changes.store import ChangeStore
        from devtools_mcp.changes.transaction import writing_alone

        with writing_alone(root, ChangeStore(project_state)):
            pass
