"""Reads git's config files, with dulwich."""

import io
import os
from pathlib import Path

from devtools_mcp.storage import read_small

MAX_BYTES = 1 << 18  # of one file; a larger one counts as empty


def read_section(path: Path, section: str, *, follow_includes: bool) -> dict[str, str]:
    """The settings of one section, with lower-case keys. Empty if the file is missing or not valid.

    Follow includes only in the user's own files: the agent can edit a repository's config.
    """
    data = read_small(path, MAX_BYTES)
    if not data:
        return {}
    from dulwich.config import ConfigFile

    try:
        config = ConfigFile.from_file(
            io.BytesIO(data),
            config_dir=str(path.parent),
            expand_includes=follow_includes,
            file_opener=_open_included,
        )
    except ValueError:
        return {}
    pairs = config.items((section.encode(),))
    # Values are paths more often than text, and no path holds a NUL.
    return {os.fsdecode(key).lower(): os.fsdecode(value) for key, value in pairs if b"\0" not in value}


def _open_included(path: str | os.PathLike[str]) -> io.BytesIO:
    return io.BytesIO(read_small(Path(path), MAX_BYTES) or b"")
