"""Finds the project files that a JUnit report speaks of, which it may know only by a class's name."""

from __future__ import annotations

import functools
import os
import re

from .report import Case

_SKIPPED = frozenset({"node_modules", "vendor", "target", "build", "obj", "bin", "site-packages"})
_MAX_FILES = 200_000
_FRAME = re.compile(r"(?<![\w.@+/\\-])((?:[A-Z]:)?[\w.@+/\\-]{1,400}\.\w{1,8}):(?:line )?([0-9]{1,9})")
_JVM_FRAME = re.compile(
    r"at (?:\S{1,100}/)?([\w.$]{1,400})\.[^.(]{1,200}\(([\w$]{1,200}\.\w{1,8}):([0-9]{1,9})\)"
)


class Sources:
    def __init__(self, root: str, fallback: str) -> None:
        self._root = root
        self._fallback = fallback

    def file_of(self, case: Case) -> str:
        """The start of the test's id."""
        if found := self.own(case.file) or self.own(case.group):
            return found
        parts = re.split(r"[.\\]|::", re.split(r"[$+]", case.group)[0])
        return self._closest(parts) or self._closest(parts[:-1]) or self._fallback

    def place_in(self, trace: str) -> tuple[str, int] | None:
        """The first frame that lies in the project."""
        for line in trace.splitlines()[:500]:
            if jvm := _JVM_FRAME.search(line[:2000]):
                parts = [*jvm[1].split(".")[:-1], jvm[2].rpartition(".")[0]]
                if (file := self._closest(parts)) and "/".join(parts) in file:
                    return file, int(jvm[3])
            elif (frame := _FRAME.search(line[:2000].replace(self._root + os.sep, " "))) and (
                file := self.own(frame[1]) or self.own(os.path.join(self._root, frame[1]))
            ):
                return file, int(frame[2])
        return None

    def own(self, path: str) -> str:
        """From the root; empty if it is not one of the project's own files."""
        full = os.path.abspath(path)
        if not (full.startswith(os.path.join(self._root, "")) and os.path.isfile(full)):
            return ""
        relative = os.path.relpath(full, self._root).replace(os.sep, "/")
        return "" if {"node_modules", "vendor", "site-packages"} & set(relative.split("/")) else relative

    def _closest(self, parts: list[str]) -> str:
        """Among the files named like the last part, the one whose folders fit the others best."""
        named = self._by_stem.get(parts[-1], []) if parts else []
        return max(named, key=lambda path: sum(f"/{part}/" in f"/{path}" for part in parts), default="")

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, folders, files in os.walk(os.getcwd()):
            folders[:] = sorted(name for name in folders if name not in _SKIPPED and not name.startswith("."))
            prefix = os.path.relpath(folder, self._root).replace(os.sep, "/") + "/"
            for name in sorted(files):
                stem, _, suffix = name.rpartition(".")
                if suffix not in ("class", "xml", "txt", "json", "md", "pyc"):
                    found.setdefault(stem, []).append(prefix.removeprefix("./") + name)
            if len(found) > _MAX_FILES:
                break
        return found
