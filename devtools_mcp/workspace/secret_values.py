"""The values in a project's secret files, which are masked wherever else they turn up."""

import os
import re
from collections.abc import Callable, Mapping, Sequence

from devtools_mcp.redaction import Secret, kind_of_file, secrets_in_file, secrets_in_named_file
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode_plain
from devtools_mcp.workspace.hidden import is_example, is_secret_file
from devtools_mcp.workspace.listings import Listing, join

MAX_FILES = 500
MAX_FILE_BYTES = 1 << 20
_MAX_NAMED_BYTES = 16_000
_SECRET_WORD = "pass|pw|secret|token|key|cred"  # most folders are passed over at once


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


def named_for_secrets(listings: Mapping[str, Listing]) -> list[str]:
    """The files whose path says that they hold a secret, as `secrets/db_password.txt` does."""
    named = []
    for folder, listing in listings.items():
        if not re.search(_SECRET_WORD, f"{folder}/{listing.joined_files}".lower()):
            continue
        for name in listing.files:
            if kind_of_file(join(folder, name)) and not is_example(name) and not is_secret_file(name):
                named.append(join(folder, name))
    return sorted(named, key=lambda path: path.count("/"))[:MAX_FILES]


def secrets_of_named(root: str, paths: Sequence[str]) -> list[Secret]:
    secrets = []
    for path in paths:
        if data := read_small(os.path.join(root, path), _MAX_NAMED_BYTES):
            secrets += secrets_in_named_file(path, data)
    return secrets
