"""Corrects what uv noted about a build in the sandbox, so that its next `sync` finds nothing to do."""

import contextlib
import ctypes
import json
import os
import struct
import sys
from pathlib import Path

from devtools_mcp.packages import trees
from devtools_mcp.storage import read_small

_WATCHED = ("pyproject.toml", "setup.py", "setup.cfg")  # uv's default `cache-keys`, with the folder `src`
_HERE = -100  # AT_FDCWD
_BIRTH_TIME = 0x800
_BIRTH_TIME_OFFSET = 80


def note_project_times(info: Path, project: Path) -> None:
    """uv builds a project again once these differ. Those in the sandbox's view were not the real ones."""
    with contextlib.suppress(OSError, ValueError, TypeError):  # at worst, uv does build it again
        record = json.loads(read_small(info / "uv_cache.json") or b"")
        changed = max((project / name).stat().st_ctime_ns for name in _WATCHED if (project / name).is_file())
        record["timestamp"] = _timestamp(*divmod(changed, 10**9))
        if (project / "src").is_dir():
            record["directories"] = {"src": _identity(project / "src")}
        trees.rewrite(info / "uv_cache.json", json.dumps(record).encode())


def note_registry(info: Path) -> None:
    """The package came from a registry, though we handed the manager its file."""
    for name in ("direct_url.json", "uv_cache.json"):
        (info / name).unlink(missing_ok=True)
    if record := read_small(info / "RECORD", 64 << 20):
        lines = record.splitlines(keepends=True)
        kept = [line for line in lines if b"/direct_url.json," not in line and b"/uv_cache.json," not in line]
        trees.rewrite(info / "RECORD", b"".join(kept))


def _timestamp(seconds: int, nanoseconds: int) -> dict[str, int]:
    return {"secs_since_epoch": seconds, "nanos_since_epoch": nanoseconds}


def _identity(folder: Path) -> object:
    """When it was made, which Python cannot tell on Linux; or else its inode."""
    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
    if statx and statx(_HERE, os.fsencode(folder), 0, _BIRTH_TIME, answer) == 0:
        [filled] = struct.unpack_from("I", answer)
        if filled & _BIRTH_TIME:
            return _timestamp(*struct.unpack_from("qI", answer, _BIRTH_TIME_OFFSET))
    return folder.stat().st_ino
