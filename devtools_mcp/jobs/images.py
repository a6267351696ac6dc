"""A job's screenshots. They come from project code, and cannot be redacted."""

import contextlib
import json
from pathlib import Path

from devtools_mcp.storage import read_small

MAX_IMAGES = 20
MAX_IMAGE_BYTES = 3 << 20
INDEX = "images.jsonl"  # line N has the id of the test to which the file image-N belongs

_KINDS = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg"}


def kind_of(data: bytes) -> str:
    """Empty for what is no image, or too large."""
    if len(data) > MAX_IMAGE_BYTES:
        return ""
    return next((kind for start, kind in _KINDS.items() if data.startswith(start)), "")


def stored(folder: Path) -> list[tuple[str, Path]]:
    """Each with its test."""
    found = []
    for number, line in enumerate((read_small(folder / INDEX) or b"").splitlines()):
        with contextlib.suppress(ValueError):
            found += [(str(json.loads(line)), file) for file in folder.glob(f"image-{number}.*")]
    return found
