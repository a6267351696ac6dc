"""Works out every change before any is made, so that it can be shown first."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.editors.files import disk, install_record
from devtools_mcp.editors.files.document import ABSENT, CannotEdit, newline_of
from devtools_mcp.editors.files.entries import MARK, Entry, File, OwnFile, SharedFile
from devtools_mcp.editors.files.indentation import json_indent, with_front_matter_laid_out
from devtools_mcp.editors.files.install_record import InstallRecord
from devtools_mcp.editors.files.merge import is_present, merge, recognise


@dataclass
class Change:
    name: str
    path: Path
    saved: disk.Saved
    text: str | None  # None: no file
    record: InstallRecord = field(default_factory=InstallRecord)
    ours: list[Entry] | None = None  # the entries that may be shown; None: the whole text is ours

    @property
    def verb(self) -> str:
        if self.text == self.saved.text:
            return "unchanged"
        if self.text is None:
            return "delete"
        return "create" if self.saved.text is None else "update"


class Plan:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.changes: list[Change] = []
        self.left_alone: dict[str, str] = {}  # file -> why
        self.notes: list[str] = []

    def want(self, file: File, possible: Sequence[Entry] = ()) -> None:
        """Plan the change to one file. If `file` has no entries or no text, ours are taken out.

        `possible` holds the entries of every profile, by which ours are recognised without a record.
        """
        try:
            change = self.open(file.name)
            for other in self.changes:
                if other.path == change.path:
                    self.notes.append(
                        f"{file.name} is the same file as {other.name}, and has that one's entries."
                    )
                    return
            if isinstance(file, OwnFile):
                _replace(change, with_front_matter_laid_out(self.root, file.text))
            else:
                self._merge(change, file, possible)
            self.add(change)
        except CannotEdit as why:
            self.left_alone[file.name] = str(why)

    def open(self, name: str) -> Change:
        path = disk.real_path(self.root, name)
        saved = disk.read(path)
        return Change(name, path, saved, saved.text)

    def add(self, change: Change) -> None:
        if change.verb != "unchanged":
            disk.require_writable(change.path)
        self.changes.append(change)

    def apply(self) -> None:
        for change in self.changes:
            if change.verb == "unchanged":
                continue
            try:
                if disk.read(change.path) != change.saved:
                    raise CannotEdit("it has changed since it was read")
                self._write(change)
            except (CannotEdit, OSError) as error:
                self.left_alone[change.name] = getattr(error, "strerror", None) or str(error)
        self.changes = [change for change in self.changes if change.name not in self.left_alone]

    def _merge(self, change: Change, file: SharedFile, possible: Sequence[Entry]) -> None:
        old = change.saved.text
        if old is None and not file.entries:
            return
        document = disk.parse(file.name, old or "", json_indent(self.root, file.name))
        untouched = document.text
        stored = install_record.load(change.path) if old is not None else None
        record = stored or InstallRecord()
        change.record = record
        recognised = recognise(document.data, possible)
        recorded = [entry for entry, _ in record.added]
        record.added += [(entry, ABSENT) for entry in recognised if entry not in recorded]
        if old is not None and untouched != old:  # parsing added `{}` to a file of comments only
            record.braces = untouched[len(old) :]
        change.ours = [*possible, *file.entries, *recorded]
        merge(document, file, record)
        if old is None:
            record.empty = {}
        if document.text == untouched:
            return
        change.text = document.text
        if stored is None:
            unwanted = [entry for entry in possible if entry not in file.entries]
            self._note_unsure(file.name, [entry for entry in unwanted if is_present(document.data, entry)])
        if file.entries:
            return
        # Our entries were taken out. So is whatever was only there to hold them.
        if record.braces and not document.data:
            change.text = document.text.removesuffix(record.braces)
        elif document.text.strip() in ("", "{}") and () not in record.empty:
            change.text = None

    def _note_unsure(self, name: str, left_in: list[Entry]) -> None:
        keys = sorted({".".join(entry.keys) for entry in left_in})
        if keys:
            self.notes.append(
                f"{name}: `{'`, `'.join(keys)}` may be yours or may come from an init "
                "on another machine, so it stays."
            )

    def _write(self, change: Change) -> None:
        if change.text is not None:
            disk.write(change.path, change.saved.encode(change.text))
        else:
            change.path.unlink()
            self._remove_empty_folders(change.path)
        install_record.save(change.path, change.record)

    def _remove_empty_folders(self, deleted: Path) -> None:
        for folder in deleted.parents:
            if self.root not in folder.parents or any(folder.iterdir()):
                break
            with contextlib.suppress(OSError):
                folder.rmdir()


def _replace(change: Change, text: str) -> None:
    old = change.saved.text
    if old and MARK not in old:
        if text:
            raise CannotEdit("init did not write it")
        return
    change.text = text.replace("\n", newline_of(old or "")) or None
