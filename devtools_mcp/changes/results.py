"""The part of a result that lists a change set, and its text."""

from itertools import zip_longest

from pydantic import Field

from devtools_mcp.changes.model import Kind
from devtools_mcp.text import plural
from devtools_mcp.toolkit.tool import Part


class Change(Part):
    path: str  # a folder's ends in a slash
    kind: Kind
    count: int = Field(default=1, exclude_if=lambda count: count == 1)  # of the files that it stands for
    old_path: str | None = Field(default=None, exclude_if=lambda path: path is None)  # of a rename

    def text(self) -> str:
        what = f"renamed {self.old_path} -> {self.path}" if self.old_path else f"{self.kind} {self.path}"
        if self.old_path and self.kind == "modified":
            what += ", replacing what was there"
        return what if self.count == 1 else f"{what} ({plural(self.count, 'file')})"


class Skipped(Part):
    path: str
    reason: str

    def text(self) -> str:
        return f"{self.path}: {self.reason}"


class WithChanges(Part):
    changes: list[Change] = []
    changes_count: int = 0
    skipped: list[Skipped] = []
    skipped_count: int = 0

    def change_lines(self, heading: str = "Changed in the sandbox only") -> list[str]:
        lines = []
        if self.changes:
            lines.append(f"{heading}:")
            # The deletion that is half of a rename comes just before it.
            for change, following in zip_longest(self.changes, self.changes[1:]):
                if not (following and following.old_path == change.path and change.kind == "deleted"):
                    lines.append(f"  {change.text()}")
        if self.skipped:
            lines.append(f"Skipped, and never written ({self.skipped_count:,}):")
            lines += [f"  {each.text()}" for each in self.skipped]
        return lines
