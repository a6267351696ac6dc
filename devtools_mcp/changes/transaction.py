"""Writes to the project all or nothing, even if the process is killed or the disk fills up.

Before the first write, a journal says which versions make the project whole again. For an apply those
are the originals, and once it has succeeded the same record is the means to undo it.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from devtools_mcp.changes import writer
from devtools_mcp.changes.model import MAX_HASHED_BYTES, UNKNOWN, Entry, Version
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.store import VERSION, ChangeStore, Packs, read_record
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import locked, private_folder, unwritable, write_json
from devtools_mcp.text import few
from devtools_mcp.workspace.hidden import fold
from devtools_mcp.workspace.paths import display_path

assert sys.platform != "win32"

LOCK_SECONDS = 30
FOLDER_STAYS = "it holds something else, such as a hidden or a new file, so it stays"

# What makes a write safe. "undoable": the originals are stored and kept. "atomic": they are stored only
# until the end. "forward": they are not stored, so an interrupted write is finished, not taken back.
Safety = Literal["undoable", "atomic", "forward"]


class Conflict(DevtoolsError):
    def __init__(self, paths: list[str], undoing: bool = False) -> None:
        self.paths = paths
        names = few([f"`{display_path(path)}`" for path in paths], 10)
        since = "the apply" if undoing else "the run saw it"
        step = "Take that edit back first" if undoing else "Run the command again for a new change set"
        super().__init__(
            "conflict",
            f"Nothing was written: {names} changed since {since}.",
            f"{step}, or name the rest in `paths`.",
        )


@contextlib.contextmanager
def writing_alone(root: Path, store: ChangeStore) -> Iterator[ProjectFiles]:
    """Holds the project's lock for writes, and first puts right what a killed writer left."""
    private_folder(store.folder)
    with locked(store.lock, LOCK_SECONDS):
        _recover(root, store)
        with ProjectFiles(root) as files:
            yield files


def still_to_do(entries: list[Entry], files: ProjectFiles) -> list[Entry]:
    """Without those that the project has already. Raises Conflict if a path is in neither state."""
    pending = []
    conflicts = []
    deleted = {fold(entry.path): entry.path for entry in entries if entry.after is None}
    folders = {""} | {entry.path for entry in entries if entry.after and entry.after.type == "folder"}
    for entry in entries:
        now = files.version(entry.path)
        if entry.before is None and now and _is_same_file(files, entry.path, deleted.get(fold(entry.path))):
            now = None  # a rename that changes only the letter case, on a disk that ignores case
            del files.stamps[entry.path]
        parent = entry.path.rpartition("/")[0]
        if _is_as(now, entry.after, entry):
            continue
        if now == UNKNOWN:
            raise _unreadable(entry.path)
        if not _is_as(now, entry.before, entry):
            conflicts.append(entry.path)
        elif entry.after and parent not in folders and files.folder(parent) is None:
            conflicts.append(parent)
        else:
            pending.append(entry._replace(before=now))
    if conflicts:
        raise Conflict(list(dict.fromkeys(conflicts)))
    return pending


def _unreadable(path: str) -> DevtoolsError:
    return DevtoolsError(
        "conflict",
        f"Nothing was written: `{display_path(path)}` cannot be read, so it could not be put back.",
        "A person can make it readable or remove it, or name the other files in `paths`.",
    )


def bytes_to_undo(entries: list[Entry]) -> int | None:
    """None if an original is too large to be stored at all."""
    sizes = [entry.before.size for entry in entries if entry.before and entry.removes_content]
    return None if any(size > MAX_HASHED_BYTES for size in sizes) else sum(sizes)


def write(
    job_id: str, entries: list[Entry], files: ProjectFiles, store: ChangeStore, safety: Safety
) -> list[str]:
    """`entries` come from `still_to_do`. Returns the folders that stay because they hold something else."""
    _refuse_read_only_folders(entries, files)
    token = os.urandom(6).hex()
    name = f"undo/{job_id}.{token}"
    way_out = entries if safety == "forward" else _back_up(entries, files, store, f"{name}.pack")
    try:
        write_json(store.journal, {"version": VERSION, "token": token, "entries": way_out})
        with Packs(store) as packs:
            writing = writer.Writer(files, packs, token)
            writing.write(entries)
    except (OSError, writer.Edited, DevtoolsError) as error:
        raise _after_failure(error, files.root, store, name, safety) from None
    if safety == "undoable":
        os.replace(store.journal, store.folder / f"{name}.json")
    else:
        store.journal.unlink()
        store.discard_undo(store.folder / f"{name}.json")
    return writing.left


def _refuse_read_only_folders(entries: list[Entry], files: ProjectFiles) -> None:
    """Files are replaced by renaming, which needs the right to write in their folders."""
    for path in sorted({os.path.dirname(entry.path) for entry in entries if entry.kind != "mode"}):
        folder = files.folder(path)
        if folder and not os.access(".", os.W_OK, dir_fd=folder.descriptor):
            raise DevtoolsError(
                "write_failed",
                f"Nothing was written: the folder `{display_path(path) or '.'}` is read-only.",
                "A person can make it writable, or name the other files in `paths`.",
            )


def _back_up(entries: list[Entry], files: ProjectFiles, store: ChangeStore, pack: str) -> list[Entry]:
    """The entries that lead back, with the originals' content stored."""
    moved_to = {entry.old_path: entry.path for entry in entries if entry.kind == "added"}
    way_back = []
    try:
        with store.new_pack(pack) as file:
            for entry in entries:
                back = Entry(entry.path, entry.after, entry.before, old_path=moved_to.get(entry.path, ""))
                if back.writes_content:
                    back = back._replace(pack=pack, offset=file.tell())
                    file.writelines(files.chunks(entry.path))
                    if not files.is_unchanged(entry.path):
                        raise Conflict([entry.path])
                way_back.append(back)
            file.flush()
            os.fsync(file.fileno())
    except (OSError, Conflict) as error:
        (store.folder / pack).unlink(missing_ok=True)
        raise (unwritable(store.folder, error) if isinstance(error, OSError) else error) from None
    return way_back


def _after_failure(
    error: Exception, root: Path, store: ChangeStore, name: str, safety: Safety
) -> DevtoolsError:
    cause = getattr(error, "strerror", None) or str(error)
    unfinished = DevtoolsError(
        "write_failed",
        f"The project was left half written ({cause}).",
        "Free some disk space or fix the permissions. The next call puts it right.",
        retryable=True,
    )
    try:
        _recover(root, store)
    except DevtoolsError:
        return unfinished
    store.discard_undo(store.folder / f"{name}.json")
    if safety == "forward":
        message = f"The write was interrupted ({cause}), and then finished as far as it could be."
        return DevtoolsError("write_failed", message, "Look at the files before you go on.")
    if isinstance(error, writer.Edited):
        return Conflict([error.path])
    if isinstance(error, DevtoolsError):
        return error
    message = f"The changes could not be written ({cause}), so the project is as it was."
    return DevtoolsError(
        "write_failed", message, "Free some disk space or fix the permissions.", retryable=True
    )


def _recover(root: Path, store: ChangeStore) -> None:
    """Follow the journal, but leave alone whatever someone has edited since."""
    journal = read_record(store.journal)
    if journal is None:
        return
    try:
        with ProjectFiles(root) as files, Packs(store) as packs:
            writing = writer.Writer(files, packs, journal["token"])
            writing.remove_temporary_files(journal["entries"])
            writing.write(_recoverable(journal["entries"], files))
    except (OSError, writer.Edited) as error:
        raise DevtoolsError(
            "write_failed",
            f"An earlier apply was interrupted, and the project cannot be put right yet: {error}.",
            f"Free some disk space or fix the permissions. To give up, a person can delete {store.journal}.",
            retryable=True,
        ) from None
    store.journal.unlink()


def _recoverable(entries: list[Entry], files: ProjectFiles) -> list[Entry]:
    pending = []
    to_be_made = set()
    for entry in entries:
        now = files.version(entry.path)
        parent = entry.path.rpartition("/")[0]
        has_place = entry.after is None or parent in to_be_made or files.folder(parent) is not None
        # A path is missing for a moment while it changes between a folder and a file.
        is_ours = now is None or _is_as(now, entry.before, entry)
        if has_place and is_ours and not _is_as(now, entry.after, entry):
            pending.append(entry._replace(before=now))
            to_be_made.add(entry.path)
    return pending


def _is_as(now: Version | None, wanted: Version | None, entry: Entry) -> bool:
    """A folder's mode counts only where that is the change."""
    if now is None or wanted is None:
        return now is wanted
    if now.type == wanted.type == "folder" and entry.kind != "mode":
        return True
    return now == wanted and now.type != "unknown"


def _is_same_file(files: ProjectFiles, path: str, other: str | None) -> bool:
    if other is None:
        return False
    parent, _, name = path.rpartition("/")
    return name not in files.names_in(parent) and files.exists(other)
