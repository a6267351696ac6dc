"""One call of show_history, as each view gets it."""

import re
import zlib
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import View
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.visibility import AskedPath, Visibility
from devtools_mcp.redaction import Redactor


@dataclass(frozen=True)
class Request:
    checkout: Checkout
    view: View
    revision: str
    asked: AskedPath | None
    search: str
    start_line: int
    cursor: str

    @property
    def redactor(self) -> Redactor:
        return self.view.redactor

    @property
    def git_path(self) -> str:
        """The path from the top of the checkout. Empty if none was given, or if it is the top."""
        return (self.checkout.prefix + self.asked.path).removesuffix("/") if self.asked else ""

    def visibility(self) -> Visibility:
        """This walks the project, so ask once."""
        return Visibility.of(self.view)

    def cursor_for(self, position: int, subject: object) -> str:
        """`subject` is what the pages are of, such as a commit's id."""
        return f"{position}.{self._checksum(subject)}"

    def position(self, subject: object, first: int = 0) -> int:
        if not self.cursor:
            return first
        found = re.fullmatch(r"([0-9]{1,9})\.([0-9a-f]+)", self.cursor)
        if not found or found[2] != self._checksum(subject):
            raise DevtoolsError(
                "invalid_cursor",
                "The cursor is out of date: the history has changed since, or the arguments differ.",
                "Start again without `cursor`.",
            )
        return int(found[1])

    def _checksum(self, subject: object) -> str:
        checksum = zlib.crc32(ascii([subject, self.git_path, self.search]).encode())
        return f"{checksum:x}"
