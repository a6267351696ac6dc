"""A stretch of a file as a page shows it: with a note in place of each piece of long embedded data."""

from typing import NamedTuple

from devtools_mcp.files.embedded import SHORTEST, Embedded, find_embedded
from devtools_mcp.files.masking import Position


class Part(NamedTuple):
    text: str  # as in the file
    start: Position
    note: str = ""  # shown in its place, if there is one


class Excerpt:
    def __init__(self, text: str, start: Position, *, is_notebook: bool, goes_on: bool) -> None:
        """`goes_on` says that the file may hold more than `text`."""
        self.text = text
        self.goes_on = goes_on
        self._parts: list[Part] = []
        done = 0
        for data in find_embedded(text, is_notebook=is_notebook, goes_on=goes_on):
            before = Part(text[done : data.opening], start)
            opening = text[data.opening : data.start]
            # A page never ends between data and its opening, without which the next page would not know it.
            whole = Part(text[data.opening : data.end], start.after(before.text))
            start = whole.start.after(whole.text)
            note = _note(data, whole.start.after(opening), start)
            self._parts += [before, whole._replace(note=opening + note)]
            done = data.end
        self._parts.append(Part(text[done:], start))
        self.shown = "".join(part.note or part.text for part in self._parts)

    def fills(self, max_lines: int, chars: int) -> bool:
        """Whether it is more than a page, without its very end, where more data may be starting."""
        sure = self.shown[: -2 * SHORTEST]
        return len(sure) > chars or sure.count("\n") > max_lines

    def parts_within(self, length: int) -> list[Part]:
        """Those that make up the start of `shown`. A note is never cut."""
        parts = []
        for part in self._parts:
            shown = len(part.note or part.text)
            if shown > length:
                if not part.note:
                    parts.append(part._replace(text=part.text[:length]))
                break
            parts.append(part)
            length -= shown
        return parts


def _note(data: Embedded, start: Position, end: Position) -> str:
    where = f"line {start.line}, column {start.column}"
    if end.line > start.line:
        where += f", to line {end.line}"
    note = f"[LEFT OUT: {data.end - data.start:,} characters of {data.type} from {where}]"
    return data.quote + note + data.quote
