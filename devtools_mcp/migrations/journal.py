"""How far an apply got, for after a kill. Most history tables cannot say that a migration is half done."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.migrations.model import Entry, MigrationStatus
from devtools_mcp.migrations.target import Target
from devtools_mcp.storage import check_version, private_folder, read_json, try_lock, write_json

VERSION = 1


class Journal:
    """Written before each step that could leave work behind, so that it never claims too little."""

    def __init__(self, target: Target, server: str) -> None:
        self._path = target.project.state / "applies" / f"{target.key}.json"
        self._server = server

    @contextlib.contextmanager
    def writing(self, survey: MigrationStatus) -> Iterator[None]:
        """Tells readers that the apply is alive, until this process ends in any way."""
        private_folder(self._path.parent)
        while (descriptor := try_lock(self._lock)) is None:
            time.sleep(0.01)  # a reader's glance, or the end of the apply that had the database's lock
        try:
            self._save({entry.name: note for entry, note in self._interrupted(survey)})
            yield
        finally:
            os.close(descriptor)

    def note(self, migration: str, left: str) -> None:
        moment = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        self._save({**self.unfinished(), migration: f"In the attempt of {moment}, {left}"})

    def restore(self, migration: str, earlier: str | None) -> None:
        """Back to what was known before this attempt, or (with None) to nothing."""
        known = self.unfinished()
        if known.get(migration) != earlier:
            known.pop(migration, None)
            self._save(known if earlier is None else {**known, migration: earlier})

    def unfinished(self) -> dict[str, str]:
        try:
            stored = read_json(self._path) or {}
            check_version(stored.get("version"), VERSION, self._path)
        except (OSError, ValueError):
            return {}
        return dict(stored["unfinished"]) if stored.get("server") == self._server else {}

    def annotate(self, survey: MigrationStatus) -> None:
        running = self._is_running()
        if running:
            survey.warnings.append("An apply is running now.")
        for entry, note in self._interrupted(survey):
            if running:
                entry.state, entry.detail = "pending", "It is being applied now."
                survey.blockers[:] = [each for each in survey.blockers if each.code != "migration_failed"]
            else:
                entry.state, entry.detail = "failed", note
                survey.warnings.append(f"`{entry.name}` did not finish. {note}")

    def _interrupted(self, survey: MigrationStatus) -> list[tuple[Entry, str]]:
        """Any other note is out of date: the migration was finished or repaired, or the database is new."""
        notes, begun = self.unfinished(), survey.maybe_begun if survey.managed else []
        return [(entry, notes[entry.name]) for entry in begun if entry.name in notes]

    @property
    def _lock(self) -> Path:
        return self._path.with_suffix(".lock")

    def _is_running(self) -> bool:
        if not self._lock.exists():
            return False
        if (descriptor := try_lock(self._lock)) is not None:
            os.close(descriptor)
        return descriptor is None

    def _save(self, unfinished: dict[str, str]) -> None:
        write_json(self._path, {"version": VERSION, "server": self._server, "unfinished": unfinished})
