"""The one way of writing to `.git`: the index, HEAD, refs and their logs, under git's own locks.

git itself would need to write the whole of `.git` for this, config and hooks included.

New content waits in temporary files, and a journal lists the steps. The first step decides: once it is
done the others follow, and until then nothing has happened. The same code ends an update that went well,
one that failed, and one whose process was killed.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import (
    check_version,
    locked,
    private_folder,
    read_json,
    read_small,
    remove_tree,
    write_json,
)

VERSION = 1
LOCK_SECONDS = 2  # to wait for another git

_OWN_LOCK_SECONDS = 30


@dataclass
class _Journal:
    token: str  # what our lock files hold
    top: str
    git_dir: str
    locks: list[str] = field(default_factory=list)  # the files that are locked
    steps: list[list[str]] = field(default_factory=list)  # a file, and the one to replace it ("" removes it)
    logs: list[list[str]] = field(default_factory=list)  # a log, its new line, and the locked file it is of

    def temporary(self, name: str) -> Path:
        return Path(self.git_dir, f"devtools-{self.token}-{name}")

    def holds(self, file: str) -> bool:
        """After a kill, a person may have removed our lock and gone on."""
        return read_small(f"{file}.lock", 100) == self.token.encode()


class Update:
    """`lock` each file, check that it is as expected, say what becomes of it, and `finish`."""

    def __init__(self, journal: _Journal, folder: Path) -> None:
        self.folder = folder  # for the change store that holds the files of a switch
        self.is_ready = False  # every step is in the stored journal
        self._journal = journal

    def lock(self, file: Path) -> None:
        refuse_links(file)
        self._journal.locks.append(str(file))
        self._save()
        deadline = time.monotonic() + LOCK_SECONDS
        while not self._try_lock(file):
            if time.monotonic() > deadline:
                raise DevtoolsError(
                    "busy",
                    f"Nothing was changed: another git process holds {file}.lock.",
                    "Try again. If no git is running, a person can remove that file.",
                    retryable=True,
                )
            time.sleep(0.01)

    def replace(self, file: Path, data: bytes, modified_ns: int | None = None) -> None:
        temporary = self._journal.temporary(str(len(self._journal.steps)))
        create_like_its_folder(temporary, data)
        if modified_ns is not None:
            os.utime(temporary, ns=(modified_ns, modified_ns))
        if file.is_dir():  # left by branches that were named NAME/...
            _remove_empty_tree(file)
        self._journal.steps.append([str(file), str(temporary)])

    def remove(self, file: Path) -> None:
        self._journal.steps.append([str(file), ""])

    def remove_afterwards(self, file: Path, of: Path) -> None:
        """For a log or a note that belongs to the locked file `of`. The update is whole without this."""
        refuse_links(file)
        self._journal.logs.append([str(file), "", str(of)])

    def drop_prepared_messages(self) -> None:
        """As git does when HEAD, which must be locked, moves on. Its next commit would start from them."""
        git_dir = Path(self._journal.git_dir)
        for name in ("SQUASH_MSG", "MERGE_MSG"):
            self.remove_afterwards(git_dir / name, of=git_dir / "HEAD")

    def add_to_log(self, log: Path, line: str, of: Path) -> None:
        refuse_links(log)
        self._journal.logs.append([str(log), line, str(of)])

    def finish(self, first: Callable[[], None] | None = None) -> None:
        """`first` is work that must succeed before any step is taken."""
        self._save()
        self.is_ready = True
        if first:
            first()
        if self._journal.steps:
            _take_step(*self._journal.steps[0])

    def _save(self) -> None:
        write_json(self.folder / "journal.json", {"version": VERSION, **asdict(self._journal)})

    def _try_lock(self, file: Path) -> bool:
        """A link makes the lock with its content in one step, so after a kill we can tell it is ours."""
        token = self._journal.token.encode()
        source = self._journal.temporary("lock")
        if not source.exists():
            create_like_its_folder(source, token)
        try:
            make_folders(file.parent)
            try:
                os.link(source, f"{file}.lock")
            except PermissionError:  # some disks have no hard links
                create_like_its_folder(Path(f"{file}.lock"), token)
        except (FileExistsError, FileNotFoundError):  # git removes an empty folder at any time
            return False
        return True


@contextlib.contextmanager
def updating(state: Path, top: Path, git_dir: Path) -> Iterator[Update]:
    folder = private_folder(state / "git")
    with locked(folder / "lock", _OWN_LOCK_SECONDS):
        _settle_stored(folder)
        journal = _Journal(os.urandom(8).hex(), str(top), str(git_dir))
        update = Update(journal, folder)
        try:
            yield update
        except OSError as error:
            raise write_failed(error) from None
        finally:
            _settle(journal, folder, update.is_ready)


def needs_recovery(state: Path) -> bool:
    return os.path.exists(f"{state}/git/journal.json")  # on every call, so without pathlib


def recover(state: Path) -> None:
    """Ends an update whose process was killed. A failure stops only the next update, not other tools."""
    with contextlib.suppress(DevtoolsError), locked(state / "git" / "lock", _OWN_LOCK_SECONDS):
        _settle_stored(state / "git")


def refuse_links(path: Path) -> None:
    if ".." in path.parts or Path(os.path.realpath(path)) != path:
        raise DevtoolsError(
            "git_failed",
            f"Nothing was changed: {path} leads through a link.",
            "A person can do it in a terminal.",
        )


def write_failed(error: OSError) -> DevtoolsError:
    return DevtoolsError(
        "git_failed",
        f"The repository could not be written. {error.filename or 'The disk'}: {error.strerror}.",
        "Check its permissions and the free disk space.",
    )


def make_folders(folder: Path) -> None:
    if not folder.is_dir():
        make_folders(folder.parent)
        folder.mkdir(exist_ok=True)
        _inherit(folder, 0o2777)


def create_like_its_folder(path: Path, data: bytes, rights: int = 0o666) -> None:
    with open(path, "xb") as file:
        file.write(data)
    _inherit(path, rights)


def _inherit(path: Path, rights: int) -> None:
    """Its folder's owner and permissions, so that a shared repository stays shared."""
    folder = path.parent.stat()
    with contextlib.suppress(OSError):
        path.chmod(folder.st_mode & rights)
        if sys.platform != "win32":
            os.chown(path, folder.st_uid, folder.st_gid)


def _stored(folder: Path) -> _Journal | None:
    path = folder / "journal.json"
    try:
        record = read_json(path)
        if record is None:
            return None
        check_version(record.pop("version", None), VERSION, path)
        return _Journal(**record)
    except (OSError, ValueError, TypeError):
        message = f"The record of an interrupted write to the repository is damaged: {path}."
        raise DevtoolsError("git_failed", message, "A person can run `git status`, and delete it.") from None


def _settle_stored(folder: Path) -> None:
    if journal := _stored(folder):
        _settle(journal, folder, is_ready=True)


def _settle(journal: _Journal, folder: Path, is_ready: bool) -> None:
    """Takes the remaining steps if the update was decided, and in any case cleans up."""
    try:
        if is_ready and _was_decided(journal, folder):
            _complete(journal)
        # Locks go before temporary files: without those, a step looks as if it was done.
        for file in filter(journal.holds, reversed(journal.locks)):
            os.unlink(f"{file}.lock")
        for file in journal.locks:
            _remove_empty_parents(Path(file))
        for temporary in Path(journal.git_dir).glob(journal.temporary("*").name):
            temporary.unlink()
        remove_tree(folder / "changes")
        (folder / "journal.json").unlink(missing_ok=True)
    except OSError as error:
        raise DevtoolsError(
            "write_failed",
            f"A write to the repository was left half done. {error.filename}: {error.strerror}.",
            "Fix the permissions or free some disk space. The next call finishes it: look at the log then.",
            retryable=True,
        ) from None


def _was_decided(journal: _Journal, folder: Path) -> bool:
    return bool(journal.steps) and (_files_were_written(journal, folder) or _is_done(*journal.steps[0]))


def _files_were_written(journal: _Journal, folder: Path) -> bool:
    """A switch writes the project's files first. If that was cut short, they are put back here."""
    if sys.platform != "win32" and (folder / "changes").exists():
        from devtools_mcp.changes.store import ChangeStore
        from devtools_mcp.changes.transaction import writing_alone

        store = ChangeStore(folder)
        with writing_alone(Path(journal.top), store):
            return bool(store.job_ids())  # a write that reached its end left the means to undo it
    return False


def _complete(journal: _Journal) -> None:
    for file, temporary in journal.steps:
        if journal.holds(file) and not _is_done(file, temporary):
            _take_step(file, temporary)
    for log, line, file in journal.logs:
        if journal.holds(file):
            with contextlib.suppress(OSError):  # the refs have moved, and a full disk must not hide that
                _write_log(Path(log), os.fsencode(line))


def _is_done(file: str, temporary: str) -> bool:
    return not os.path.lexists(temporary or file)


def _take_step(file: str, temporary: str) -> None:
    if temporary:
        os.replace(temporary, file)
    else:
        os.unlink(file)


def _write_log(log: Path, line: bytes) -> None:
    """No line removes the log."""
    if not line:
        log.unlink(missing_ok=True)
        _remove_empty_parents(log)
        return
    if log.is_dir():
        _remove_empty_tree(log)
    if not log.exists():
        make_folders(log.parent)
        create_like_its_folder(log, b"")
    with open(log, "a+b") as file:
        file.seek(max(file.tell() - len(line), 0))
        if file.read() != line:  # it may have been added before a kill
            file.write(line)


def _remove_empty_parents(path: Path) -> None:
    """Those that a branch named A/B/C needed."""
    with contextlib.suppress(OSError):
        for folder in path.parents:
            if "/refs/heads/" not in folder.as_posix():
                return
            folder.rmdir()


def _remove_empty_tree(top: Path) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)
