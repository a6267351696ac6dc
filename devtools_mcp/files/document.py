"""A text file of any size as redacted lines, in bounded memory."""

import bisect
import codecs
import functools
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.binary import is_binary, is_wide
from devtools_mcp.files.masking import PlacedMasks
from devtools_mcp.redaction import Redactor
from devtools_mcp.text import WESTERN_OR_ASIAN, Encoding, guess_encoding
from devtools_mcp.workspace.paths import display_path

# Redaction starts a whole block before the first line wanted, to see a private key that began earlier.
BLOCK = 1 << 16
SAMPLE_BYTES = 1 << 20  # the encoding is guessed from this much of the file
COUNT_SECONDS = 10


@dataclass
class _Known:
    """What is costly to learn about a file, kept for its next page."""

    encoding: Encoding | None = None
    # For each block so far, the number of line ends before it. In a dict, two threads that count the
    # same file only write the same entries.
    ends_before: dict[int, int] = field(default_factory=lambda: {0: 0})


@functools.lru_cache(maxsize=8)
def _known_about(signature: tuple[int, ...]) -> _Known:
    return _Known()


class Document:
    def __init__(self, file: BinaryIO, path: str, redactor: Redactor, *, is_ascii: bool = False) -> None:
        """Raises `binary_file`. A caller that has seen the whole file may know that it `is_ascii`."""
        self._file = file
        status = os.fstat(file.fileno())
        self.size = status.st_size
        self.blocks = max(math.ceil(self.size / BLOCK), 1)
        self._head = self._read(0, BLOCK)

        # The hash tells apart two writes within one tick of the clock.
        times = (status.st_mtime_ns, status.st_ctime_ns)
        signature = (status.st_dev, status.st_ino, self.size, *times, hash(self._head))
        known = _Known(Encoding("utf-8")) if is_ascii else _known_about(signature)
        if known.encoding is None:
            known.encoding = guess_encoding(self._read(0, SAMPLE_BYTES), WESTERN_OR_ASIAN)
        self.encoding, self.encoding_doubtful = known.encoding
        self._ends_before = known.ends_before

        if is_binary(self._head, self.encoding):
            raise DevtoolsError(
                "binary_file",
                f"`{display_path(path)}` is a binary file of {self.size:,} bytes.",
                "Only text can be read" + (", and this holds NUL bytes." if 0 in self._head else "."),
            )
        head = self._head.decode(self.encoding, "ignore").removeprefix("\ufeff")
        if self.blocks > 1:
            head = head.removesuffix("\r")  # it could be half of a CRLF
        self.line_ends = _line_ends_of(head)
        self._redactor = redactor.for_file(path, head.replace("\r", "\n") if self.line_ends == "cr" else head)
        self.masks = PlacedMasks(1)  # those in the latest `text_from`

    def block(self, index: int) -> bytes:
        return self._head if index == 0 else self._read(index * BLOCK, BLOCK)

    def line_at(self, index: int, seconds: float = COUNT_SECONDS) -> int:
        """The line in which a block starts."""
        self._count(index, math.inf, seconds)
        return self._ends_before[index] + 1

    def block_of(self, line: int) -> int:
        """The block that holds the end of the previous line."""
        self._count(self.blocks, line - 1, COUNT_SECONDS)
        counted = range(len(self._ends_before))
        following = bisect.bisect_left(counted, line - 1, key=self._ends_before.__getitem__)
        return min(max(following - 1, 0), self.blocks - 1)

    def total_lines(self, seconds: float) -> int | None:
        """None if counting takes longer than `seconds`."""
        try:
            lines = self.line_at(self.blocks, seconds)
        except DevtoolsError:
            return None
        tail = self._in_single_bytes(self.block(self.blocks - 1)[-4:])
        ends_a_line = tail.endswith(b"\n") or (self.line_ends == "cr" and tail.endswith(b"\r"))
        is_empty = tail in (b"", codecs.BOM_UTF8)
        return lines - 1 if ends_a_line or is_empty else lines

    def text_from(self, line: int) -> Iterator[str]:
        """The redacted text from the start of a line to the end of the file, in pieces, with LF line ends."""
        start = max(self.block_of(line) - 1, 0)
        lines_to_skip = min(line - self.line_at(start), self.size + 1)
        self.masks = PlacedMasks(self.line_at(start))
        for piece in self._redacted(start):
            if lines_to_skip:
                *skipped, piece = piece.split("\n", lines_to_skip)
                lines_to_skip -= len(skipped)
            if not lines_to_skip:
                yield piece

    def _read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(min(length, self.size - offset))

    def _redacted(self, start: int) -> Iterator[str]:
        if self.blocks == 1:
            yield self.masks.join(self._redactor.split("".join(self._decoded(0))))
            return
        stream = self._redactor.stream(self.masks.join)
        yield from map(stream.feed, self._decoded(start))
        yield stream.close()

    def _decoded(self, start: int) -> Iterator[str]:
        """The text of each block from `start` on, without a BOM and with LF line ends."""
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        line_end = "\r" if self.line_ends == "cr" else "\r\n"
        held = ""  # a CR at the end of a block, whose LF may open the next
        for index in range(start, self.blocks):
            is_last = index == self.blocks - 1
            if index == 0:
                text = decoder.decode(self._head.removeprefix(codecs.BOM_UTF8), is_last)
                text = text.removeprefix("\ufeff")
            else:
                text = held + decoder.decode(self.block(index), is_last)
            held = "\r" if text.endswith("\r") and not is_last else ""
            yield text.removesuffix(held).replace(line_end, "\n")

    def _count(self, blocks: int, line_ends: float, seconds: float) -> None:
        """Count line ends until so many blocks are done, or so many line ends are found."""
        deadline = time.monotonic() + seconds
        before = self._ends_before
        while (index := len(before) - 1) < blocks and before[index] < line_ends:
            if time.monotonic() > deadline:
                raise DevtoolsError(
                    "still_counting",
                    f"The file is so large that only {before[index]:,} of its lines are counted so far.",
                    "Repeat the call to go on from there.",
                    retryable=True,
                )
            data = self._in_single_bytes(self.block(index))
            count = data.count(b"\n")
            if self.line_ends == "cr":
                count += data.count(b"\r")
            before[index + 1] = before[index] + count

    def _in_single_bytes(self, data: bytes) -> bytes:
        """A part of the file in a form in which a line end is one byte."""
        return data.decode(self.encoding, "replace").encode() if is_wide(self.encoding) else data


def _line_ends_of(head: str) -> str:
    if "\n" not in head and "\r" in head:
        return "cr"
    return "crlf" if "\r\n" in head else "lf"
