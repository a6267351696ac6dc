"""Turns an exception into a failure: what went wrong, and the project line at fault."""

from __future__ import annotations

import linecache
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from . import variables

MAX_TEXT = 60_000
_MAX_FRAMES = 40
_FIRST_FRAMES = 10  # of those, how many come from the start of a longer traceback
_MAX_CAUSES = 20
_MAX_CHAIN = 10
_MACHINERY = tuple(f"{os.sep}{name}{os.sep}" for name in ("_pytest", "pluggy", "unittest", "importlib"))


class Describer:
    def __init__(self, root: str) -> None:
        self._root = os.path.join(root, "")
        self._guest_folder = os.path.join(os.path.dirname(__file__), "")
        # These may lie under the root, but are not the project's code.
        self._not_project: tuple[str, ...] = (self._guest_folder,)
        if sys.prefix != root:
            self._not_project += (os.path.join(sys.prefix, ""),)
        self._examples = variables.Examples()

    def describe(self, error: BaseException, logged: Iterable[BaseException] = ()) -> dict[str, Any]:
        """`logged` are exceptions that a framework caught and logged during the test."""
        message = summary(error)
        chain = list(_chain(error))
        fault = error
        if isinstance(error, AssertionError):
            # Test clients catch what the code raised; the assertion that follows is only the symptom.
            for caught in (*_exceptions_in_locals(error), *logged):
                if caught not in chain and self._place(caught):
                    fault = caught
                    chain += _chain(caught)
                    break
        fault = self._origin(fault)
        if fault is not error:
            message = f"{summary(fault)}\nwhich led to {message}"
        file, line, source = self._place(fault) or ("", 0, "")
        tracebacks = [self._traceback(link) for link in chain]
        frames = []
        if self._examples.wants((type(fault).__name__, file, line)):
            frames = self._frames([fault, *(link for link in chain if link is not fault)], file, line)
        return {
            "frames": frames,
            "type": type(fault).__name__,
            "message": message,
            "file": file,
            "line": line,
            "source": source,
            "raised_at": "" if file else _raised_at(fault),
            "detail": cut("\n\nBehind it:\n".join(tracebacks)),
        }

    def relative(self, path: str) -> str | None:
        """The path from the root, if it is the project's own file."""
        if not path.startswith(self._root) or path.startswith(self._not_project):
            return None
        from_root = path.removeprefix(self._root)
        if "site-packages" in from_root:
            return None
        return os.path.normpath(from_root).replace(os.sep, "/")

    def _origin(self, error: BaseException) -> BaseException:
        """Follow `raise ... from` and exception groups as far as they stay in the project."""
        origin = error
        for _ in range(_MAX_CAUSES):
            members = _group_members(error)
            inner = members[0] if isinstance(members, tuple) and members else error.__cause__
            if not isinstance(inner, BaseException):
                break
            error = inner
            if self._place(error) or not self._place(origin):
                origin = error
        return origin

    def _place(self, error: BaseException) -> tuple[str, int, str] | None:
        """The deepest project line of the traceback: its file, its number and its text."""
        if isinstance(error, SyntaxError) and (file := self.relative(str(error.filename))):
            return file, error.lineno or 0, (error.text or "").strip()
        in_project = [(code, line) for code, line in _code_lines(error) if self.relative(code.co_filename)]
        if not in_project:
            return None
        # A test helper sets this variable to say that the fault lies with its caller.
        not_hidden = [
            (code, line) for code, line in in_project if "__tracebackhide__" not in code.co_varnames
        ]
        code, line = (not_hidden or in_project)[-1]
        return self.relative(code.co_filename) or "", line, _source_line(code, line)

    def _frames(self, errors: list[BaseException], file: str, line: int) -> list[list[Any]]:
        """The project's frames with their variables: the one at fault, then the others, deepest first."""
        found: dict[FrameType, tuple[str, int]] = {}
        for error in errors:
            for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
                if name := self.relative(frame.f_code.co_filename):
                    found.setdefault(frame, (name, number or 0))
        at_fault = [frame for frame, place in found.items() if place == (file, line)][:1]
        if not at_fault:  # a syntax error has no frame of its own
            return []
        others = [frame for frame in found if frame is not at_fault[0]]
        if len(others) >= variables.MAX_FRAMES:  # after a recursion, the outermost still say how it began
            others[variables.MAX_FRAMES // 2 : 1 - variables.MAX_FRAMES // 2] = []
        described = []
        for frame in at_fault + others:
            name, number = found[frame]
            described.append(
                [f"{name}:{number} in {frame.f_code.co_name}", variables.of_frame(frame, number)]
            )
        return variables.within_limit(described)

    def _traceback(self, error: BaseException) -> str:
        entries = []
        for code, line in _code_lines(error):
            path = code.co_filename
            name = self.relative(path)
            if not name:
                if self._is_machinery(path):
                    continue
                name = path.rpartition(f"site-packages{os.sep}")[2]
            entries.append(f"{name}:{line} in {code.co_name}\n    {_source_line(code, line)}")
        left_out = len(entries) - _MAX_FRAMES
        if left_out > 0:
            entries[_FIRST_FRAMES : _FIRST_FRAMES + left_out] = [f"[{left_out} frames left out]"]
        return "\n".join([*entries, summary(error)])

    def _is_machinery(self, path: str) -> bool:
        """The test runner, the import system or this package, whose frames tell the reader nothing."""
        return path.startswith(("<frozen", self._guest_folder)) or any(part in path for part in _MACHINERY)


def summary(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = "(its message could not be made)"
    name = type(error).__name__
    return cut(f"{name}: {text}" if text else name)


def cut(text: str, limit: int = MAX_TEXT) -> str:
    """Cut the middle out, between words: half a secret could not be recognised and masked."""
    if len(text) <= limit:
        return text
    head = text[: limit // 2]
    last_break = max(head.rfind(" "), head.rfind("\n"), 0)
    head = head[:last_break]

    tail = text[-limit // 2 :]
    if not tail[0].isspace():
        _, *after_first_word = tail.split(maxsplit=1)
        tail = "".join(after_first_word)
    removed = len(text) - len(head) - len(tail)
    return f"{head}\n[{removed} characters cut]\n{tail}"


def _code_lines(error: BaseException) -> list[tuple[CodeType, int]]:
    """The code and the line number of each frame, from the outermost in."""
    return [(frame.f_code, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)]


def _raised_at(error: BaseException) -> str:
    lines = _code_lines(error)
    if not lines:
        return ""
    code, line = lines[-1]
    return f"{os.path.basename(code.co_filename)}:{line}"


def _source_line(code: CodeType, line: int) -> str:
    return linecache.getline(code.co_filename, line).strip()


def _group_members(error: BaseException) -> Any:
    """A group is known by its name, since before Python 3.11 each library has a class of its own."""
    if "Group" in type(error).__name__:
        return getattr(error, "exceptions", ())
    return ()


def _chain(first: BaseException) -> Iterator[BaseException]:
    """The exception and those behind it, nearest first."""
    pending = [first]
    seen: set[int] = set()
    while pending and len(seen) < _MAX_CHAIN:
        error = pending.pop(0)
        if id(error) in seen:
            continue
        seen.add(id(error))
        yield error
        context = None if error.__suppress_context__ else error.__context__
        behind = (*_group_members(error), error.__cause__ or context)
        pending += [other for other in behind if isinstance(other, BaseException)]


def _exceptions_in_locals(error: BaseException) -> Iterator[BaseException]:
    """Exceptions in the `exception` attribute of the failing frame's values, as click's results have."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not frames:
        return
    for name, value in list(frames[-1].f_locals.items()):
        try:
            stored = object.__getattribute__(value, "__dict__").get("exception")  # runs no property
        except Exception:
            continue
        # The one that assertRaises stores was expected, and has lost its traceback.
        if issubclass(type(stored), Exception) and name != "self" and stored.__traceback__:
            yield stored
