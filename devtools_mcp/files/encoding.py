"""Tells text from binary, and how the text is encoded, from a file's first bytes."""

import codecs
import re

from devtools_mcp.text import detect_encoding

WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
SNIFFED = 8000  # bytes in which a NUL means binary, as for git
_CONTROLS = bytes([*range(1, 7), *range(14, 26), *range(28, 32)])
_STRAY = re.compile("[\udc80-\udcff]")
_WINDOWS_1252 = [bytes([byte]).decode("cp1252", "replace") for byte in range(256)]


def sniff(head: bytes) -> str | None:
    """A codec that can start at any aligned offset; None for a binary file."""
    if head.startswith(WIDE_BOMS) or head.find(0, 0, SNIFFED) >= 0:
        return _wide(head)
    start = head[:SNIFFED]
    if head.startswith(b"%PDF-") or len(start) - len(start.translate(None, _CONTROLS)) > 4 + len(start) // 16:
        return None
    if head.isascii() or detect_encoding(head) != "cp1252":
        return "utf-8"
    # A log in UTF-8 with one stray byte is still UTF-8.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(head)
    stray = len(_STRAY.findall(text))
    proper = len(text) - len(text.encode("ascii", "ignore")) - stray
    return "utf-8" if proper > stray else "cp1252"


def _wide(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32-le" if head[0] else "utf-32-be"
    elif head.find(b"\0\0\0\0", 0, SNIFFED) >= 0:
        return None
    elif head.startswith(WIDE_BOMS):
        encoding = "utf-16-le" if head[0] == 0xFF else "utf-16-be"
    else:
        encoding = detect_encoding(head[:1024])
    if not encoding.endswith(("-le", "-be")):
        return None
    return None if "\0" in head[:SNIFFED].decode(encoding, "replace") else encoding


def is_wide(encoding: str) -> bool:
    return encoding.startswith(("utf-16", "utf-32"))


class Decoder:
    """Decodes a file in pieces. In UTF-8, a stray byte is read as Windows-1252."""

    def __init__(self, encoding: str) -> None:
        self._lenient = encoding == "utf-8"
        self._decoder = codecs.getincrementaldecoder(encoding)("strict" if self._lenient else "replace")

    def decode(self, data: bytes, final: bool) -> str:
        try:
            return self._decoder.decode(data, final)
        except UnicodeDecodeError:
            self._decoder.errors = "surrogateescape"
            text = self._decoder.decode(data, final)
            self._decoder.errors = "strict"
            return _STRAY.sub(lambda match: _WINDOWS_1252[ord(match[0]) - 0xDC00], text)
