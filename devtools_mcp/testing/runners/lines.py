"""For runners that are followed by their output, a line at a time."""

import contextlib
import json
from typing import Any

from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.runner import BAD_JSON, ResultParser

MAX_LINE_BYTES = 32 << 20  # one line can hold all that a test printed
MAX_TEXT = 60_000


class LineResults(ResultParser):
    def __init__(self, sandbox: SandboxPaths, report: Report) -> None:
        super().__init__(sandbox, report)
        self._pending = bytearray()
        report.sums_up = False  # the last line of go and cargo is about one package only

    def feed(self, output: bytes) -> bytes:
        self._pending += output
        if b"\n" in output:
            *lines, self._pending = self._pending.split(b"\n")
        elif len(self._pending) > MAX_LINE_BYTES:
            lines, self._pending = [self._pending], bytearray()
        else:
            return b""
        shown = [self._read_line(line.decode(errors="replace")) for line in lines]
        return "".join(shown).encode(errors="replace")

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        if self._pending:
            self.feed(b"\n")
        self.report.complete = status.stopped is None

    def on_event(self, event: dict[str, Any]) -> str:
        """A line of JSON; returns it as text for people. Raises KeyError if it is not the runner's."""
        raise NotImplementedError

    def on_line(self, line: str) -> None:
        raise NotImplementedError

    def _read_line(self, line: str) -> str:
        if line.startswith("{"):
            with contextlib.suppress(*BAD_JSON):  # a test printed it
                return self.on_event(json.loads(line))
        self.on_line(line.rstrip("\r"))
        return line + "\n"


def ends_of(text: str, limit: int = MAX_TEXT) -> str:
    """Without its middle, cut between lines: half a secret could not be recognised and masked."""
    if len(text) <= limit:
        return text
    head = text[: limit // 2].rpartition("\n")[0]
    tail = text[-limit // 2 :].partition("\n")[2]
    return f"{head}\n[{len(text) - len(head) - len(tail)} characters cut]\n{tail}"
