"""A copy of one of the project's SQLite files, which programs and servers share in its place."""

import contextlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from devtools_mcp.databases.private_servers.janitor import private_home
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.services.links import WITH_DATA, state_of
from devtools_mcp.settings.project import Project
from devtools_mcp.storage import private_folder, remove_tree
from devtools_mcp.workspace.opening import open_file

_HEADER = b"SQLite format 3\0"
_NAME = "scratch.db"
_TRIES = 3


class ScratchCopy:
    def __init__(self, project: Project, path: str, limit_mb: int) -> None:
        """`path` is from the root. The file need not exist yet."""
        self._root = project.root
        self._path = path
        self._limit = limit_mb << 20
        with contextlib.ExitStack() as stack:
            self._home = stack.enter_context(private_home(project))
            self._original = _copy(self._root, path, self._home.data / _NAME, self._limit)
            self._as_copied = state_of(self._home.data / _NAME)
            self._cleanup = stack.pop_all()

    @property
    def is_current(self) -> bool:
        """Whether the real file is as it was when it was copied."""
        return state_of(self._root / self._path) == self._original

    @property
    def was_written_to(self) -> bool:
        return state_of(self._home.data / _NAME) != self._as_copied

    def added_to(self, policy: Policy) -> Policy:
        folder = self._home.data
        links = {**policy.links, self._path: str(folder / _NAME)}
        return replace(policy, write=[*policy.write, str(folder)], links=links)

    def for_reading(self) -> Path:
        """A copy of the copy, since sandboxed code could swap that for a link to any other file."""
        folder = self._home.folder / "read" / repr(hash(state_of(self._home.data / _NAME)))
        if not folder.is_dir():
            remove_tree(folder.parent)
            partial = private_folder(folder.with_name("partial"))
            _copy(self._home.data, _NAME, partial / _NAME, self._limit)
            partial.rename(folder)
        return folder / _NAME

    def close(self) -> None:
        self._cleanup.close()


def _copy(root: Path, path: str, target: Path, limit: int) -> tuple[object, ...]:
    """Follows no link. Returns the state of what was copied."""
    for _ in range(_TRIES):
        before = state_of(root / path)
        for ending in WITH_DATA:
            _copy_file(root, path + ending, Path(f"{target}{ending}"), limit, is_main=not ending)
        if state_of(root / path) == before:
            return before
    raise _cannot_copy(path, "it is being written to")


def _copy_file(root: Path, path: str, target: Path, limit: int, is_main: bool) -> None:
    target.unlink(missing_ok=True)
    try:
        with open(open_file(str(root), path), "rb") as source:
            if os.fstat(source.fileno()).st_size > limit:
                raise _cannot_copy(path, "it is larger than its `copy_limit_mb`")
            if is_main and source.read(len(_HEADER)) not in (b"", _HEADER):
                raise _cannot_copy(path, "it is no SQLite database")
            source.seek(0)
            with open(target, "wb") as copy:
                shutil.copyfileobj(source, copy)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise _cannot_copy(path, error.strerror or "it is no plain file") from None


def _cannot_copy(path: str, why: str) -> DevtoolsError:
    return DevtoolsError("no_scratch_copy", f"No copy of {path} could be made: {why}.")
