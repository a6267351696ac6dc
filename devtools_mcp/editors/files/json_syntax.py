"""Parses JSON with comments and trailing commas, keeping the place of each value."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from devtools_mcp.editors.files.document import CannotEdit

MAX_DEPTH = 100

_TRIVIA = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*(?s:.*?)\*/)*")
_STRING = re.compile(r'"(?:[^"\\\r\n]|\\.)*"')
_ATOM = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]{0,400})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


@dataclass
class Node:
    start: int
    end: int
    value: Any
    members: list["Member"] = field(default_factory=list)


@dataclass
class Member:
    key: str | None  # None in a list
    start: int
    node: Node
    comma: int | None  # where the comma after it is


def parse(text: str) -> Node:
    node = _value(text, skip(text, 0), 0)
    end = skip(text, node.end)
    if end != len(text):
        raise _broken(text, end)
    if not isinstance(node.value, dict):
        raise CannotEdit("it does not hold a JSON object")
    return node


def reparse(text: str, old: Node, changed_from: int) -> Node:
    """Parse again after an edit. Members before the edit are reused, as one file takes many edits."""
    kept = [member for member in old.members if member.comma is not None and member.comma < changed_from]
    return _container(text, old.start, 1, kept)


def skip(text: str, position: int) -> int:
    """The first position from here that is neither white space nor a comment."""
    found = _TRIVIA.match(text, position)
    return found.end() if found else position


def _value(text: str, start: int, depth: int) -> Node:
    if text.startswith(("{", "["), start):
        return _container(text, start, depth + 1, [])
    if found := _STRING.match(text, start) or _ATOM.match(text, start):
        try:
            return Node(start, found.end(), json.loads(found[0], strict=False))
        except ValueError:
            pass
    raise _broken(text, start)


def _container(text: str, start: int, depth: int, members: list[Member]) -> Node:
    """The object or list that opens at `start`. `members` are those that have been parsed already."""
    if depth > MAX_DEPTH:
        raise CannotEdit(f"it is nested more than {MAX_DEPTH} deep")
    is_object = text[start] == "{"
    closer = "}" if is_object else "]"
    last_comma = members[-1].comma if members else None
    position = skip(text, (last_comma or start) + 1)
    while not text.startswith(closer, position):
        if members and members[-1].comma is None:
            raise _broken(text, position)
        member_start = position
        key = None
        if is_object:
            key, position = _key(text, position, depth)
        node = _value(text, position, depth)
        position = skip(text, node.end)
        comma = None
        if text.startswith(",", position):
            comma = position
            position = skip(text, comma + 1)
        members.append(Member(key, member_start, node, comma))
    if is_object:
        return Node(start, position + 1, {member.key: member.node.value for member in members}, members)
    return Node(start, position + 1, [member.node.value for member in members], members)


def _key(text: str, start: int, depth: int) -> tuple[str, int]:
    """An object's key, and where its value starts."""
    key = _value(text, start, depth)
    colon = skip(text, key.end)
    if not isinstance(key.value, str) or not text.startswith(":", colon):
        raise _broken(text, start)
    return key.value, skip(text, colon + 1)


def _broken(text: str, position: int) -> CannotEdit:
    line = text.count("\n", 0, position) + 1
    return CannotEdit(f"it is not valid JSON (line {line})")
