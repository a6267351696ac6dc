"""Edits JSON as text, in the file's own layout. Taking an addition out gives the old text back."""

import json
import re
from typing import Any

from devtools_mcp.editors.files.document import Keys, nested, newline_of
from devtools_mcp.editors.files.json_syntax import Member, Node, parse, reparse, skip

_WIDTH = 80  # Prettier's, which many projects check their JSON with
_BREAK = re.compile(r"[\r\n]")
_REST_OF_LINE = re.compile(r"(?:[ \t]*/\*(?s:.*?)\*/)*(?:[ \t]*(?://[^\r\n]*|(?=[\r\n])))?")
_LINE_BEFORE = re.compile(r"(?:\r\n|\r|\n)[ \t]*\Z")


class JsonText:
    def __init__(self, text: str, indent: str = "  ") -> None:
        """`indent` is for a file that has no indented line yet."""
        self._newline = newline_of(text)
        if skip(text, 0) == len(text):  # nothing but comments
            if text and not text.endswith(("\r", "\n")):
                text += self._newline
            text += "{}" + self._newline
        self.text = text
        self._top = parse(text)
        indented = re.search(r'[\r\n]([ \t]+)"', text)
        self._step = indented[1] if indented else indent
        self._new_lists: set[Keys] = set()  # lists that we made, and may lay out again

    @property
    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = self._top.value
        return data

    def put(self, keys: Keys, value: Any) -> None:
        node, missing = self._find(keys)
        if missing:
            self._add(node, missing[0], nested(missing[1:], value))
        else:
            before = self._line_to(node.start).lstrip(" \t")
            rendered = self._render(before, value, self._indent(node.start)).removeprefix(before)
            self._splice((node.start, node.end, rendered))

    def delete(self, keys: Keys) -> None:
        parent, _ = self._find(keys[:-1])
        positions = [index for index, member in enumerate(parent.members) if member.key == keys[-1]]
        self._remove(parent, positions[-1])  # of a repeated key, the last one counts

    def append(self, keys: Keys, value: Any) -> None:
        node, missing = self._find(keys)
        if missing or keys in self._new_lists:
            self._new_lists.add(keys)
            self.put(keys, [value] if missing else [*node.value, value])
        else:
            self._add(node, None, value)

    def drop(self, keys: Keys, index: int) -> None:
        node, _ = self._find(keys)
        self._remove(node, index)

    def blank(self, keys: Keys) -> str | None:
        node, missing = self._find(keys)
        if missing or not isinstance(node.value, dict | list):
            return None
        inside = self.text[node.start + 1 : node.end - 1]
        return None if inside.strip() else inside

    def set_blank(self, keys: Keys, space: str) -> None:
        node, _ = self._find(keys)
        self._splice((node.start + 1, node.end - 1, space))

    def _find(self, keys: Keys) -> tuple[Node, Keys]:
        """The deepest node along `keys`, and the keys that are missing below it."""
        node = self._top
        for depth, key in enumerate(keys):
            member = next((each for each in reversed(node.members) if each.key == key), None)
            if member is None:
                return node, keys[depth:]
            node = member.node
        return node, ()

    def _add(self, parent: Node, key: str | None, value: Any) -> None:
        label = "" if key is None else f"{json.dumps(key)}: "
        if not parent.members:
            self._add_first(parent, label, value)
            return
        last = parent.members[-1]
        # The new member gets a trailing comma only if the last one had one.
        separator, trailing = (",", "") if last.comma is None else ("", ",")
        line_end = self._past_comments(_end(last))
        if self._starts_line(last.start) and self._ends_line(line_end):
            indent = self._indent(last.start)
            position = line_end
            added = f"{self._newline}{indent}{self._render(label, value, indent)}{trailing}"
        else:
            position = _end(last)
            added = f" {label}{json.dumps(value)}{trailing}"
        self._splice((last.node.end, last.node.end, separator), (position, position, added))

    def _add_first(self, parent: Node, label: str, value: Any) -> None:
        outer = self._indent(parent.start)
        inside = self.text[parent.start + 1 : parent.end - 1]
        line = f"{self._newline}{outer}{self._step}{self._render(label, value, outer + self._step)}"
        if not inside.strip():
            self._splice((parent.start + 1, parent.end - 1, line + self._newline + outer))
        elif closing := _LINE_BEFORE.search(inside):
            at = parent.start + 1 + closing.start()
            self._splice((at, at, line))
        else:
            self._splice((parent.start + 1, parent.start + 1, f" {label}{json.dumps(value)}"))

    def _remove(self, parent: Node, index: int) -> None:
        member = parent.members[index]
        start, end = member.start, member.node.end
        edits = []
        if member.comma is not None and not self.text[end : member.comma].strip():
            end = member.comma + 1
        elif member.comma is not None:  # a comment stands between
            edits.append((member.comma, member.comma + 1, ""))
        elif index > 0:  # the last member: the comma before it goes too
            comma = parent.members[index - 1].comma
            if comma is not None:
                edits.append((comma, comma + 1, ""))
        if self._starts_line(start) and self._ends_line(end):  # alone on its line, which goes too
            start -= len(self._indent(start))
            start -= 2 if self.text.endswith("\r\n", 0, start) else 1
        elif self.text[start - 1] == " " and not self._starts_line(start):
            start -= 1
        self._splice(*sorted([(start, end, ""), *edits]))

    def _render(self, label: str, value: Any, indent: str) -> str:
        """A table gets one line for each key. A list stays on one line if it fits."""
        flat = json.dumps(value)
        if isinstance(value, dict) and value:
            members = [(f"{json.dumps(key)}: ", item) for key, item in value.items()]
        elif isinstance(value, list) and value and len(indent.expandtabs(2) + label + flat) >= _WIDTH:
            members = [("", item) for item in value]
        else:
            return label + flat
        inner = indent + self._step
        body = f",{self._newline}".join(inner + self._render(*member, inner) for member in members)
        opener, closer = flat[0], flat[-1]
        return f"{label}{opener}{self._newline}{body}{self._newline}{indent}{closer}"

    def _line_to(self, position: int) -> str:
        start = max(self.text.rfind("\n", 0, position), self.text.rfind("\r", 0, position)) + 1
        return self.text[start:position]

    def _indent(self, position: int) -> str:
        line = self._line_to(position)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _starts_line(self, position: int) -> bool:
        return not self._line_to(position).strip(" \t")

    def _ends_line(self, position: int) -> bool:
        return bool(_BREAK.match(self.text, position))

    def _past_comments(self, position: int) -> int:
        found = _REST_OF_LINE.match(self.text, position)
        return found.end() if found else position

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        """Each edit is a start, an end and the new text. They must be in the order of the text."""
        for start, end, new in reversed(edits):
            self.text = self.text[:start] + new + self.text[end:]
        self._top = reparse(self.text, self._top, edits[0][0])


def _end(member: Member) -> int:
    return member.node.end if member.comma is None else member.comma + 1
