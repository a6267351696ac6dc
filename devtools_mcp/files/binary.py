"""Tells text from binary data, by a file's first bytes."""

import codecs

CHECKED_BYTES = 8000  # a NUL among these means binary, as it does for git
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UTF_32_BOMS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_RARE_IN_TEXT = bytes([*range(1, 7), *range(14, 26), *range(28, 32)])


def is_binary(head: bytes, encoding: str) -> bool:
    """Whether a file is binary even when read in its likeliest encoding."""
    start = head[:CHECKED_BYTES]
    if is_wide(encoding):
        return is_surely_binary(start) or "\0" in start.decode(encoding, "replace")
    if b"\0" in start or start.startswith(b"%PDF-"):
        return True
    controls = len(start) - len(start.translate(None, _RARE_IN_TEXT))
    return controls > 4 + len(start) // 16


def is_surely_binary(head: bytes) -> bool:
    """True for most binary files, without the cost of guessing an encoding."""
    # Even in UTF-16, three NUL bytes in a row hold a NUL character.
    return head.find(b"\0\0\0", 0, CHECKED_BYTES) >= 0 and not head.startswith(_UTF_32_BOMS)


def is_binary_or_wide(head: bytes) -> bool:
    """If not, the ASCII in the file can be searched for as it is."""
    return head.find(0, 0, CHECKED_BYTES) >= 0 or head.startswith(_WIDE_BOMS)


def is_wide(encoding: str) -> bool:
    return encoding.startswith(("utf-16", "utf-32"))
