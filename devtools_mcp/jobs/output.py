"""A job's output on disk: redacted, bounded, and read back by the page."""

import codecs
import contextlib
import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.jobs import images
from devtools_mcp.redaction import Redactor
from devtools_mcp.storage import read_small, write_atomically
from devtools_mcp.text import replace_controls, replace_surrogates, shorten, strip_ansi

HEAD_BYTES = 8 << 20
TAIL_BYTES = 1 << 20
DETAILS_BYTES = 16 << 20
DETAIL_CHARACTERS = 100_000  # for one test
LINE_CHARACTERS = 2000  # longer lines are read as several
# Kept before the tail, redacted with it and then dropped, so that the tail never starts inside a secret.
_LEAD_IN_BYTES = 64 << 10
_MAX_ESCAPE_CHARACTERS = 64
_MAX_APPENDIX_BYTES = 64 << 20
_RECENT_CHARACTERS = 64 << 10
_APPENDIX = "appendix.txt"


class OutputWriter:
    """Keeps the start and the end of any amount of output. A full disk loses output, never the job."""

    def __init__(self, folder: Path, redactor: Redactor) -> None:
        self._folder = folder
        self._head_room = HEAD_BYTES
        self._details_room = DETAILS_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_bytes = 0
        self._dropped = 0  # bytes between the head and the tail
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""  # text that waits for the next chunk
        self._redactor = redactor
        self._stream = redactor.stream()
        self.lost = False
        self.image_count = 0
        self.recent = ""  # the last of what was stored
        self.count = 0  # of the characters that were ever stored
        self.rolls = False  # for a job with no end: keep the newest output, and store it at once
        self._bytes_in_file = 0

    def use(self, redactor: Redactor) -> None:
        """Change the redactor. Do that between two commands, not in the middle of one's output."""
        self.flush()
        self._redactor = redactor
        self._stream = redactor.stream()

    def write(self, chunk: bytes) -> None:
        if self.rolls:
            self._feed(chunk)
            return
        head, rest = chunk[: self._head_room], chunk[self._head_room :]
        if head:
            self._head_room -= len(head)
            self._feed(head)
        if rest:
            self._tail.append(rest)
            self._tail_bytes += len(rest)
            while self._tail_bytes - len(self._tail[0]) > TAIL_BYTES + _LEAD_IN_BYTES:
                oldest = self._tail.popleft()
                self._dropped += len(oldest)
                self._tail_bytes -= len(oldest)

    def flush(self) -> None:
        """Store all that is held back. Call it when a command has ended."""
        tail = b"".join(self._tail)
        if self._dropped:
            # What the stream still holds may be half a secret, so it is dropped with the middle.
            lead_in = self._redact_bytes(tail[:_LEAD_IN_BYTES])
            text = self._redact_bytes(tail)
            self._store(f"\n[... about {self._dropped:,} bytes of output were not kept ...]\n")
            self._store(text[len(lead_in) :])
        else:
            self._feed(tail, final=True)
            self._store(self._stream.close())
        self._tail.clear()
        self._decoder.reset()
        self._tail_bytes = 0
        self._dropped = 0
        self._unfinished = ""
        self._stream = self._redactor.stream()

    def stored(self) -> str:
        """All that was kept of the output, redacted."""
        try:
            return (self._folder / "output.log").read_bytes().decode(errors="replace")
        except OSError:
            return self.recent

    def detail(self, test: str, text: str) -> None:
        """Store the full text of one test or problem, such as its traceback."""
        if self._details_room <= 0:
            return
        test = self._redactor.redact(strip_ansi(replace_surrogates(test)))
        text = self._redactor.redact(strip_ansi(replace_surrogates(text)))
        line = json.dumps({"test": test, "text": shorten(text, DETAIL_CHARACTERS)}) + "\n"
        self._details_room -= len(line)
        self._append("details.jsonl", line)

    def image(self, test: str, data: bytes) -> None:
        """Store a screenshot of one test."""
        kind = images.kind_of(data)
        if not kind or self.image_count >= images.MAX_IMAGES:
            return
        try:
            (self._folder / f"image-{self.image_count}.{kind}").write_bytes(data)
        except OSError:
            self.lost = True
            return
        test = self._redactor.redact(strip_ansi(replace_surrogates(test)))
        self._append(images.INDEX, json.dumps(test) + "\n")
        self.image_count += 1

    def overview(self, text: str) -> None:
        """What a reader of the whole output sees first."""
        self._append("overview.txt", self._redact_whole(text)[:DETAILS_BYTES])

    def appendix(self, text: str) -> None:
        """What a reader sees after the command's own output."""
        self._append(_APPENDIX, self._redact_whole(text))

    def _redact_whole(self, text: str) -> str:
        """Escapes are replaced, not stripped: the text can be a plan, which must lose no word."""
        redacted = self._redactor.redact(replace_surrogates(text))
        return replace_controls(redacted)

    def _redact_bytes(self, data: bytes) -> str:
        text = strip_ansi(data.decode(errors="replace"))
        return self._redactor.redact(text)

    def _feed(self, data: bytes, final: bool = False) -> None:
        text = self._unfinished + self._decoder.decode(data, final)
        cut = len(text) if final else _finished_length(text)
        self._unfinished = text[cut:]
        # Escapes are stripped before redaction, as colour can split a secret.
        self._store(self._stream.feed(strip_ansi(text[:cut])))

    def _store(self, text: str) -> None:
        if text:
            self.recent = (self.recent + text)[-_RECENT_CHARACTERS:]
            self.count += len(text)
            self._append("output.log", text)
            self._bytes_in_file += len(text) if text.isascii() else len(text.encode(errors="replace"))
            if self.rolls and self._bytes_in_file > HEAD_BYTES:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        path = self._folder / "output.log"
        self._bytes_in_file = TAIL_BYTES
        try:
            newest = path.read_bytes()[-TAIL_BYTES:]
            write_atomically(path, b"[... older output was not kept ...]\n" + newest, 0o600)
        except OSError:
            self.lost = True

    def _append(self, name: str, text: str) -> None:
        try:
            with open(self._folder / name, "ab") as file:
                file.write(text.encode(errors="replace"))
        except OSError:
            self.lost = True


def _finished_length(text: str) -> int:
    """Without an escape or a carriage return at its end, whose rest may be in the next chunk."""
    earliest = max(len(text) - _MAX_ESCAPE_CHARACTERS, text.rfind("\n"), 0)
    escape = text.rfind("\x1b", earliest)
    if escape >= 0:
        return escape
    return len(text.removesuffix("\r"))


def all_lines(folder: Path) -> Iterator[str]:
    for name in ("overview.txt", "output.log", _APPENDIX):
        with (
            contextlib.suppress(FileNotFoundError),
            open(folder / name, encoding="utf-8", errors="replace") as file,
        ):
            while line := file.readline(LINE_CHARACTERS):
                yield line.removesuffix("\n")
    for test, text in details(folder):
        yield from detail_lines(test, text)


def appendix_of(folder: Path) -> str:
    data = read_small(folder / _APPENDIX, _MAX_APPENDIX_BYTES) or b""
    return data.decode(errors="replace")


def details(folder: Path) -> Iterator[tuple[str, str]]:
    with contextlib.suppress(FileNotFoundError), open(folder / "details.jsonl", "rb") as file:
        for line in file:
            # A line may be unfinished or damaged.
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                entry = json.loads(line)
                yield str(entry["test"]), str(entry["text"])


def detail_lines(test: str, text: str) -> Iterator[str]:
    body = text.rstrip("\n").split("\n")
    for line in (f"==== {test} ====", *body, ""):
        if not line:
            yield line
        for start in range(0, len(line), LINE_CHARACTERS):
            yield line[start : start + LINE_CHARACTERS]
