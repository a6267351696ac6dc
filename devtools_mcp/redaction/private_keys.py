"""Private keys in PEM, OpenSSH, PGP and PuTTY form, masked line by line so that line numbers stay true."""

import re
from collections.abc import Iterator

from devtools_mcp.redaction.masks import KEY, Span
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.values import looks_random

_MARKER = r"(?:BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]{1,3}"
_BASE64_RUN = r"(?:[A-Za-z0-9+/=]|\\/(?=.))+"
# Line ends as they are written: real, escaped once or more, or in XML.
_BREAK = r"\r?\n|\r|(?:\\{1,4}r)?\\{1,4}n|&#(?:10|xA);"
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset|Hash): "
_LONG_RUN = 32  # a full line of a key has at least this much base64
_SHORTEST_RUN = 4
# The search ends after this many misses in a row. A blank line is one miss, and a line of other text two.
_MOST_MISSES = 4
# How far from its marker a key can reach; an 8192-bit RSA key has about 6,400 characters.
REACH = 16_000


def find_private_keys(text: str, lowered: str) -> Iterator[Span]:
    if "private" not in lowered:
        return
    if "PRIVATE KEY" not in text and "Private-Lines" not in text:
        return
    markers = list(compiled(_MARKER).finditer(text))
    for index, marker in enumerate(markers):
        previous = markers[index - 1] if index > 0 else None
        following = markers[index + 1] if index + 1 < len(markers) else None
        if not _is_end(marker):
            limit = following.start() if following else len(text)
            end = min(limit, marker.end() + REACH)
            yield from _key_lines(text, _lines(text, marker.end(), end))
        elif previous is None or _is_end(previous):
            # The text starts inside the key, as a page or the tail of a log may.
            limit = previous.end() if previous else 0
            start = max(limit, marker.start() - REACH)
            lines = list(_lines(text, start, marker.start()))
            yield from _key_lines(text, reversed(lines), backward=True)


def _is_end(marker: re.Match[str]) -> bool:
    return marker[0].startswith("END")


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for found in compiled(_BREAK).finditer(text, start, end):
        yield start, found.start()
        start = found.end()
    yield start, end


def _key_lines(text: str, lines: Iterator[tuple[int, int]], *, backward: bool = False) -> Iterator[Span]:
    """The base64 on the lines next to a marker, whatever indents, quotes or log prefixes surround it."""
    misses = 0
    seen_full_line = False
    undecided: list[Span] = []  # going backward: short lines that count only if a full line comes next
    for start, end in lines:
        runs = list(compiled(_BASE64_RUN).finditer(text, start, end))
        long_runs = [run for run in runs if _is_full_line(run[0])]
        is_last_line = bool(runs) and _is_last_line(runs[-1][0], text[runs[-1].end() : end])
        if long_runs:
            yield from map(_span, long_runs)
            yield from undecided
            if len(long_runs) > 1:
                yield from _last_piece(runs, after=long_runs[-1])
            misses = 0
            seen_full_line = True
            undecided = []
        elif is_last_line and seen_full_line:
            if backward:  # only the end of a key is short, so this line is not part of it
                return
            yield _span(runs[-1])
            misses += 2
        elif is_last_line and backward and len(undecided) < 2:
            if looks_random(runs[-1][0], shortest=8):
                yield _span(runs[-1])
            else:
                undecided.append(_span(runs[-1]))
        elif not compiled(_HEADER).search(text, start, end):
            has_text = any(len(run[0]) >= _SHORTEST_RUN for run in runs)
            misses += 2 if has_text else 1
        if misses > _MOST_MISSES:
            return


def _span(run: re.Match[str]) -> Span:
    return Span(run.start(), run.end(), KEY, "private-key")


def _last_piece(runs: list[re.Match[str]], after: re.Match[str]) -> Iterator[Span]:
    """A key on one line has spaces for line ends, and its last piece is short."""
    for run in runs:
        if run.start() == after.end() + 1 and len(run[0]) >= _SHORTEST_RUN:
            yield _span(run)


def _is_full_line(run: str) -> bool:
    # OpenSSH keys hold stretches of zero bytes, which do not look random.
    return len(run) >= _LONG_RUN and ("AAAA" in run or looks_random(run))


def _is_last_line(run: str, rest_of_line: str) -> bool:
    """The short line that ends a key, or what is left of a line where the key was cut off."""
    is_word = run.isalpha() and (run.islower() or run.istitle() or run.isupper())
    ends_line = not rest_of_line.strip("\"'`,;+\\ .-")
    return len(run) >= _SHORTEST_RUN and not is_word and ends_line
