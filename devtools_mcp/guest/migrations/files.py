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

_open = builtins.open


class NotPreviewed(BaseException):
    """Not an Exception, so that a project's `except` does not carry on without the file."""


class LoadedFiles:
    """An audit hook would see the same, but slows every `id()`, of which Django's migrations are full."""

    def __init__(
        self, relative: Callable[[str], str | None], previewed: dict[str, str], complete: bool
    ) -> None:
        """`complete`: the preview ran all the code, so a module that it did not load is new."""
        self.digests: dict[str, str] = {}
        self._relative, self._previewed, self._complete = relative, previewed, complete
        self._written: set[str | None] = set()

    def watch(self) -> None:
        self._wrap(machinery.SourceFileLoader, "get_code")
        self._wrap(machinery.SourcelessFileLoader, "get_code")
        self._wrap(machinery.ExtensionFileLoader, "create_module")

        def noting_open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            if isinstance(file, (str, bytes, os.PathLike)):
                if set(mode) & set("wax+"):
                    self._written.add(self._relative(os.path.abspath(os.fsdecode(file))))
                else:
                    self.note(os.fsdecode(file), is_code=False)
            return _open(file, mode, *args, **kwargs)

        builtins.open = io.open = noting_open

    def note(self, path: str, *, is_code: bool) -> bytes | None:
        """The bytes of a file of code that was checked against the plan."""
        name = self._relative(os.path.abspath(path))
        if not name or name in self._written or not os.path.isfile(path):
            return None
        if not is_code and name in self.digests:
            return None
        digest, data = hashlib.sha256(), b""
        with contextlib.suppress(OSError), _open(path, "rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
                data += piece if is_code else b""
        self.digests.setdefault(name, digest.hexdigest())
        expected = self._previewed.get(name, "" if is_code and self._complete else None)
        if expected not in (None, digest.hexdigest()):
            raise NotPreviewed(name)
        return data if expected else None

    def _wrap(self, kind: type, method: str) -> None:
        original = getattr(kind, method)

        def load(loader: Any, *args: Any) -> Any:
            checked = self.note(loader.path, is_code=True)
            if checked is not None and kind is machinery.SourceFileLoader:
                return loader.source_to_code(checked, loader.path)  # not a second read, nor cached bytecode
            return original(loader, *args)

        setattr(kind, method, load)
