"""Where change sets and the means to undo them are kept. File content is stored as it is, unredacted."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from devtools_mcp.changes.model import CHUNK_BYTES, ChangeSet, Entry
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.store import JOB_ID
from devtools_mcp.storage import check_version, private_folder, read_json, write_json

VERSION = 1
KEEP_SECONDS = 7 * 24 * 3600
KEEP_SETS = 100
KEEP_SET_BYTES = 1 << 30
MAX_UNDO_BYTES = 2 << 30  # for all of a project's applies; none of it is dropped before its time

_UNFINISHED_SECONDS = 2 * 3600  # content with no record may be that of a job which is still working


class ChangeStore:
    """Each record, NAME.json, has its content in NAME.pack."""

    def __init__(self, project_state: Path) -> None:
        self.folder = project_state / "changes"
        self.journal = self.folder / "journal.json"  # there while the project is being written
        self.lock = self.folder / "lock"
        self._sets = self.folder / "sets"
        self._undo = self.folder / "undo"

    def new_pack(self, name: str) -> BinaryIO:
        """`name` is relative to the store, as in an Entry."""
        path = self.folder / name
        private_folder(path.parent)
        return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")

    def save(self, changes: ChangeSet) -> None:
        record = {
            "version": VERSION,
            "entries": changes.entries,
            "skipped": changes.skipped,
            "searched_for": changes.searched_for,
        }
        write_json(private_folder(self._sets) / f"{changes.job_id}.json", record)
        self.prune()

    def load(self, job_id: str) -> ChangeSet | None:
        record = read_record(self._sets / f"{job_id}.json") if JOB_ID.fullmatch(job_id) else None
        if record is None:
            return None
        skipped, searched_for = record.get("skipped", {}), record.get("searched_for", "")
        return ChangeSet(job_id, record["entries"], skipped, searched_for=searched_for)

    def discard(self, job_id: str) -> None:
        _remove(self._sets / f"{job_id}.json")

    def job_ids(self) -> list[str]:
        """Of the jobs that have a change set or can be undone, newest first."""
        records = [*self._sets.glob("*.json"), *self._undo.glob("*.json")]
        return sorted({path.name.partition(".")[0] for path in records}, reverse=True)

    def undo_records(self, job_id: str) -> list[Path]:
        """One for each apply of that job's changes."""
        return sorted(self._undo.glob(f"{job_id}.*.json")) if JOB_ID.fullmatch(job_id) else []

    def discard_undo(self, record: Path) -> None:
        _remove(record)

    def undo_bytes_left(self) -> int:
        import shutil

        used = sum(_size(path) for path in self._undo.glob("*"))
        return min(MAX_UNDO_BYTES - used, shutil.disk_usage(self.folder).free)

    def prune(self) -> None:
        used = 0
        for position, record in enumerate(sorted(self._sets.glob("*.json"), reverse=True)):
            used += _size(record) + _size(record.with_suffix(".pack"))
            surplus = position >= KEEP_SETS or used > KEEP_SET_BYTES or _age(record) > KEEP_SECONDS
            if surplus and not self.journal.exists():
                _remove(record)
        for record in self._undo.glob("*.json"):
            if _age(record) > KEEP_SECONDS and not self.journal.exists():
                _remove(record)
        for pack in self.folder.glob("*/*.pack"):
            is_orphan = not pack.with_suffix(".json").exists() and not self.journal.exists()
            if is_orphan and _age(pack) > _UNFINISHED_SECONDS:
                pack.unlink(missing_ok=True)


class Packs(contextlib.ExitStack):
    """Reads the content of entries."""

    def __init__(self, store: ChangeStore) -> None:
        super().__init__()
        self._folder = store.folder
        self._open: dict[str, BinaryIO] = {}

    def chunks(self, entry: Entry) -> Iterator[bytes]:
        assert entry.after
        try:
            if entry.pack not in self._open:
                self._open[entry.pack] = self.enter_context(open(self._folder / entry.pack, "rb"))  # noqa: SIM115
        except OSError:
            raise damaged() from None
        file = self._open[entry.pack]
        file.seek(entry.offset)
        bytes_left = entry.after.size
        while bytes_left:
            chunk = file.read(min(bytes_left, CHUNK_BYTES))
            if not chunk:
                raise damaged()
            bytes_left -= len(chunk)
            yield chunk

    def read(self, entry: Entry) -> bytes:
        return b"".join(self.chunks(entry))


def read_record(path: Path) -> dict[str, Any] | None:
    """A change set, an undo record or the journal, with its `entries` as Entry."""
    try:
        record = read_json(path)
        if record is not None:
            check_version(record["version"], VERSION, "That change set")
            record["entries"] = [_checked(Entry.from_json(row)) for row in record["entries"]]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise damaged() from None
    return record


def damaged() -> DevtoolsError:
    return DevtoolsError(
        "job_damaged",
        "The stored changes are damaged, so nothing was written.",
        "Run the command again for a new change set.",
    )


def _checked(entry: Entry) -> Entry:
    if not {"", ".", ".."}.isdisjoint(entry.path.split("/")):
        raise ValueError("it is not a path in the project")
    return entry


def _remove(record: Path) -> None:
    record.unlink(missing_ok=True)
    record.with_suffix(".pack").unlink(missing_ok=True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return 0
