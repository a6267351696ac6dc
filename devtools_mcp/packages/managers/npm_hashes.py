"""npm replaces a locked SHA-1 with the registry's SHA-512. The archive shows whether both mean the same."""

import base64
import hashlib
import re
from pathlib import Path

from devtools_mcp.packages.model import Package
from devtools_mcp.storage import read_small

_SHA512 = re.compile(r"sha512-([A-Za-z0-9+/]{86}==)")
_MAX_ARCHIVE_BYTES = 64 << 20


def rehashed(before: set[Package], after: set[Package], cache: Path) -> list[tuple[Package, Package]]:
    """Old and new entries that differ only in their hashes, all of which fit one archive in `cache`."""
    replaced = {old._replace(hashes=()): old for old in before - after if old.hashes}
    pairs = []
    for new in after - before:
        old = replaced.get(new._replace(hashes=()))
        if old and {*old.hashes, *new.hashes} <= _hashes_of_archive(new, cache):
            pairs.append((old, new))
    return pairs


def _hashes_of_archive(package: Package, cache: Path) -> set[str]:
    """Computed from its bytes. Empty if npm did not download it."""
    found = _SHA512.fullmatch(" ".join(package.hashes))
    if not found:
        return set()
    name = base64.b64decode(found[1]).hex()
    path = cache / "_cacache" / "content-v2" / "sha512" / name[:2] / name[2:4] / name[4:]
    archive = read_small(path, _MAX_ARCHIVE_BYTES)
    if archive is None:
        return set()
    digests = {kind: hashlib.new(kind, archive).digest() for kind in ("sha1", "sha512")}
    return {f"{kind}-{base64.b64encode(digest).decode()}" for kind, digest in digests.items()}
