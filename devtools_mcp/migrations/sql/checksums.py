"""The SHA-256 that Prisma and Drizzle keep of a migration's file."""

import hashlib

from devtools_mcp.migrations.files import ProjectFiles
from devtools_mcp.text import guess_encoding


def of_file(files: ProjectFiles, path: str) -> str:
    """Of the bytes. Those tools read only UTF-8, so any other file counts as that."""
    data = files.read(path)
    if guess_encoding(data).name != "utf-8":
        data = files.text(path).encode()
    return hashlib.sha256(data).hexdigest()


def matches(files: ProjectFiles, path: str, checksum: object) -> bool:
    """Line ends and a BOM do not count."""
    if checksum == of_file(files, path):
        return True
    text = files.text(path)
    forms = [text, text.replace("\n", "\r\n")]
    forms += ["\ufeff" + form for form in forms]
    return any(checksum == hashlib.sha256(form.encode()).hexdigest() for form in forms)
