"""One page of the changes: some files, and as much of their diff as fits."""

import itertools
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import size
from devtools_mcp.git import patch
from devtools_mcp.git.confined import Git
from devtools_mcp.git.differences import blob_id
from devtools_mcp.git.status import Change, Status
from devtools_mcp.redaction import Redactor, may_have_rules
from devtools_mcp.text import WESTERN_OR_ASIAN, decode
from devtools_mcp.workspace import paths

FILES_ROOM = 8000
MAX_FILE_BYTES = 8 << 20
_ENTRY_BYTES = 80  # of JSON around a file's names
_HEADING_LINES = 8  # a file with fewer lines on the page shows little but its heading
_DIFF = [
    *("--patch", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--submodule=short"),
    *("--ignore-submodules=dirty", "--src-prefix=a/", "--dst-prefix=b/", f"--unified={patch.WIDE_CONTEXT}"),
]


@dataclass(frozen=True)
class Page:
    files: list[Change]
    diff: str
    next_cursor: str | None


def read_page(
    git: Git, status: Status, hide: Sequence[str], redactor: Redactor, cursor: str, chars_left: int
) -> Page:
    checksum = _checksum(status)
    first, skip = _position(cursor, checksum)
    files, used = _files_that_fit(status.changes[first:], redactor)
    diffs = _Diffs(git, status, files, hide, redactor)
    lines: list[str] = []
    for index, change in enumerate(files, first):
        if skip:
            lines.append(f"[{diffs.shown_name(change.path)}, continued]")
        numbered = enumerate(diffs.lines_of(change))
        for number, line in itertools.islice(numbered, skip, None):
            used += size(line)
            if used > chars_left and len(lines) > 1:
                if 0 < number < _HEADING_LINES and index > first:  # move the whole file to the next page
                    del lines[-number:]
                    number = 0
                return Page(files, _text(lines), f"{index}.{number}.{checksum}")
            lines.append(line)
        skip = 0
    end = first + len(files)
    next_cursor = f"{end}.0.{checksum}" if end < len(status.changes) else None
    return Page(files, _text(lines), next_cursor)


def _checksum(status: Status) -> str:
    """Ties a cursor to this list of files."""
    names = [change.names for change in status.changes]
    checksum = zlib.crc32(ascii([status.start, status.end, names]).encode())
    return f"{checksum:x}"


def _files_that_fit(changes: list[Change], redactor: Redactor) -> tuple[list[Change], int]:
    """The first of the changes, and the room that their list takes."""
    files: list[Change] = []
    used = 0
    for change in changes:
        shown_names = [redactor.redact(paths.display_path(name)) for name in change.names]
        needed = _ENTRY_BYTES + sum(map(size, shown_names))
        if files and used + needed > FILES_ROOM:
            break
        files.append(change)
        used += needed
    return files, used


class _Diffs:
    def __init__(
        self, git: Git, status: Status, files: list[Change], hide: Sequence[str], redactor: Redactor
    ) -> None:
        self._checkout = git.checkout
        self._prefix = git.checkout.prefix
        self._hidden_objects = status.hidden_objects
        self._hide = hide
        self._redactor = redactor
        self._sections: dict[str, list[patch.Section]] = {}
        self._covered: set[str] = set()
        tracked = {name for change in files if change.status != "untracked" for name in change.names}
        if not tracked:
            return
        commits = [status.start, status.end] if status.end else [status.start]
        from_top = [self._prefix + name for name in sorted(tracked)]
        output = git.run(["diff", *_DIFF, *commits, "--", *from_top])
        for section in patch.sections_of(output.printed):
            old, new = self._paths_of(section)
            # A name also selects what lies under it, where a folder was replaced by a file.
            if old in tracked and new in tracked:
                self._sections.setdefault(new, []).append(section)
                self._covered.update((old, new))

    def shown_name(self, path: str) -> str:
        return self._redactor.redact(paths.display_path(path))

    def lines_of(self, change: Change) -> Iterator[str]:
        if change.status == "untracked":
            yield from self._untracked(change.path)
            return
        if self._covered.isdisjoint(change.names):
            yield f"[{self.shown_name(change.path)}: no difference to show; its staged change may be undone]"
        for name in change.names:
            for section in self._sections.pop(name, []):
                old, new = map(self.shown_name, self._paths_of(section))
                yield from patch.heading(old, new, section.facts, has_hunks=bool(section.body))
                if section.binary:
                    yield "[binary, or larger than 8 MB]"
                yield from patch.hunks_of(section.body, self._redactor_for(self._paths_of(section)[1]))

    def _redactor_for(self, path: str) -> Redactor:
        """A hunk far below a table's heading does not show it, so the file is asked."""
        head = self._content(path)[0] if may_have_rules(path) else ""
        return self._redactor.for_file(path, head)

    def _paths_of(self, section: patch.Section) -> tuple[str, str]:
        """The old and the new one, from the root."""
        return section.old_path.removeprefix(self._prefix), section.path.removeprefix(self._prefix)

    def _untracked(self, path: str) -> Iterator[str]:
        text, instead = self._content(path)
        name = self.shown_name(path)
        yield from patch.heading(name, name, ["new file (untracked)"], has_hunks=bool(text))
        if instead:
            yield f"[{instead}]"
        else:
            yield from patch.hunk_of_new_file(text, self._redactor.for_file(path, text))

    def _content(self, path: str) -> tuple[str, str]:
        """An untracked file's text, or what to say in its place."""
        if path.endswith("/"):
            return "", "a repository of its own"
        if os.path.islink(self._checkout.root / path):
            return "", "a link"
        try:
            with paths.open_file(self._checkout.root, path, self._hide) as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except (DevtoolsError, OSError):
            return "", "it cannot be read"
        text = text_of(data) if len(data) <= MAX_FILE_BYTES else None
        if text is None:
            return "", "binary, or larger than 8 MB"
        if data and blob_id(data, self._checkout.hash_name) in self._hidden_objects:
            return "", "the content of a hidden file"
        return text, ""


def _position(cursor: str, checksum: str) -> tuple[int, int]:
    """The file to start at, and how many of its lines were shown already."""
    if not cursor:
        return 0, 0
    found = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9a-f]+)", cursor)
    if not found or found[3] != checksum:
        raise DevtoolsError(
            "invalid_cursor",
            "The cursor is out of date: other files have changed since, or the arguments differ.",
            "Start again without `cursor`.",
        )
    return int(found[1]), int(found[2])


def text_of(data: bytes) -> str | None:
    """None for a binary file."""
    text = data.decode() if data.isascii() and b"\0" not in data else decode(data, WESTERN_OR_ASIAN)
    return None if "\0" in text[:8000] else text


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
