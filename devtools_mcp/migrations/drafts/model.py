"""What each way of drafting gives back."""

import re
from dataclasses import dataclass, field

_MAX_NAME = 60


@dataclass
class Drafted:
    files: dict[str, str]  # path -> content, to review
    notes: list[str] = field(default_factory=list)
    records: dict[str, str] = field(default_factory=dict)  # the tool's own, such as snapshots: not shown
    replaced: list[str] = field(default_factory=list)  # the only paths that may exist already
    refused: list[str] = field(default_factory=list)  # of `files`, those that stay out of the change set
    is_foreign: bool = False  # only the project's own tool can run it


def snake_case(message: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", message.lower())[:_MAX_NAME].strip("_") or "change"


def is_plain(path: str) -> bool:
    """Project code names the files, so a path could lead anywhere."""
    return "\\" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))
