"""Downloads a locked package that has no wheel for this machine, and reads what its build will need."""

import hashlib
import io
import posixpath
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.managers.python_builds import requires_of
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.stage import Network, Stage
from devtools_mcp.storage import private_folder
from devtools_mcp.text import decode_plain
from devtools_mcp.toolchains.toolchain import toml_of

_MAX_MANIFEST_BYTES = 1 << 20


def download(stage: Stage, network: Network, name: str, archive: dict[str, str]) -> tuple[Path, list[str]]:
    """The archive's path, and its build requirements. `archive` is the lock file's `sdist`."""
    kind, _, digest = archive.get("hash", "").partition(":")
    if kind != "sha256" or "url" not in archive:
        raise Unsupported(f"{name} has no wheel for this machine, and uv.lock has no hash of its source.")
    data = network.releases.download(archive["url"])
    if hashlib.sha256(data).hexdigest() != digest:
        message = f"The source of {name} does not have the hash that uv.lock gives."
        raise DevtoolsError("lock_mismatch", message, "The lock file may have been edited: restore it.")
    path = private_folder(stage.folder / "sources") / posixpath.basename(urlsplit(archive["url"]).path)
    path.write_bytes(data)
    try:
        return path, requires_of(toml_of(decode_plain(_pyproject_in(data))))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError):
        raise Unsupported(f"The source of {name} is no archive that can be read.") from None


def _pyproject_in(data: bytes) -> bytes:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as zipped:
            names = list(filter(_is_pyproject, zipped.namelist()))
            return zipped.open(names[0]).read(_MAX_MANIFEST_BYTES) if names else b""
    with tarfile.open(fileobj=io.BytesIO(data)) as tarred:
        for member in tarred:
            if member.isfile() and _is_pyproject(member.name) and (file := tarred.extractfile(member)):
                return file.read(_MAX_MANIFEST_BYTES)
    return b""


def _is_pyproject(name: str) -> bool:
    return name.split("/")[1:] == ["pyproject.toml"]
