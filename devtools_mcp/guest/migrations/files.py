"""Notes each project file that a migration run loads, and in an apply lets only the previewed ones in."""

from __future__ import annotations

import builtins
import contextlib
import hashlib
import io
import os
from collections.abc import Callable
from importlib import machinery
from typing import Any

_open = builtins.open  # the real one, which `watch` replaces
_CHUNK_BYTES = 1 << 20


class NotPreviewed(BaseException):
    """Not an Exception, so that a project's `except` does not carry on without the file."""


class LoadedFiles:
    """Wraps `open` and the import system. An audit hook would slow every `id()`, which Django uses much."""

    def __init__(
        self, relative: Callable[[str], str | None], previewed: dict[str, str], complete: bool
    ) -> None:
        """`complete`: the preview ran all the code, so a module that it did not load is new."""
        self.digests: dict[str, str] = {}
        self._relative = relative
        self._previewed = previewed
        self._complete = complete
        self._written: set[str | None] = set()  # by the run itself, so they are not its input

    def watch(self) -> None:
        self._wrap(machinery.SourceFileLoader, "get_code")
        self._wrap(machinery.SourcelessFileLoader, "get_code")
        self._wrap(machinery.ExtensionFileLoader, "create_module")

        def noting_open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            if isinstance(file, (str, bytes, os.PathLike)):
                path = os.fsdecode(file)
                if any(letter in mode for letter in "wax+"):
                    self._written.add(self._name_of(path))
                else:
                    self.note(path, is_code=False)
            return _open(file, mode, *args, **kwargs)

        builtins.open = io.open = noting_open

    def note(self, path: str, *, is_code: bool) -> bytes | None:
        """Record a project file's digest, and raise if the preview saw another.

        For code that matches the preview, returns the very bytes that were checked.
        """
        name = self._name_of(path)
        if not name or name in self._written or not os.path.isfile(path):
            return None
        if not is_code and name in self.digests:
            return None
        digest, data = _read(path, keep_data=is_code)
        self.digests.setdefault(name, digest)
        if name in self._previewed:
            if digest != self._previewed[name]:
                raise NotPreviewed(name)
            return data
        if is_code and self._complete:
            raise NotPreviewed(name)
        return None

    def _name_of(self, path: str) -> str | None:
        return self._relative(os.path.abspath(path))

    def _wrap(self, loader_class: type, method: str) -> None:
        original = getattr(loader_class, method)

        def load(loader: Any, *args: Any) -> Any:
            checked = self.note(loader.path, is_code=True)
            if checked is not None and loader_class is machinery.SourceFileLoader:
                # Run what was checked. A second read, or cached bytecode, could differ.
                return loader.source_to_code(checked, loader.path)
            return original(loader, *args)

        setattr(loader_class, method, load)


def _read(path: str, *, keep_data: bool) -> tuple[str, bytes]:
    """A file's digest, and its bytes if asked for. A data file may be too large to keep."""
    digest = hashlib.sha256()
    data = b""
    with contextlib.suppress(OSError), _open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
            if keep_data:
                data += chunk
    return digest.hexdigest(), data
