"""The variables at a failure. guest/values.py describes them; here they are masked, and only then cut."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from devtools_mcp.redaction import find_masks, mask
from devtools_mcp.redaction.names import CHOSEN_KINDS, hint_in, kind_of
from devtools_mcp.text import replace_surrogates

_MAX_FRAMES = 12
_MAX_VARIABLES = 20
_MAX_PIECES = 300
_MAX_PIECE = 12_000  # an escape takes up to ten characters
_VALUE_CHARACTERS = 400
_INNER_TEXT_CHARACTERS = 80  # of a text in a container, so that its neighbours show too
_SHORTEST_TOKEN = 8  # a parser's `token` is often a word or a sign
_SHORTEST_ALIAS = 4

Clean = Callable[[str], str]


class Piece(NamedTuple):
    text: str
    names: tuple[str, ...] | None = None  # that lead to it; None for punctuation

    @property
    def content(self) -> str:
        """Without its quotes."""
        return self.text.removeprefix("bytearray(").removeprefix("b").strip("'\".)")


@dataclass(frozen=True)
class Frame:
    place: str
    variables: dict[str, list[Piece]]


def read_frames(sent: Any) -> list[Frame]:
    """From a `failure` event. Raises TypeError or ValueError if it has another shape."""
    frames = []
    for place, variables in sent[:_MAX_FRAMES]:
        read = {str(name)[:100]: _read_pieces(pieces) for name, pieces in variables[:_MAX_VARIABLES]}
        frames.append(Frame(str(place)[:1000], read))
    return frames


def describe(frames: list[Frame], clean: Clean) -> tuple[dict[str, str], str]:
    """The first frame's variables, and a text with those of every frame."""
    secrets = _named_secrets(frames)
    tables = [
        {name: _text(name, pieces, secrets, clean) for name, pieces in frame.variables.items()}
        for frame in frames
    ]
    lines = []
    for frame, table in zip(frames, tables, strict=True):
        if table:
            lines.append(f"-- Variables at {frame.place} --")
            lines += [f"    {name} = {text}" for name, text in table.items()]
    return tables[0], "\n".join(lines)


def start_of(text: str, limit: int) -> str:
    """Cut at its end, and never inside a mask."""
    if len(text) <= limit:
        return text
    end = limit - 3
    for found in find_masks(text):
        if found.start() < end < found.end():
            end = found.end()
    return f"{text[:end]}..."


def _read_pieces(sent: Any) -> list[Piece]:
    pieces = []
    for each in sent[:_MAX_PIECES]:
        if isinstance(each, str):
            pieces.append(Piece(each[:_MAX_PIECE]))
        else:
            names, text = each
            pieces.append(Piece(str(text)[:_MAX_PIECE], tuple([str(name)[:100] for name in names[:20]])))
    return pieces


def _named_secrets(frames: list[Frame]) -> dict[str, str]:
    """The values that a name gives away, each with its kind. Another variable may hold the same one."""
    values = [pieces for frame in frames for pieces in frame.variables.values()]
    found = {}
    for piece in itertools.chain.from_iterable(values):
        kind = _kind_by_name(piece)
        if kind and len(piece.content) >= _SHORTEST_ALIAS:
            found[piece.content] = kind
    longest_first = sorted(found, key=len, reverse=True)
    return {content: found[content] for content in longest_first[:100]}


def _kind_by_name(piece: Piece) -> str:
    """Stricter than redaction, which spares what reads like a placeholder: this is a value in use."""
    for kind in _kinds_of(piece.names or ()):
        shortest = _SHORTEST_TOKEN if kind in ("token", "key") else 1
        if len(piece.content) >= shortest:
            return kind
    return ""


@functools.lru_cache(maxsize=1000)
def _kinds_of(names: tuple[str, ...]) -> list[str]:
    """The kinds of secret that these names speak of, the innermost first."""
    kinds = []
    for name in reversed(names):
        hint = hint_in(name)
        if kind := kind_of(name) or (hint if hint in CHOSEN_KINDS else None):
            kinds.append(kind)
    return kinds


def _text(name: str, pieces: list[Piece], secrets: dict[str, str], clean: Clean) -> str:
    parts = []
    for piece in pieces:
        text = piece.text
        if kind := _kind_by_name(piece):
            text = mask(kind)
        elif piece.names is not None:
            text = _without(secrets, text, clean)
            if len(pieces) > 1 and len(text) > _INNER_TEXT_CHARACTERS:
                text = start_of(clean(text), _INNER_TEXT_CHARACTERS)
        parts.append(text)
    # With its name, by which redaction may know a secret.
    line = clean(replace_surrogates(f"{name} = {''.join(parts)}"))
    return start_of(line.partition(" = ")[2] or line, _VALUE_CHARACTERS)


def _without(secrets: dict[str, str], text: str, clean: Clean) -> str:
    held = [content for content in secrets if content in text]
    if held:
        text = clean(text)  # first, as it may be a part of a longer secret
    for content in held:
        text = text.replace(content, mask(secrets[content]))
    return text
