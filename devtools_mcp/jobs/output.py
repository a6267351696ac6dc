"""A job's output on disk: redacted, bounded, and read back by the page."""

import codecs
import contextlib
import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.redaction import Redactor
from devtools_mcp.storage import read_small
from devtools_mcp.text import replace_controls, replace_surrogates, shorten, strip_ansi

HEAD_BYTES = 8 << 20
TAIL_BYTES = 1 << 20
DETAILS_BYTES = 16 << 20
DETAIL_CHARACTERS = 100_000  # for one test
LINE_CHARACTERS = 2000  # longer lines are read as several
_RUN_UP_BYTES = 64 << 10  # read before the tail and dropped, so that the tail starts inside no secret
_RECENT_CHARACTERS = 64 << 10
_APPENDIX = "appendix.txt"


class OutputWriter:
    """Keeps the start and the end of any amount of output. A full disk loses output, never the job."""

    def __init__(self, folder: Path, redactor: Redactor) -> None:
        self._folder = folder
        self._room = HEAD_BYTES
        self._details_room = DETAILS_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_bytes = self._dropped = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._redactor = redactor
        self._stream = redactor.stream()
        self.lost = False
        self.recent = ""  # the last of what was stored

    def use(self, redactor: Redactor) -> None:
        """Switch between two commands, not in the middle of one's output."""
        self.flush()
        self._redactor = redactor
        self._stream = redactor.stream()

    def write(self, chunk: bytes) -> None:
        head, rest = chunk[: self._room], chunk[self._room :]
        if head:
            self._room -= len(head)
            self._feed(head)
        if rest:
            self._tail.append(rest)
            self._tail_bytes += len(rest)
            while self._tail_bytes - len(self._tail[0]) > TAIL_BYTES + _RUN_UP_BYTES:
                self._dropped += len(self._tail[0])
                self._tail_bytes -= len(self._tail.popleft())

    def flush(self) -> None:
        """Store all that is held back. Call it when a command has ended."""
        tail = b"".join(self._tail)
        if self._dropped:
            # What the stream still holds may be half a secret, so it goes with the middle.
            run_up, text = (
                self._redactor.redact(strip_ansi(part.decode(errors="replace")))
                for part in (tail[:_RUN_UP_BYTES], tail)
            )
            self._store(f"\n[... about {self._dropped:,} bytes of output were not kept ...]\n")
            self._store(text[len(run_up) :])
        else:
            self._feed(tail, final=True)
            self._store(self._stream.close())
        self._tail.clear()
        self._decoder.reset()
        self._tail_bytes = self._dropped = 0
        self._unfinished = ""
        self._stream = self._redactor.stream()

    def stored(self) -> str:
        """All that was kept of the output, redacted."""
        try:
            return (self._folder / "output.log").read_bytes().decode(errors="replace")
        except OSError:
            return self.recent

    def detail(self, test: str, text: str) -> None:
        """Keep the full story of one test or problem."""
        if self._details_room > 0:
            test, text = (
                self._redactor.redact(strip_ansi(replace_surrogates(each))) for each in (test, text)
            )
            line = json.dumps({"test": test, "text": shorten(text, DETAIL_CHARACTERS)}) + "\n"
            self._details_room -= len(line)
            self._append("details.jsonl", line)

    def overview(self, text: str) -> None:
        """What a reader of the whole output sees first. It can be a plan, so no word is dropped."""
        self._append(
            "overview.txt", replace_controls(self._redactor.redact(replace_surrogates(text)))[:DETAILS_BYTES]
        )

    def appendix(self, text: str) -> None:
        """What a reader sees after the command's own output."""
        self._append(_APPENDIX, replace_controls(self._redactor.redact(replace_surrogates(text))))

    def _feed(self, data: bytes, final: bool = False) -> None:
        # Escapes go before redaction, as colour can split a secret; one cut by the chunk's end waits.
        text = self._unfinished + self._decoder.decode(data, final)
        escape = text.rfind("\x1b", max(len(text) - 64, text.rfind("\n"), 0))
        if final:
            cut = len(text)
        elif escape >= 0:
            cut = escape
        else:
            cut = len(text.removesuffix("\r"))  # its line feed may be in the next chunk
        self._unfinished = text[cut:]
        self._store(self._stream.feed(strip_ansi(text[:cut])))

    def _store(self, text: str) -> None:
        if text:
            self.recent = (self.recent + text)[-_RECENT_CHARACTERS:]
            self._append("output.log", text)

    def _append(self, name: str, text: str) -> None:
        try:
            with open(self._folder / name, "ab") as file:
                file.write(text.encode(errors="replace"))
        except OSError:
            self.lost = True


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
    return (read_small(folder / _APPENDIX, 64 << 20) or b"").decode(errors="replace")


def details(folder: Path) -> Iterator[tuple[str, str]]:
    with contextlib.suppress(FileNotFoundError), open(folder / "details.jsonl", "rb") as file:
        for line in file:
            with contextlib.suppress(
                ValueError, KeyError, TypeError, RecursionError
            ):  # unfinished or damaged
                entry = json.loads(line)
                yield str(entry["test"]), str(entry["text"])


def detail_lines(test: str, text: str) -> Iterator[str]:
    for line in (f"==== {test} ====", *text.rstrip("\n").split("\n"), ""):
        for start in range(0, len(line) or 1, LINE_CHARACTERS):
            yield line[start : start + LINE_CHARACTERS]
