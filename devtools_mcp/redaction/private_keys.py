"""Private keys in PEM, OpenSSH, PGP and PuTTY form, masked line by line so that line numbers stay true.

A key may be mangled: wrapped at any width, broken up by spaces, cut short, or mixed with other output.
"""

import re
from collections.abc import Iterator

from devtools_mcp.redaction.masks import KEY, MASK, OPENING, Span
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.values import is_digest, is_word, looks_random

_MARKER = r"(?:BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]{1,3}"
_BASE64_RUN = r"(?:[A-Za-z0-9+/=]|\\/(?=.))+"
# Line ends as they are written: real, escaped once or more, or in XML.
_BREAK = r"\r?\n|\r|(?:\\{1,4}r)?\\{1,4}n|&#(?:10|xA);"
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset|Hash): "
_LONGEST_HEADER = 120
_FIRST_CHARACTERS = ("MII", "MIG", "MHc", "MC4", "b3B")  # of DER and of OpenSSH's format, in base64
_MARGIN = " \t\"'`,;+\\.#*|>-"  # what source code, comments and diffs put around a line
_LONG_RUN = 32  # a full line of a key has at least this much base64
_SHORTEST_NOISE = 12  # pieces of this length together can be told from words
_SHORTEST_RUN = 4
# After this many misses in a row a key is interrupted. A line of text is two, and any other one.
_MOST_MISSES = 4
# How far from its marker a key can reach; an 8192-bit RSA key has about 6,400 characters.
REACH = 16_000


def find_private_keys(text: str) -> Iterator[Span]:
    if "P" not in text or not compiled("P(?:RIVATE KEY|rivate-Lines)").search(text):
        return
    markers = list(compiled(_MARKER).finditer(text))
    for index, marker in enumerate(markers):
        previous = markers[index - 1] if index > 0 else None
        following = markers[index + 1] if index + 1 < len(markers) else None
        if not _is_end(marker):
            limit = following.start() if following else len(text)
            end = min(limit, marker.end() + REACH)
            yield from _after_start(text, _lines(text, marker.end(), end))
        elif previous is None or _is_end(previous):
            # The text starts inside the key, as a page or the tail of a log may.
            limit = previous.end() if previous else 0
            start = max(limit, marker.start() - REACH)
            yield from _before_end(text, list(_lines(text, start, marker.start())))


def _is_end(marker: re.Match[str]) -> bool:
    return marker[0].startswith("END")


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for found in compiled(_BREAK).finditer(text, start, end):
        yield start, found.start()
        start = found.end()
    yield start, end


def _after_start(text: str, lines: Iterator[tuple[int, int]]) -> Iterator[Span]:
    misses = 0
    has_begun = False
    for start, end in lines:
        if text.startswith("-----BEGIN", start, end):  # of a certificate, say
            return
        is_interrupted = misses > _MOST_MISSES
        runs = _runs(text, start, end)
        pieces = _pieces(runs, must_be_long=is_interrupted)
        if not pieces and (not is_interrupted or _is_lone_base64(runs)):
            pieces = [run for run in _last_piece(text, runs, end) if has_begun or _can_begin(run[0])]
        if pieces or f"{OPENING}private-key" in text[start:end]:
            yield from map(_span, pieces)
            has_begun = True
            misses = 0
        else:
            misses += _misses(text, start, end, runs)
            if misses > _MOST_MISSES and not has_begun:  # the marker is only being talked about
                return


def _before_end(text: str, lines: list[tuple[int, int]]) -> Iterator[Span]:
    misses = 0
    undecided: list[re.Match[str]] = []  # short lines that count only if more of the key comes before them
    for start, end in reversed(lines):
        runs = _runs(text, start, end)
        last = _last_piece(text, runs, end)
        pieces = _pieces(runs, must_be_long=False)
        if pieces or (last and _is_noise(last + undecided, shortest=8)):
            yield from map(_span, (pieces or last) + undecided)
            misses = 0
            undecided = []
        elif last and len(undecided) < _MOST_MISSES:
            undecided += last
        else:
            misses += _misses(text, start, end, runs)
        if misses > _MOST_MISSES:
            return


def _runs(text: str, start: int, end: int) -> list[re.Match[str]]:
    """The base64 on a line, outside any masks."""
    if compiled(_HEADER).search(text, start, end) and end - start < _LONGEST_HEADER:
        return []
    masks = [found.span() for found in compiled(MASK).finditer(text, start, end)]
    runs: list[re.Match[str]] = []
    for mask_start, mask_end in [*masks, (end, end)]:
        runs += compiled(_BASE64_RUN).finditer(text, start, mask_start)
        start = mask_end
    return [run for run in runs if run[0].strip("+/=")]


def _pieces(runs: list[re.Match[str]], *, must_be_long: bool) -> list[re.Match[str]]:
    """The parts of a key on one line, whatever indents, quotes or log prefixes surround them."""
    noisy = [index for index, run in enumerate(runs) if not _is_plain(run[0])]
    candidates = [runs[index] for index in noisy]
    has_full_line = any(_is_full_line(run[0]) for run in candidates)
    shortest = _SHORTEST_NOISE * 2 if must_be_long and len(runs) > 1 else _SHORTEST_NOISE
    if not has_full_line and not _is_noise(candidates, shortest):
        return []
    if must_be_long and all(is_digest(run[0]) for run in candidates):
        return []
    return runs[noisy[0] : noisy[-1] + 1]


def _last_piece(text: str, runs: list[re.Match[str]], line_end: int) -> list[re.Match[str]]:
    """The short line that ends a key, or what is left of a line where the key was cut off."""
    if not runs or _is_plain(runs[-1][0]) or text[runs[-1].end() : line_end].strip(_MARGIN):
        return []
    return [run for run in runs[-_MOST_MISSES:] if not _is_plain(run[0])]


def _is_lone_base64(runs: list[re.Match[str]]) -> bool:
    return len(runs) == 1 and len(runs[0][0]) >= _SHORTEST_NOISE and not is_digest(runs[0][0])


def _can_begin(run: str) -> bool:
    return run.startswith(_FIRST_CHARACTERS) or looks_random(run, shortest=8)


def _is_plain(run: str) -> bool:
    """A word, a number, or a time, such as a log puts before each line."""
    if len(run) < _SHORTEST_RUN - 1 or compiled(r"[0-9]+(?:T[0-9]+|Z|ms|s)?").fullmatch(run):
        return True
    is_cased_like_a_word = run.isalpha() and (run.islower() or run.istitle() or run.isupper())
    return is_cased_like_a_word and not run.startswith("MII") and (len(run) < _SHORTEST_RUN or is_word(run))


def _is_full_line(run: str) -> bool:
    return len(run) >= _LONG_RUN and _is_random(run, _LONG_RUN)


def _is_noise(runs: list[re.Match[str]], shortest: int) -> bool:
    joined = "".join(run[0] for run in runs)
    return not joined.islower() and _is_random(joined, shortest)


def _is_random(base64: str, shortest: int) -> bool:
    # OpenSSH keys hold stretches of zero bytes, which do not look random.
    return len(base64) >= shortest and ("AAAA" in base64 or looks_random(base64, min(shortest, 12)))


def _misses(text: str, start: int, end: int, runs: list[re.Match[str]]) -> int:
    if compiled(_HEADER).search(text, start, end):
        return 0
    has_text = len(runs) > 1 and any(len(run[0]) >= _SHORTEST_RUN for run in runs)
    return 2 if has_text else 1


def _span(run: re.Match[str]) -> Span:
    return Span(run.start(), run.end(), KEY, "private-key")
