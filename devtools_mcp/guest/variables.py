"""Picks the variables of a failure's frames, with those on the failing line first."""

from __future__ import annotations

import collections
import linecache
import re
from types import FrameType
from typing import Any

from . import values

MAX_FRAMES = 12
_MAX_VARIABLES = 20  # of one frame
_MAX_STATEMENT_LINES = 6
_MAX_CHARACTERS = 200_000
# Values cost time, and the thousandth failure on one line tells nothing new.
_EXAMPLES = 5  # for each of the first places; later places get one
_PLACES_WITH_EXAMPLES = 3
_MAX_PLACES = 100
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")  # frames of their own before Python 3.12
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""(f?)(?:"[^"\n]*"|'[^'\n]*')""")
_VARIABLE = re.compile(r"(?<![\w.])[^\W\d]\w*")


class Examples:
    """Decides which failures get their values described."""

    def __init__(self) -> None:
        self._seen: collections.Counter[object] = collections.Counter()

    def wants(self, place: object) -> bool:
        self._seen[place] += 1
        if len(self._seen) <= _PLACES_WITH_EXAMPLES:
            return self._seen[place] <= _EXAMPLES
        return self._seen[place] == 1 and len(self._seen) <= _MAX_PLACES


def of_frame(frame: FrameType, line: int) -> list[list[Any]]:
    """Each variable's name and description. A global counts only if the line names it."""
    statement = _statement(frame.f_code.co_filename, line)
    own = _locals_of(frame)
    caller = frame.f_back
    if caller and frame.f_code.co_name in _COMPREHENSIONS:  # to a reader, it is a part of its function
        own |= {name: value for name, value in _locals_of(caller).items() if name not in own}
    named = list(dict.fromkeys(_VARIABLE.findall(_QUOTED.sub(_only_if_formatted, statement))))
    chosen = {name: own[name] for name in named if name in own}
    for name in named:
        if name not in own and name in frame.f_globals and not values.is_code(frame.f_globals[name]):
            chosen[name] = frame.f_globals[name]
    for name, value in own.items():
        if not values.is_code(value):
            chosen.setdefault(name, value)
    mentioned = set(_WORD.findall(statement))
    first = list(chosen.items())[:_MAX_VARIABLES]
    return [[name, values.describe(name, value, mentioned)] for name, value in first]


def within_limit(frames: list[list[Any]]) -> list[list[Any]]:
    """Without the last variables, if the event that carries them would be too large."""
    room = _MAX_CHARACTERS
    for _, described in frames:
        for index, variable in enumerate(described):
            room -= len(ascii(variable))
            if room < 0:
                del described[index:]
    return frames


def _locals_of(frame: FrameType) -> dict[str, Any]:
    found = frame.f_locals
    # The body of a class can have any mapping for its variables.
    if found is frame.f_globals or type(found).__name__ not in ("dict", "FrameLocalsProxy"):
        return {}
    names = [name for name in found if type(name) is str and name.isidentifier()]  # unlike `@py_assert1`
    return {name: found[name] for name in names if not name.startswith("__")}


def _only_if_formatted(quoted: re.Match[str]) -> str:
    """A word in quotes names no variable, unless that is an f-string."""
    return quoted[0] if quoted[1] else " "


def _statement(file: str, line: int) -> str:
    """The line, and those after it while a bracket is open."""
    text = ""
    for number in range(line, line + _MAX_STATEMENT_LINES):
        text += linecache.getline(file, number)[:1000]
        if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")):
            break
    return text
