"""Downloads a package that has no wheel for this machine, and reads what its build will need."""

import hashlib
import io
import posixpath
import re
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.managers.python_build_needs import FILES, requires_of
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.stage import Network, Stage
from devtools_mcp.storage import private_folder
from devtools_mcp.text import decode_plain

_MAX_MANIFEST_BYTES = 1 << 20
_BUILD_FILES = re.compile("|".join(map(re.escape, FILES)))


def download(stage: Stage, network: Network, name: str, archive: dict[str, str]) -> tuple[Path, list[str]]:
    """The archive's path, and its build requirements. `archive` is the lock file's `sdist`."""
    kind, _, digest = archive.get("hash", "").partition(":")
    if kind != "sha256" or "url" not in archive:
        raise Unsupported(
            f"{name} has no wheel for this machine, and the lock file has no hash of its source."
        )
    data = network.releases.download(archive["url"])
    if hashlib.sha256(data).hexdigest() != digest:
        message = f"The source of {name} does not have the hash that the lock file gives."
        raise DevtoolsError("lock_mismatch", message, "The lock file may have been edited: restore it.")
    path = private_folder(stage.folder / "sources") / posixpath.basename(urlsplit(archive["url"]).path)
    path.write_bytes(data)
    files = texts_in(name, data, _BUILD_FILES)
    return path, requires_of(lambda wanted: files.get(wanted, ""))


def texts_in(name: str, data: bytes, wanted: re.Pattern[str]) -> dict[str, str]:
    """The archive's files whose path below its top folder matches."""
    try:
        return {path: decode_plain(content) for path, content in _files_in(data, wanted).items()}
    except (tarfile.TarError, zipfile.BadZipFile, EOFError):
        raise Unsupported(f"The source of {name} is no archive that can be read.") from None


def _files_in(data: bytes, wanted: re.Pattern[str]) -> dict[str, bytes]:
    files = {}
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as zipped:
            for path in zipped.namelist():
                if wanted.fullmatch(name := path.partition("/")[2]):
                    files[name] = zipped.open(path).read(_MAX_MANIFEST_BYTES)
        return files
    with tarfile.open(fileobj=io.BytesIO(data)) as tarred:
        for member in tarred:
            name = member.name.partition("/")[2]
            if member.isfile() and wanted.fullmatch(name) and (file := tarred.extractfile(member)):
                files[name] = file.read(_MAX_MANIFEST_BYTES)
    return files
