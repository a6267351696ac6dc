"""A text file of any size as redacted lines, in bounded memory."""

import bisect
import functools
import os
import time
from collections.abc import Iterator
from typing import BinaryIO

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.encoding import Decoder, is_wide, sniff
from devtools_mcp.redaction import Redactor
from devtools_mcp.workspace.paths import display_path

# Redaction starts a whole block before the first line wanted, to know of a key that began earlier.
BLOCK = 1 << 16
COUNT_SECONDS = 10
_REMEMBERED_FROM = 16  # blocks


class Document:
    def __init__(self, file: BinaryIO, path: str, redactor: Redactor) -> None:
        self._file = file
        self._redactor = redactor
        self.status = status = os.fstat(file.fileno())
        self.size = status.st_size
        self.blocks = max(-(-self.size // BLOCK), 1)
        file.seek(0)
        self._head = file.read(min(BLOCK, self.size))
        encoding = sniff(self._head)
        if encoding is None:
            raise DevtoolsError(
                "binary_file",
                f"`{display_path(path)}` is a binary file of {self.size:,} bytes.",
                "Only text can be read" + (", and this holds NUL bytes." if 0 in self._head else "."),
            )
        self.encoding = encoding
        text = Decoder(encoding).decode(self._head, False)
        old_mac = "\n" not in text and "\r" in text[:-1]
        self.line_ends = "cr" if old_mac else "crlf" if "\r\n" in text else "lf"
        signature = (status.st_dev, status.st_ino, self.size, status.st_mtime_ns, status.st_ctime_ns)
        # For each block so far, the number of line ends before it.
        self._before = _remembered(signature) if self.blocks > _REMEMBERED_FROM else {0: 0}

    def block(self, index: int) -> bytes:
        if index == 0:
            return self._head
        self._file.seek(index * BLOCK)
        return self._file.read(min(BLOCK, self.size - index * BLOCK))

    def line_at(self, index: int, seconds: float = COUNT_SECONDS) -> int:
        """The line in which a block starts."""
        self._count(index, float("inf"), seconds)
        return self._before[index] + 1

    def block_of(self, line: int) -> int:
        """The block that holds the end of the line before."""
        self._count(self.blocks, line - 1, COUNT_SECONDS)
        after = bisect.bisect_left(range(len(self._before)), line - 1, key=self._before.__getitem__)
        return min(max(after - 1, 0), self.blocks - 1)

    def total_lines(self, seconds: float) -> int | None:
        """None if counting takes longer than `seconds`."""
        try:
            lines = self.line_at(self.blocks, seconds)
        except DevtoolsError:
            return None
        last = Decoder(self.encoding).decode(self.block(self.blocks - 1)[-4:], True)[-1:]
        return lines - (last in ("", "\ufeff", "\n", "\r" if self.line_ends == "cr" else "\n"))

    def text_from(self, line: int) -> Iterator[str]:
        """The redacted text from the start of a line to the end of the file, in pieces, with LF line ends."""
        start = max(self.block_of(line) - 1, 0)
        skip = min(line - self.line_at(start), self.size + 1)
        for piece in self._redacted(start):
            if skip:
                *skipped, piece = piece.split("\n", skip)
                skip -= len(skipped)
            if not skip:
                yield piece

    def _redacted(self, start: int) -> Iterator[str]:
        if self.blocks == 1:
            yield from map(self._redactor.redact, self._decoded(0))
            return
        stream = self._redactor.stream()
        yield from map(stream.feed, self._decoded(start))
        yield stream.close()

    def _decoded(self, start: int) -> Iterator[str]:
        decoder, held = Decoder(self.encoding), ""
        for index in range(start, self.blocks):
            final = index == self.blocks - 1
            text = held + decoder.decode(self.block(index), final)
            held = "\r" if text.endswith("\r") and not final else ""
            text = text.removesuffix(held).removeprefix("\ufeff" if index == 0 else "")
            yield text.replace("\r" if self.line_ends == "cr" else "\r\n", "\n")

    def _count(self, blocks: int, line_ends: float, seconds: float) -> None:
        """Extend the index until it covers so many blocks or line ends."""
        deadline = time.monotonic() + seconds
        before = self._before
        while (index := len(before) - 1) < blocks and before[index] < line_ends:
            if time.monotonic() > deadline:
                raise DevtoolsError(
                    "still_counting",
                    f"The file is so large that only {before[index]:,} of its lines are counted so far.",
                    "Repeat the call to go on from there.",
                    retryable=True,
                )
            data = self.block(index)
            if is_wide(self.encoding):
                data = data.decode(self.encoding, "replace").encode()
            before[index + 1] = (
                before[index] + data.count(b"\n") + (self.line_ends == "cr" and data.count(b"\r"))
            )


@functools.lru_cache(maxsize=8)
def _remembered(signature: tuple[int, ...]) -> dict[int, int]:
    """Keyed by block, so that two threads that count the same file write the same entries."""
    return {0: 0}
