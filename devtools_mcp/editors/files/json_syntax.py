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
    if (end := skip(text, node.end)) != len(text):
        raise _broken(text, end)
    if not isinstance(node.value, dict):
        raise CannotEdit("it does not hold a JSON object")
    return node


def reparse(text: str, old: Node, changed_from: int) -> Node:
    """After an edit inside the top object. The members before it are kept, as one file takes many edits."""
    kept = [member for member in old.members if member.comma is not None and member.comma < changed_from]
    return _container(text, old.start, 1, kept)


def skip(text: str, position: int) -> int:
    """Past white space and comments."""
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
    if depth > MAX_DEPTH:
        raise CannotEdit(f"it is nested more than {MAX_DEPTH} deep")
    is_object = text[start] == "{"
    position = skip(text, ((members and members[-1].comma) or start) + 1)
    while not text.startswith("}" if is_object else "]", position):
        if members and members[-1].comma is None:
            raise _broken(text, position)
        first, key = position, None
        if is_object:
            name = _value(text, position, depth)
            key, position = name.value, skip(text, name.end)
            if not isinstance(key, str) or not text.startswith(":", position):
                raise _broken(text, first)
            position = skip(text, position + 1)
        node = _value(text, position, depth)
        position = skip(text, node.end)
        comma = position if text.startswith(",", position) else None
        members.append(Member(key, first, node, comma))
        position = position if comma is None else skip(text, comma + 1)
    values = [member.node.value for member in members]
    keys = [member.key for member in members]
    return Node(start, position + 1, dict(zip(keys, values, strict=True)) if is_object else values, members)


def _broken(text: str, position: int) -> CannotEdit:
    line = text.count("\n", 0, position) + 1
    return CannotEdit(f"it is not valid JSON (line {line})")
