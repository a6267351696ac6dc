"""Text as people save it, made safe to pass on."""

import codecs
import re
from typing import Any

MAX_KEY_PARTS = 64

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)|[ -/]{0,2}[0-~])"
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def detect_encoding(data: bytes, *, whole: bool = True) -> str:
    """The encoding of a file, from all of its bytes or (`whole=False`) its first ones."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    head = data[:1024]
    if len(head) >= 4 and b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        if odd * 3 > len(head) and even * 20 < odd:
            return "utf-16-le"
        if even * 3 > len(head) and odd * 20 < even:
            return "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=whole)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252 as text, without its BOM. Line ends stay."""
    return data.decode(detect_encoding(data), errors="replace")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError. tomllib alone takes time and memory by the square of a key's parts."""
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
    """A program's output without its colours and other escapes. That can join a secret up: redact next."""
    return replace_controls(ESCAPE.sub("", text) if "\x1b" in text else text)


def replace_controls(text: str) -> str:
    """With a mark for each control character, so that it can neither drive a terminal nor hide words."""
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
    room = limit - len(mark)
    tail = room // 3
    return text[: room - tail] + mark + text[-tail:]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
