"""Reads and writes a config file, keeping its encoding and following links."""

import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.editors.files.document import CannotEdit, Document
from devtools_mcp.editors.files.json_text import JsonText
from devtools_mcp.storage import read_small, write_atomically
from devtools_mcp.text import UNICODE, guess_encoding
from devtools_mcp.workspace import hidden

MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Saved:
    text: str | None = None  # None: there is no file
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.encoding, _errors(self.encoding))


def real_path(root: Path, name: str) -> Path:
    """Where a file really is. An absolute name is one of the user's own, and may be linked anywhere."""
    real = Path(os.path.realpath(root / name))
    if os.path.isabs(name):
        return real
    # A cloned repository could aim a link at any file of the user's.
    if not real.is_relative_to(root):
        raise CannotEdit("it is a link that leads out of the project")
    if hidden.reason(real.relative_to(root).as_posix(), is_folder=False):
        raise CannotEdit("it is a link to a secret file or to git's own data")
    return real


def read(path: Path) -> Saved:
    if not os.path.lexists(path):
        return Saved()
    data = read_small(path, MAX_BYTES)
    if data is None:
        raise CannotEdit(f"it is not a readable file of at most {MAX_BYTES >> 20} MB")
    # Bytes that are not UTF-8, as in a Windows-1252 comment, are kept as they are and written back.
    encoding = guess_encoding(data, UNICODE).name
    try:
        text = data.decode(encoding, _errors(encoding))
    except UnicodeError:
        raise CannotEdit(f"it is not valid {encoding.upper()} text") from None
    bom = "\ufeff".encode(encoding) if text.startswith("\ufeff") else b""
    return Saved(text.removeprefix("\ufeff"), encoding, bom)


def parse(name: str, text: str, indent: str = "  ") -> Document:
    if name.endswith(".toml"):
        from devtools_mcp.editors.files.toml_text import TomlText

        return TomlText(text)
    return JsonText(text, indent)


def require_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if nearest != path and not nearest.is_dir():
        raise CannotEdit(f"{nearest.name} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise CannotEdit("it is read-only" if nearest == path else "its folder is read-only")


def write(path: Path, data: bytes) -> None:
    """Write so that a full disk leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        write_atomically(path, data)
        return
    old = path.stat()
    # A trial copy shows that there is room, and who would own a new file.
    with tempfile.TemporaryFile(dir=path.parent) as trial:
        trial.write(data)
        new_owner = os.fstat(trial.fileno()).st_uid
    if old.st_nlink > 1 or old.st_uid != new_owner:
        path.write_bytes(data)  # replacing the file would break its hard links, or change its owner
    else:
        write_atomically(path, data, stat.S_IMODE(old.st_mode))


def _errors(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"
