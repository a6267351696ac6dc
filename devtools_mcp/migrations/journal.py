"""How far an apply got, for after a kill. Most history tables cannot say that a migration is half done."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.model import Entry, MigrationStatus
from devtools_mcp.migrations.target import Target
from devtools_mcp.storage import check_version, is_locked, private_folder, read_json, try_lock, write_json

VERSION = 1
_UNDO = "undo:"  # before the name of a migration that was being taken back
_HOW_TO_FINISH = (
    "Make its down step do the rest, and undo it again. "
    "If a person has repaired the database by hand, `devtools-mcp clean --all` forgets this, "
    "and also deletes the audit log, plans and SQLite backups."
)


class Journal:
    """Written before each step that could leave work behind, so that it never claims too little."""

    def __init__(self, target: Target, server: str, *, undoing: bool = False) -> None:
        self._path = target.project.state / "applies" / f"{target.key}.json"
        self._server = server
        self._prefix = _UNDO if undoing else ""

    @contextlib.contextmanager
    def writing(self, status: MigrationStatus) -> Iterator[None]:
        """Tells readers that the apply is alive, until this process ends in any way."""
        private_folder(self._path.parent)
        while (descriptor := try_lock(self._lock)) is None:
            time.sleep(0.01)  # a reader has it for a moment, or the previous apply is just ending
        try:
            notes = {entry.name: note for entry, note in self._interrupted(status)}
            notes |= {_UNDO + entry.name: note for entry, note in self._half_undone(status)}
            self._save(notes)
            yield
        finally:
            os.close(descriptor)

    def note(self, migration: str, left: str) -> None:
        moment = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        self._save({**self.unfinished(), self._prefix + migration: f"In the attempt of {moment}, {left}"})

    def note_on(self, migration: str) -> str | None:
        return self.unfinished().get(self._prefix + migration)

    def restore(self, migration: str, earlier: str | None) -> None:
        """Put back the note from before this attempt. None removes the note."""
        key = self._prefix + migration
        notes = self.unfinished()
        if notes.get(key) == earlier:
            return
        notes.pop(key, None)
        if earlier is not None:
            notes[key] = earlier
        self._save(notes)

    def unfinished(self) -> dict[str, str]:
        try:
            stored = read_json(self._path) or {}
            check_version(stored.get("version"), VERSION, self._path)
        except (OSError, ValueError):
            return {}
        return dict(stored["unfinished"]) if stored.get("server") == self._server else {}

    def is_being_written(self) -> bool:
        return is_locked(self._lock)

    def annotate(self, status: MigrationStatus, *, running: bool) -> None:
        if running:
            status.warnings.append("An apply is running now.")
        for entry, note in self._interrupted(status):
            if running:
                entry.state, entry.detail = "pending", "It is being applied now."
                status.drop_blockers("migration_failed")
            else:
                entry.state, entry.detail = "failed", note
                status.warnings.append(f"`{entry.name}` did not finish. {note}")
        for entry, note in self._half_undone(status):
            if running:
                entry.state, entry.detail = "applied", "It is being undone now."
                status.drop_blockers("migration_failed")
                continue
            entry.is_half_undone = entry.is_in_history  # unless the history itself marks the failure
            entry.state, entry.detail = "failed", f"Its undo did not finish. {note}"
            message = f"The undo of `{entry.name}` did not finish. {note}"
            status.blockers.append(DevtoolsError("undo_unfinished", message, _HOW_TO_FINISH))

    def _interrupted(self, status: MigrationStatus) -> list[tuple[Entry, str]]:
        """The notes that still hold. The migration may since be finished or repaired, or the database new."""
        notes = self.unfinished()
        begun = status.maybe_begun if status.has_history_table else []
        return [(entry, notes[entry.name]) for entry in begun if entry.name in notes]

    def _half_undone(self, status: MigrationStatus) -> list[tuple[Entry, str]]:
        notes = self.unfinished()
        have_run = [entry for entry in status.entries if entry.state != "pending"]
        return [(entry, notes[_UNDO + entry.name]) for entry in have_run if _UNDO + entry.name in notes]

    @property
    def _lock(self) -> Path:
        return self._path.with_suffix(".lock")

    def _save(self, unfinished: dict[str, str]) -> None:
        write_json(self._path, {"version": VERSION, "server": self._server, "unfinished": unfinished})
