"""Checks a value that was read from JSON against a type annotation.

pydantic would do, but on Python 3.11 it refuses the standard library's TypedDict, which the workers use.
"""

import dataclasses
import types
import typing
from typing import Any


def fits(value: object, annotation: Any) -> bool:
    """A dataclass or a TypedDict stands for an object with its fields. Optional ones may be missing."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return any(fits(value, choice) for choice in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if typing.is_typeddict(annotation) or dataclasses.is_dataclass(annotation):
        return isinstance(value, dict) and _has_fields(value, annotation)
    if annotation is float:
        return type(value) in (int, float)
    return annotation is Any or type(value) is annotation  # not isinstance, to which True is an int


def _has_fields(value: dict[str, object], annotation: Any) -> bool:
    """A dataclass checks for missing fields itself, when it is made."""
    hints = typing.get_type_hints(annotation)
    required: set[str] = getattr(annotation, "__required_keys__", set())
    if not required <= value.keys() <= hints.keys():
        return False
    return all(fits(item, hints[name]) for name, item in value.items())
