"""Turns bytes into text, and makes text safe to pass on."""

import codecs
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

MAX_KEY_PARTS = 64

# What a file may be in. The last of each list is taken when none fits.
_WIDE = ("utf-32", "utf-16", "utf-16-le", "utf-16-be")
UNICODE = (*_WIDE, "utf-8-sig", "ascii", "utf-8")
# For SQL, settings and secret files. Stored checksums are of the decoded text, so this list must not grow.
WESTERN = (*UNICODE, "cp1252")
# For files that are only shown. More single-byte encodings would make short Windows-1252 files read wrong.
ASCII_BASED = ("ascii", "utf-8", "gb18030", "big5", "cp932", "euc-jp", "cp949", "cp1252")
WESTERN_OR_ASIAN = (*_WIDE, "utf-8-sig", *ASCII_BASED)
_SURE_FROM = 0.5  # chardet's confidence
# Logs hold colour codes and old source holds form feeds, which chardet would take for signs of binary data.
_WITHOUT_TERMINAL_CODES = bytes.maketrans(b"\a\b\v\f\x1a\x1b\x7f", b" " * 7)

ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)|[ -/]{0,2}[0-~])"
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Encoding(NamedTuple):
    name: str  # of a codec that can start in the middle of a file, and leaves a BOM in the text
    doubtful: bool = False


def guess_encoding(data: bytes, candidates: Sequence[str] = WESTERN) -> Encoding:
    """The one place that decides what bytes are in. The first call loads chardet's models, which is slow."""
    import chardet

    guess = chardet.detect(
        data.translate(_WITHOUT_TERMINAL_CODES),
        include_encodings=candidates,
        no_match_encoding=candidates[-1],
        max_bytes=len(data) + 1,
        compat_names=False,
    )
    name = guess["encoding"]
    if name is None or name in ("ascii", "utf-8-sig"):
        name = "utf-8"
    elif name in ("utf-16", "utf-32"):  # these stand for "as the BOM says"
        name += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    return Encoding(name, doubtful=guess["confidence"] < _SURE_FROM)


def decode(data: bytes, candidates: Sequence[str] = WESTERN) -> str:
    """A whole file as text, without its BOM. Line ends stay."""
    return decode_as(data, guess_encoding(data, candidates).name)


def decode_as(data: bytes, encoding: str) -> str:
    """The start of a file as text, without its BOM. What the encoding cannot read becomes U+FFFD."""
    # An editor that knows no UTF-8 keeps the BOM, and adds text in its own encoding.
    if data.startswith(codecs.BOM_UTF8):
        return data[len(codecs.BOM_UTF8) :].decode(encoding, "replace")
    return data.decode(encoding, "replace").removeprefix("\ufeff")


def decode_plain(data: bytes) -> str:
    """As UTF-8, for a test run's worker, where loading chardet would take longer than a rerun.

    BOMs and NULs are dropped, which leaves the ASCII in a UTF-16 file readable too.
    """
    return data.replace(b"\0", b"").lstrip(b"\xfe\xff").decode("utf-8-sig", "replace")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError. Very long dotted keys are refused first: tomllib's cost for them is quadratic."""
    import tomllib

    part = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
    if re.search(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{part}){{{MAX_KEY_PARTS}}}", text):
        raise ValueError(f"a key has more than {MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON on the wire cannot carry."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def strip_ansi(text: str) -> str:
    """A program's output without its colours and other escapes.

    Redact afterwards: taking an escape out can join two halves of a secret.
    """
    if "\x1b" in text:
        text = ESCAPE.sub("", text)
    return replace_controls(text)


def replace_controls(text: str) -> str:
    """Replace each control character with U+FFFD, so that it can neither drive a terminal nor hide words."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub("\ufffd", text)


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut in the middle. Redact first: a cut can split a secret."""
    if len(text) <= limit:
        return text
    mark = f" [...{len(text) - limit} characters cut...] "
    if limit < 2 * len(mark):
        return text[: max(limit - 3, 0)] + "..."
    kept = limit - len(mark)
    tail = kept // 3
    return text[: kept - tail] + mark + text[-tail:]


def few(names: list[str], count: int = 3) -> str:
    """The first names, and how many more there are."""
    listed = ", ".join(name[:120] for name in names[:count])
    return f"{listed} and {len(names) - count:,} more" if len(names) > count else listed


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
