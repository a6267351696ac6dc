"""Jobs on disk, one folder each, so that any server on the same root can follow them."""

import contextlib
import os
import re
import time
import zlib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import (
    check_version,
    is_locked,
    private_folder,
    read_json,
    remove_tree,
    try_lock,
    unwritable,
    write_json,
)

JOB_VERSION = 1
KEEP_SECONDS = 7 * 24 * 3600
KEEP_JOBS = 100
KEEP_BYTES = 256 << 20
RESERVE_BYTES = 128 << 10  # held while a job runs, so that its result fits on a disk that has filled up

JOB_ID = re.compile(r"[0-9a-f]{11}-[0-9a-f]{8}")
_STATUSES = ("working", "completed", "failed", "cancelled")
_LAST_SECOND = 1 << 34  # the latest time that a record may hold: any platform can make a date of it
_CREATING_SECONDS = 60  # a younger folder with no record may be about to get one


@dataclass
class Record:
    """All of it is redacted before it is stored."""

    id: str
    tool: str
    summary: str = ""
    status: str = "working"
    created: float = 0
    finished: float | None = None
    progress: dict[str, Any] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)  # so far, while the job is working
    error: dict[str, Any] | None = None  # a refusal or a fault: code, message, next, retryable
    output_lost: bool = False  # the disk did not take all of it
    version: int = JOB_VERSION

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Record":
        check_version(data["version"], JOB_VERSION, "That job's record")
        known = {each.name: data[each.name] for each in fields(cls) if each.name in data}
        record = cls(**known)
        if not record._is_well_formed():
            raise ValueError("a field has the wrong type")
        return record

    @property
    def is_settled(self) -> bool:
        """Whether it goes on with nothing more to wait for, as a server that listens does."""
        return self.status == "working" and self.progress.get("settled") is True

    def _is_well_formed(self) -> bool:
        error = self.error or {}
        texts = (self.tool, self.summary)
        tables = (self.progress, self.result, error)
        times = (self.created, self.finished or 0)
        return (
            self.status in _STATUSES
            and isinstance(self.output_lost, bool)
            and all(isinstance(text, str) for text in texts)
            and all(isinstance(table, dict) for table in tables)
            and all(0 <= moment < _LAST_SECOND for moment in times)
            and all(isinstance(value, str | bool) for value in error.values())
        )


class JobStore:
    def __init__(self, state: Path) -> None:
        self.state = state
        self.folder = state / "jobs"

    def new_id(self) -> str:
        """Sorts by time, and ends in a checksum that tells an expired id from one never given out here."""
        milliseconds = time.time_ns() // 1_000_000
        body = f"{milliseconds:011x}-{os.urandom(2).hex()}"
        return body + self._checksum(body)

    def create(self, record: Record) -> int:
        """Store a new job. Returns its lock, which shows that the worker is alive."""
        folder = private_folder(self.folder / record.id)
        try:
            lock = try_lock(folder / "lock")
            # Random, since some file systems store no zeros.
            (folder / "reserve").write_bytes(os.urandom(RESERVE_BYTES))
        except OSError as error:
            remove_tree(folder)
            raise unwritable(folder, error) from None
        assert lock is not None, "nobody else knows this id yet"
        self.save(record)
        return lock

    def save(self, record: Record) -> None:
        write_json(self.folder / record.id / "job.json", asdict(record))

    def finish(self, record: Record) -> None:
        record.finished = time.time()
        with contextlib.suppress(OSError):
            self.path(record.id, "reserve").unlink()
        self.save(record)

    def path(self, job_id: str, name: str) -> Path:
        return self.folder / job_id / name

    def load(self, job_id: str) -> Record:
        record = self._read(job_id)
        if record.status != "working" or self.is_alive(job_id):
            return record
        record = self._read(job_id)  # it may have finished between the two looks
        if record.status == "working":
            record.status = "failed"
            record.result |= {
                "code": "worker_died",
                "retryable": True,
                "next": "The job's process was killed, or could not store its result. "
                "What it had recorded is shown. Check the state of things, then start it again.",
            }
        return record

    def is_alive(self, job_id: str) -> bool:
        try:
            return is_locked(self.path(job_id, "lock"))
        except OSError:  # in doubt it counts as alive, so that a live job is never removed
            return _age(job_id) < KEEP_SECONDS

    def cancel(self, job_id: str) -> None:
        """The worker looks for this file several times a second, and before it starts."""
        try:
            folder = private_folder(self.folder / job_id)
            (folder / "cancel").touch()
        except OSError as error:
            raise unwritable(self.folder, error) from None

    def ids(self) -> list[str]:
        """Newest first."""
        try:
            names = os.listdir(self.folder)
        except OSError:
            return []
        ids = [name for name in names if JOB_ID.fullmatch(name)]
        return sorted(ids, reverse=True)

    def recent(self, count: int) -> list[Record]:
        records = []
        for job_id in self.ids():
            with contextlib.suppress(DevtoolsError):  # still being made, expired or damaged
                records.append(self.load(job_id))
            if len(records) == count:
                break
        return records

    def prune(self, keep: int = KEEP_JOBS) -> int:
        """Remove ended jobs past the limits of age, number and size. Returns how many went."""
        used = 0  # bytes, by this job and the newer ones
        removed = 0
        for position, job_id in enumerate(self.ids()):
            with contextlib.suppress(OSError), os.scandir(self.folder / job_id) as files:
                used += sum(file.stat().st_size for file in files)
            being_made = _age(job_id) < _CREATING_SECONDS and not self.path(job_id, "job.json").exists()
            surplus = position >= keep or used > KEEP_BYTES or _age(job_id) > KEEP_SECONDS
            if surplus and not being_made and not self.is_alive(job_id):
                remove_tree(self.folder / job_id)
                removed += 1
        return removed

    def _read(self, job_id: str) -> Record:
        if not JOB_ID.fullmatch(job_id) or job_id[-4:] != self._checksum(job_id[:-4]):
            raise DevtoolsError(
                "unknown_job",
                f"This project has had no job `{job_id[:40]}`.",
                "Call get_job without an id to list its jobs.",
            )
        try:
            data = read_json(self.path(job_id, "job.json"))
            record = None if data is None else Record.from_json(data)
            if record and record.id != job_id:
                raise ValueError("it is another job's")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(job_id, error) from None
        if record is None or (record.status != "working" and _age(job_id) > KEEP_SECONDS):
            raise DevtoolsError(
                "job_expired",
                f"Job {job_id} has expired: the last {KEEP_JOBS} jobs are kept, "
                f"for {KEEP_SECONDS // 86400} days.",
                "Start it again.",
            )
        return record

    def _checksum(self, body: str) -> str:
        """Four hex digits, which depend on the project too."""
        crc = zlib.crc32(f"{self.state.name}/{body}".encode())
        return f"{crc & 0xFFFF:04x}"


def damaged(job_id: str, error: Exception) -> DevtoolsError:
    return DevtoolsError(
        "job_damaged",
        f"The record of job {job_id} is damaged ({type(error).__name__}), so its outcome is not known.",
        "Check the state of things before you start it again.",
    )


def _age(job_id: str) -> float:
    """In seconds. An id starts with the time at which it was made."""
    milliseconds = int(job_id[:11], 16)
    return time.time() - milliseconds / 1000
