"""Version numbers of programs. Most are not PEP 440, so `packaging` does not fit."""

import re
from collections.abc import Iterable
from pathlib import Path

Version = tuple[int, ...]


def versions_in(text: str) -> list[Version]:
    """Each number in `text`, with its dotted parts: `3.13.0rc2` gives (3, 13, 0) and (2,)."""
    numbers = re.findall(r"\d{1,9}(?:\.\d{1,9})*", text)
    return [tuple(int(part) for part in number.split(".")) for number in numbers]


def parse_version(text: str) -> Version:
    """The first version in `text`, or () if it has none: `go1.22.1` gives (1, 22, 1)."""
    versions = versions_in(text)
    return versions[0] if versions else ()


def _version_in_path(path: Path) -> Version:
    """The last dotted number, since a user's name or `amd64` holds digits too."""
    dotted = [version for version in versions_in(str(path)) if len(version) > 1]
    return dotted[-1] if dotted else ()


def newest_first(folders: Iterable[Path]) -> list[Path]:
    return sorted(folders, key=_version_in_path, reverse=True)
