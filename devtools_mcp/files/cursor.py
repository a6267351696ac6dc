"""Where a listing or a search continues. A cursor survives a restart, and changes to the folders.

For each folder level it holds a position and a checksum of the name there. The names themselves are left
out, since one can hold a secret. Its text is `1.LINE.POSITION-CHECKSUM[...].CHECKSUM`, where 1 is the
version and the last checksum ties it to its request.
"""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError

Trail = tuple[tuple[int, str], ...]  # a position and a name, or its checksum, at each level

_CURSOR = re.compile(
    r"(?P<body>1\.(?P<line>[1-9][0-9]{0,15})(?P<trail>(?:\.[0-9]{1,9}-[0-9a-f]{6}){1,110}))"
    r"\.(?P<checksum>[0-9a-f]{6})"
)


class Cursor(NamedTuple):
    trail: Trail = ()
    line: int = 1


def write(trail: Trail, line: int, request: Sequence[object]) -> str:
    steps = "".join(f".{position}-{_checksum(name)}" for position, name in trail)
    body = f"1.{line}{steps}"
    return f"{body}.{_request_checksum(body, request)}"


def read(text: str, request: Sequence[object]) -> Cursor:
    if not text:
        return Cursor()
    match = _CURSOR.fullmatch(text)
    if not match or match["checksum"] != _request_checksum(match["body"], request):
        raise DevtoolsError(
            "invalid_cursor",
            "This cursor does not belong to these arguments.",
            "Pass `next_cursor` unchanged, with the same other arguments, or leave it out to start over.",
        )
    trail = []
    for step in match["trail"].removeprefix(".").split("."):
        position, checksum = step.split("-")
        trail.append((int(position), checksum))
    return Cursor(tuple(trail), int(match["line"]))


def resume(names: Sequence[str], cursor: Cursor) -> tuple[int, Cursor]:
    """The position among `names` to continue from, and the cursor for the level below it."""
    if not cursor.trail:
        return 0, Cursor()
    position, checksum = cursor.trail[0]
    if position >= len(names) or _checksum(names[position]) != checksum:
        moved = [index for index, name in enumerate(names) if _checksum(name) == checksum]
        if not moved:  # deleted: the next name has taken its place
            return position, Cursor()
        position = min(moved, key=lambda index: abs(index - position))
    return position, Cursor(cursor.trail[1:], cursor.line)


def _request_checksum(body: str, request: Sequence[object]) -> str:
    return _checksum(repr((body, *request)))


def _checksum(text: str) -> str:
    crc = zlib.crc32(text.encode("utf-8", "surrogatepass"))
    return f"{crc & 0xFFFFFF:06x}"
