"""Links each scratch copy into a command's view. SQLite keeps its side files beside a link's target."""

import os
import re
from pathlib import Path

from devtools_mcp.storage import signature

WITH_DATA = ("", "-wal", "-journal")  # the endings of a database's files

# The paths are arguments, and never part of the script.
_SCRIPT = """\
while [ "$1" != -- ]; do
    command -p mkdir -p "${2%/*}" && command -p ln -sf "$1" "$2" || exit 125
    shift 2
done
shift
exec "$@"
"""


def with_links(argv: list[str], directory: str, links: dict[str, str]) -> list[str]:
    """The command makes them itself, inside the sandbox, so this works in every kind of view."""
    if not links:
        return argv
    pairs = []
    for path, target in links.items():
        pairs += [target, "./" + os.path.relpath(f"/{path}", f"/{directory}")]
    return ["/bin/sh", "-c", _SCRIPT, "sh", *pairs, "--", *argv]


def notes_on_folders(root: Path, links: dict[str, str], output: str) -> list[str]:
    """For a command that failed to make a folder which is there only to hold a link."""
    complaints = [line for line in output.splitlines() if re.search("File exists|EEXIST", line)]
    notes = []
    for path in links:
        made = [folder for folder in Path(path).parents if not os.path.lexists(root / folder)]
        if any(folder.name in line for folder in made for line in complaints):
            notes.append(
                f"{made[0].as_posix()}/ is not in the project. Programs find it made, as it holds the "
                f"scratch copy of {path}. Skip that step, or let it accept a folder that exists."
            )
    return notes


def state_of(file: Path | str) -> tuple[object, ...]:
    """Changes with a database's content. A reader leaves empty side files, which do not count."""
    signatures = [signature(f"{file}{ending}") for ending in WITH_DATA]
    return tuple(each[:3] if each and each[1] else None for each in signatures)
