"""Turns an unexpected exception into an error for the caller. Often the machine is at fault, not the code."""

import errno
import os
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.storage import unwritable

_NO_ROOM = (errno.ENOSPC, errno.EROFS, errno.EDQUOT)
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)


def root_gone(root: Path) -> DevtoolsError:
    return DevtoolsError("no_root", f"The project root {root} is gone.", "Restore it, then try again.")


def explain(error: Exception, root: Path, state: Path, reference: str) -> DevtoolsError:
    if not os.path.isdir(root):
        return root_gone(root)
    if isinstance(error, Unavailable):  # it was set up, and then killed
        message = f"The sandbox ended before its command began: {error}."
        return DevtoolsError("sandbox_failed", message, "Try again.", retryable=True)
    if isinstance(error, OSError):
        path = Path(error.filename) if isinstance(error.filename, str | Path) else None
        is_in_state_folder = path is not None and path.is_relative_to(state)
        state_is_denied = is_in_state_folder and isinstance(error, PermissionError)
        if error.errno in _NO_ROOM or state_is_denied:
            return unwritable(path or state, error)
        if error.errno in _EXHAUSTED:
            return DevtoolsError(
                "machine_busy",
                f"This machine has no memory, processes or open files to spare: {error.strerror}.",
                "Wait for running jobs to end, then try again.",
                retryable=True,
            )
    return DevtoolsError(
        "internal_error",
        f"devtools-mcp itself failed ({type(error).__name__}); reference {reference}.",
        "The server's log has the details under that reference. Please report it.",
    )
