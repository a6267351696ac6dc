"""The values in a project's secret files, which are masked wherever else they turn up."""

import os
from collections.abc import Callable, Sequence

from devtools_mcp.redaction import Secret, secrets_in_file
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode_plain

MAX_FILES = 500
MAX_FILE_BYTES = 1 << 20


def secrets_of(
    root: str, secret_files: Sequence[str], to_text: Callable[[bytes], str] = decode_plain
) -> list[Secret]:
    """The server passes `text.decode`, and hands what it finds to each worker.

    A worker reads the files again, more cheaply, for those that are newer than the server's last look.
    """
    shallow_first = sorted(secret_files, key=lambda path: path.count("/"))
    secrets = []
    for path in shallow_first[:MAX_FILES]:
        if data := read_small(os.path.join(root, path), MAX_FILE_BYTES):
            secrets += secrets_in_file(os.path.basename(path), data, to_text)
    return secrets
