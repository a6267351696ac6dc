"""Project files as migrations read them: only inside the root, and each only once."""

import hashlib
import posixpath
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.text import decode
from devtools_mcp.workspace import hidden, opening, paths

MAX_FILE_BYTES = 32 << 20
MAX_ENTRIES = 20_000


class ProjectFiles:
    """Keeps the bytes that it first read, so that what was checked against a plan is what runs."""

    def __init__(self, project: Project) -> None:
        self.root = project.root
        self._hide = project.settings.files.hide
        self._read: dict[str, bytes] = {}
        self._absent: set[str] = set()

    def read(self, path: str) -> bytes:
        if path not in self._read:
            with paths.open_file(self.root, path, self._hide) as file:
                data = bytearray()
                while len(data) <= MAX_FILE_BYTES and (piece := file.read(1 << 20)):
                    data += piece
            if len(data) > MAX_FILE_BYTES:
                raise DevtoolsError(
                    "too_large",
                    f"`{paths.display_path(path)}` is larger than {MAX_FILE_BYTES >> 20} MB.",
                    "Split it into several migrations.",
                )
            self._read[path] = bytes(data)
        return self._read[path]

    def text(self, path: str) -> str:
        """Without a BOM and with `\\n` line ends, however it was saved."""
        text = decode(self.read(path)).replace("\r\n", "\n")
        return text if "\n" in text else text.replace("\r", "\n")

    def text_or_nothing(self, path: str) -> str:
        """For detection, which passes over what it cannot read."""
        try:
            return self.text(path)
        except DevtoolsError:
            return ""

    def digest(self, path: str) -> str:
        """Empty for a missing file, since a plan may depend on a file's absence too."""
        if not self.exists(path):
            return ""
        return hashlib.sha256(self.read(path)).hexdigest()

    def changed(self, digests: dict[str, str]) -> list[str]:
        return [path for path, known in digests.items() if self.digest(path) != known]

    def exists(self, path: str) -> bool:
        if path not in self._read and path not in self._absent:
            try:
                paths.find(self.root, path, self._hide)
            except DevtoolsError as error:
                if error.code != "not_found":
                    raise
                self._absent.add(path)
        return path not in self._absent

    def folder(self, path: str) -> "Folder":
        """Hidden files are listed too. Reading one then fails, which is safer than skipping a migration."""
        place = paths.find(self.root, path, self._hide)
        try:
            with opening.Folder.open(place.root, place.real) as opened:
                entries = [(entry.name, entry.is_dir(), entry.is_symlink()) for entry in opened.entries()]
        except OSError as error:
            raise paths.unreadable(place.path, error) from None
        if len(entries) > MAX_ENTRIES:
            raise DevtoolsError(
                "too_large",
                f"`{paths.display_path(place.path)}` holds more than {MAX_ENTRIES:,} entries.",
                "Keep migrations in a folder of their own.",
            )
        entries = sorted(entry for entry in entries if not entry[0].startswith("."))
        return Folder(
            files=self,
            path=place.path,
            names=[name for name, is_folder, _ in entries if not is_folder],
            folders=[name for name, is_folder, _ in entries if is_folder],
            links={name for name, _, is_link in entries if is_link},
        )

    def is_hidden(self, path: str) -> bool:
        return bool(hidden.reason(path, False, self._hide))


@dataclass(frozen=True)
class Folder:
    files: ProjectFiles
    path: str
    names: list[str]  # of its files, sorted
    folders: list[str]
    links: set[str]

    def join(self, *names: str) -> str:
        return posixpath.join(self.path, *names)
