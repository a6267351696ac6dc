"""Finds the project files that a JUnit report speaks of, which it may know only by a class's name."""

from __future__ import annotations

import functools
import os
import re

from .report import Case

_INSTALLED = frozenset({"node_modules", "vendor", "site-packages"})
_SKIPPED = _INSTALLED | {"target", "build", "obj", "bin"}
_NOT_SOURCE = ("class", "xml", "txt", "json", "md", "pyc")
_MAX_FILES = 200_000
_MAX_TRACE_LINES = 500
_MAX_LINE_LENGTH = 2000
# src/cart.rb:12, or in .NET C:\app\Cart.cs:line 12
_FRAME = re.compile(r"(?<![\w.@+/\\-])((?:[A-Z]:)?[\w.@+/\\-]{1,400}\.\w{1,8}):(?:line )?([0-9]{1,9})")
# at com.shop.Cart.total(Cart.java:12)
_JVM_FRAME = re.compile(
    r"at (?:\S{1,100}/)?([\w.$]{1,400})\.[^.(]{1,200}\(([\w$]{1,200}\.\w{1,8}):([0-9]{1,9})\)"
)


class Sources:
    def __init__(self, root: str, selected: list[str]) -> None:
        self._root = root
        self._selected = selected  # paths

    def named_file(self, case: Case) -> str:
        """The file that the report names for a test, perhaps from a folder of the runner's own choice."""
        names = (case.file, case.group)
        for find in (self.project_file, self._ending_with):
            for name in names:
                if file := find(name):
                    return file
        return ""

    def guessed_file(self, case: Case) -> str:
        """The file that is named like the test's class, or else like the module that holds it."""
        outer_class = re.split(r"[$+]", case.group)[0]  # Java and .NET add a nested class after these
        parts = re.split(r"[.\\]|::", outer_class)
        return self._closest(parts) or self._closest(parts[:-1])

    def place_in(self, trace: str) -> tuple[str, int] | None:
        """The first frame that lies in the project."""
        for line in trace.splitlines()[:_MAX_TRACE_LINES]:
            place = self._place_in_line(line[:_MAX_LINE_LENGTH])
            if place:
                return place
        return None

    def project_file(self, path: str) -> str:
        """The path from the root. Empty if it is not one of the project's own files."""
        full = os.path.abspath(path)
        if not full.startswith(os.path.join(self._root, "")) or not os.path.isfile(full):
            return ""
        relative = self._from_root(full)
        return relative if _INSTALLED.isdisjoint(relative.split("/")) else ""

    def _place_in_line(self, line: str) -> tuple[str, int] | None:
        if frame := _JVM_FRAME.search(line):
            class_name, file_name, number = frame.groups()
            package = class_name.split(".")[:-1]
            parts = [*package, file_name.rpartition(".")[0]]
            file = self._closest(parts)
            # A library's class may share its name with one of the project's, but not its package.
            return (file, int(number)) if file and "/".join(parts) in file else None

        without_root = line.replace(self._root + os.sep, " ")  # the root may hold spaces, which end a match
        if frame := _FRAME.search(without_root):
            path, number = frame.groups()
            file = self.project_file(path) or self.project_file(os.path.join(self._root, path))
            return (file, int(number)) if file else None
        return None

    def _ending_with(self, path: str) -> str:
        """If several files do, one that was selected, or else the nearest."""
        path = path.replace("\\", "/").lstrip("./")
        stem = os.path.basename(path).rpartition(".")[0]
        found = [file for file in self._by_stem.get(stem, []) if f"/{file}".endswith(f"/{path}")]

        def rank(file: str) -> tuple[bool, int]:
            is_selected = any(f"{file}/".startswith(f"{each}/") for each in self._selected)
            return not is_selected, len(file)

        return min(found, key=rank, default="")

    def _closest(self, parts: list[str]) -> str:
        """Among the files named like the last part, the one whose folders fit the others best."""
        if not parts:
            return ""

        def matching_folders(path: str) -> int:
            folders = f"/{path}"
            return sum(1 for part in parts if f"/{part}/" in folders)

        return max(self._by_stem.get(parts[-1], []), key=matching_folders, default="")

    def _from_root(self, path: str) -> str:
        return os.path.relpath(path, self._root).replace(os.sep, "/")

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        """The source files under the working directory, by their name without its suffix."""
        found: dict[str, list[str]] = {}
        for folder, folders, files in os.walk(os.getcwd()):
            folders[:] = sorted(name for name in folders if name not in _SKIPPED and not name.startswith("."))
            prefix = f"{self._from_root(folder)}/".removeprefix("./")
            for name in sorted(files):
                stem, _, suffix = name.rpartition(".")
                if suffix not in _NOT_SOURCE:
                    found.setdefault(stem, []).append(prefix + name)
            if len(found) > _MAX_FILES:
                break
        return found
