"""Where a listing or a search goes on. It survives a restart and changes to the folders.

A cursor holds, for each level, a position and a checksum of the name there. The names themselves stay out
of it, since one can hold a secret.
"""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError

Trail = tuple[tuple[int, str], ...]  # a position and a name, or its checksum, at each level


class Cursor(NamedTuple):
    trail: Trail = ()
    line: int = 1


def write(trail: Trail, line: int, request: Sequence[object]) -> str:
    body = f"1.{line}" + "".join(f".{position}-{_checksum(name)}" for position, name in trail)
    return f"{body}.{_checksum(repr((body, *request)))}"


def read(text: str, request: Sequence[object]) -> Cursor:
    if not text:
        return Cursor()
    match = re.fullmatch(r"(1\.([1-9][0-9]{0,15})((?:\.[0-9]{1,9}-[0-9a-f]{6}){1,110}))\.([0-9a-f]{6})", text)
    if not match or match[4] != _checksum(repr((match[1], *request))):
        raise DevtoolsError(
            "invalid_cursor",
            "This cursor does not belong to these arguments.",
            "Pass `next_cursor` unchanged, with the same other arguments, or leave it out to start over.",
        )
    steps = (step.split("-") for step in match[3][1:].split("."))
    return Cursor(tuple((int(position), checksum) for position, checksum in steps), int(match[2]))


def resume(names: Sequence[str], cursor: Cursor) -> tuple[int, Cursor]:
    """The position to go on from among `names`, and the cursor for what is there."""
    if not cursor.trail:
        return 0, Cursor()
    position, checksum = cursor.trail[0]
    if position >= len(names) or _checksum(names[position]) != checksum:
        moved = [index for index, name in enumerate(names) if _checksum(name) == checksum]
        if not moved:  # deleted: the next name has taken its place
            return position, Cursor()
        position = min(moved, key=lambda index: abs(index - position))
    return position, Cursor(cursor.trail[1:], cursor.line)


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'surrogatepass')) & 0xFFFFFF:06x}"
