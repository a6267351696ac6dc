"""One page of the changes: some files, and as much of their diff as fits."""

import hashlib
import itertools
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import patch
from devtools_mcp.git.confined import Git
from devtools_mcp.git.status import Change, Status
from devtools_mcp.redaction import Redactor
from devtools_mcp.text import WESTERN_OR_ASIAN, decode
from devtools_mcp.workspace import paths

FILES_ROOM = 8000
MAX_FILE_BYTES = 8 << 20
_ENTRY_BYTES = 80  # of JSON around a file's names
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
    stamp = f"{zlib.crc32(ascii([status.start, [each.names for each in status.changes]]).encode()):x}"
    first, skip = _position(cursor, stamp)
    files: list[Change] = []
    used = 0
    for change in status.changes[first:]:
        size = _ENTRY_BYTES + sum(_size(redactor.redact(paths.display_path(name))) for name in change.names)
        if files and used + size > FILES_ROOM:
            break
        files.append(change)
        used += size
    diffs = _Diffs(git, status, files, hide, redactor)
    lines: list[str] = []
    for index, change in enumerate(files, first):
        if skip:
            lines.append(f"[{diffs.named(change.path)}, continued]")
        for number, line in itertools.islice(enumerate(diffs.of(change)), skip, None):
            used += _size(line)
            if used > chars_left and len(lines) > 1:
                if number and number < 8 and index > first:  # not just a file's heading
                    del lines[-number:]
                    number = 0
                return Page(files, _text(lines), f"{index}.{number}.{stamp}")
            lines.append(line)
        skip = 0
    end = first + len(files)
    return Page(files, _text(lines), f"{end}.0.{stamp}" if end < len(status.changes) else None)


class _Diffs:
    def __init__(
        self, git: Git, status: Status, files: list[Change], hide: Sequence[str], redactor: Redactor
    ) -> None:
        self._git, self._status, self._hide, self._redactor = git, status, hide, redactor
        self._sections: dict[str, list[patch.Section]] = {}
        self._covered: set[str] = set()
        tracked = {name for change in files if change.status != "untracked" for name in change.names}
        if not tracked:
            return
        output = git.on_files(["diff", "--output", *_DIFF, status.start, "--", *sorted(tracked)])
        for section in patch.sections_of(output.result):
            names = [name.removeprefix(git.prefix) for name in (section.old_path, section.path)]
            # A name also selects what lies under it, where a folder was replaced by a file.
            if tracked.issuperset(names):
                self._sections.setdefault(names[1], []).append(section)
                self._covered.update(names)

    def named(self, path: str) -> str:
        return self._redactor.redact(paths.display_path(path))

    def of(self, change: Change) -> Iterator[str]:
        if change.status == "untracked":
            yield from self._untracked(change.path)
            return
        if self._covered.isdisjoint(change.names):
            yield f"[{self.named(change.path)}: no difference to show; its staged change may be undone]"
        for name in change.names:
            for section in self._sections.pop(name, []):
                old, new = (each.removeprefix(self._git.prefix) for each in (section.old_path, section.path))
                yield from self._heading(old, new, section.facts, bool(section.body))
                yield from ["[binary, or larger than 8 MB]"] * section.binary
                yield from patch.hunks_of(section.body, self._redactor)

    def _untracked(self, path: str) -> Iterator[str]:
        text, instead = self._content(path)
        yield from self._heading(path, path, ["new file (untracked)"], bool(text))
        yield from [f"[{instead}]"] if instead else patch.hunk_of_new_file(text, self._redactor)

    def _content(self, path: str) -> tuple[str, str]:
        """An untracked file's text, or what to say in its place."""
        if path.endswith("/"):
            return "", "a repository of its own"
        if os.path.islink(self._git.root / path):
            return "", "a link"
        try:
            with paths.open_file(self._git.root, path, self._hide) as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except (DevtoolsError, OSError):
            return "", "it cannot be read"
        if len(data) > MAX_FILE_BYTES or "\0" in (text := decode(data, WESTERN_OR_ASIAN))[:8000]:
            return "", "binary, or larger than 8 MB"
        blob = b"blob %d\0%s" % (len(data), data)
        ids = {hashlib.new(kind, blob, usedforsecurity=False).hexdigest() for kind in ("sha1", "sha256")}
        return (
            ("", "the content of a hidden file") if data and ids & self._status.hidden_objects else (text, "")
        )

    def _heading(self, old: str, new: str, facts: list[str], has_hunks: bool) -> Iterator[str]:
        old, new = self.named(old), self.named(new)
        yield f"diff --git a/{old} b/{new}"
        yield from facts
        yield from [f"rename from {old}", f"rename to {new}"] * (old != new)
        if has_hunks:
            yield "--- /dev/null" if any(fact.startswith("new file") for fact in facts) else f"--- a/{old}"
            yield "+++ /dev/null" if any(fact.startswith("deleted") for fact in facts) else f"+++ b/{new}"


def _position(cursor: str, stamp: str) -> tuple[int, int]:
    if not cursor:
        return 0, 0
    found = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9a-f]+)", cursor)
    if not found or found[3] != stamp:
        raise DevtoolsError(
            "invalid_cursor",
            "The cursor is out of date: other files have changed since, or the arguments differ.",
            "Start again without `cursor`.",
        )
    return int(found[1]), int(found[2])


def _size(text: str) -> int:
    return len(json.dumps(text))


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
