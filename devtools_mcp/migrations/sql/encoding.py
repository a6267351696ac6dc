"""Keeps a file that is not clean UTF-8 from putting garbled text into the database unseen."""

import codecs

from devtools_mcp.databases.splitter import Statement
from devtools_mcp.text import guess_encoding


def line_with_stray_byte(data: bytes) -> int | None:
    """The line of the first byte that no one encoding of the file can account for."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.isascii() and b"\0" not in data:
        return None
    encoding = guess_encoding(data).name
    # Windows-1252 takes nearly any bytes. If some are well-formed UTF-8, it would turn `ë` into `Ã«`.
    if encoding == "cp1252" and not data.decode("utf-8", "ignore").isascii():
        encoding = "utf-8"
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        return data[: error.start].decode(encoding, "replace").count("\n") + 1
    return None


def notes(data: bytes, statements: list[Statement]) -> list[str]:
    """Another single-byte encoding reads as Windows-1252 too, so the note shows what came of it."""
    if guess_encoding(data).name != "cp1252":
        return []
    note = "It is not UTF-8, and was read as Windows-1252."
    for statement in statements:
        text = f"{statement.sql}\n{statement.data or ''}"
        for number, line in enumerate(text.split("\n"), statement.line):
            if not line.isascii():
                return [f"{note} Line {number} then reads: {line.strip()}"]
    return [note]
