"""What a caller may see of a project."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Numbering, Redactor
from devtools_mcp.workspace import hard_links, hidden, paths

CALL_SECONDS = 30.0


class View:
    """Made for one call."""

    def __init__(
        self, root: Path, redactor: Redactor, hide: Sequence[str] = (), roots: Sequence[str] = ()
    ) -> None:
        self.root = root
        self.numbering = redactor.numbering or Numbering()
        self.redactor = redactor.with_numbering(self.numbering)
        self.hide = tuple(hide)
        self._rules = hidden.rules(self.hide)
        self.roots = _inside(root, roots) if roots else ("",)
        self._deadline = time.monotonic() + CALL_SECONDS

    def check_time(self) -> None:
        """End a call that is too slow in a place where no cursor could continue it."""
        if time.monotonic() > self._deadline:
            raise DevtoolsError(
                "too_slow",
                f"Matching names against the ignore files and `[files] hide` took over {CALL_SECONDS:g} s.",
                "Use fewer patterns there, or give a `path` with fewer entries.",
            )

    def find(self, path: str, *, suggest: bool = True) -> paths.Place:
        return paths.find(self.root, path, self.hide, self.roots, suggest=suggest)

    def excludes(self, path: str, is_folder: bool) -> bool:
        """Whether `[files] hide` or `roots` leaves a path out. Its folder must have passed this test."""
        if self.roots != ("",) and not paths.in_roots(path, is_folder, self.roots):
            return True
        folded = hidden.fold(path)
        if folded.count("/") != path.count("/"):  # a full-width slash was folded into a real one
            return bool(hidden.reason(path, is_folder, self.hide))
        return bool(self._rules.decide(folded, folded.rpartition("/")[2], is_folder))

    def is_hard_link_to_hidden(self, status: os.stat_result) -> bool:
        return status.st_nlink > 1 and hard_links.is_hidden(os.path.realpath(self.root), status, self.hide)

    def display_path(self, path: str) -> str:
        """Redacted here, because a name can hold a secret, and its mask counts towards a page's size."""
        return self.redactor.redact(paths.display_path(path))


def size(text: str) -> int:
    """What text takes up in a page: its length as JSON, with the widest escapes."""
    return len(json.dumps(text))


def _inside(root: Path, roots: Sequence[str]) -> tuple[str, ...]:
    """Links are not followed, and a root outside the project adds nothing to the view."""
    inside = []
    for each in roots:
        full = Path(os.path.normpath(root / each.replace("\\", "/")))
        if full.is_relative_to(root):
            inside.append("/".join(full.relative_to(root).parts))
    return tuple(inside)
