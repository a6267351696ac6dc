"""Describes a value without running any of its code: no `__repr__`, property, `__len__` or `__iter__`.

So a value that is slow to print, or that would query a database, can neither hang nor change the run.
A description is a list of pieces. A piece is punctuation, or `[names, text]` for what could be a secret:
`names` are those of the variable, attributes and keys that lead to it. testing/variables.py masks and cuts.
"""

from __future__ import annotations

import collections
import enum
import itertools
import sys
import types
from collections.abc import Iterable
from typing import Any

_MAX_TEXT = 1000  # several times what is shown, so that a secret is masked before it is cut
_MAX_ITEMS = 8  # of one container or object
_MAX_DEPTH = 3
_MAX_PIECES = 150
_MAX_SEARCHED = 2000  # items, for one that stands out
_MAX_INTEGER_BITS = 2000

_BRACKETS: dict[Any, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    set: ("{", "}"),
    frozenset: ("{", "}"),
    collections.deque: ("[", "]"),
}
_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
# Classes of the standard library whose own `repr` is short, and calls nothing else.
_PLAIN = {
    "builtins": ("range",),
    "datetime": ("date", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "ipaddress": ("IPv4Address", "IPv6Address"),
    "pathlib": ("PosixPath", "PurePosixPath", "WindowsPath", "PureWindowsPath"),
    "re": ("Pattern",),
    "uuid": ("UUID",),
    "zoneinfo": ("ZoneInfo",),
}

Pieces = list[Any]


def describe(name: str, value: object, mentioned: set[str]) -> Pieces:
    """Attributes and keys that are among the `mentioned` words come first."""
    writer = _Writer(mentioned)
    try:
        writer.write(value, [name], 0)
    except Exception:  # as when another thread changes it meanwhile
        return [f"<{_name_of(type(value))}>"]
    return _with_punctuation_joined(writer.pieces)


def _with_punctuation_joined(pieces: Pieces) -> Pieces:
    """Each piece costs time to send and to check."""
    joined: Pieces = []
    for piece in pieces:
        if joined and type(piece) is str and type(joined[-1]) is str:
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined


def is_code(value: object) -> bool:
    return issubclass(type(value), _CODE)  # `isinstance` would ask a lazy object for its `__class__`


class _Writer:
    def __init__(self, mentioned: set[str]) -> None:
        self.pieces: Pieces = []
        self._mentioned = mentioned

    def write(self, value: Any, names: list[str], depth: int) -> None:
        kind = type(value)
        if value is None or kind is bool:
            self.pieces.append(repr(value))
        elif issubclass(kind, enum.Enum):
            self.pieces.append(f"{_name_of(kind)}.{_attributes_of(value).get('_name_')}")
        elif (text := _plain_text(value)) is not None:
            self.pieces.append([names, text])
        elif is_code(value):
            self.pieces.append(_code_text(value))
        elif depth >= _MAX_DEPTH or len(self.pieces) > _MAX_PIECES:
            self.pieces.append(f"<{_name_of(kind)}>")
        elif issubclass(kind, dict):
            self._write_dict(value, names, depth + 1)
        elif issubclass(kind, tuple(_BRACKETS)) and not _tuple_fields(kind):
            self._write_items(value, names, depth + 1)
        else:
            self._write_object(value, names, depth + 1)

    def _write_dict(self, value: Any, names: list[str], depth: int) -> None:
        items = list(itertools.islice(dict.items(value), _MAX_SEARCHED))
        size = dict.__len__(value)
        if size > _MAX_ITEMS:
            items.sort(key=lambda item: not (type(item[0]) is str and item[0] in self._mentioned))
        self.pieces.append("{")
        for index, (key, item) in enumerate(items[:_MAX_ITEMS]):
            self.pieces.append(", " if index else "")
            self.write(key, [] if _as_name(key) else names, depth)
            self.pieces.append(": ")
            self.write(item, [*names, _as_name(key)], depth)
        self.pieces.append(f", ... {size} in all}}" if size > _MAX_ITEMS else "}")

    def _write_items(self, value: Any, names: list[str], depth: int) -> None:
        base = next(each for each in _BRACKETS if issubclass(type(value), each))
        items = list(itertools.islice(base.__iter__(value), _MAX_SEARCHED))
        size = base.__len__(value)
        opening, closing = _BRACKETS[base]
        self.pieces.append(opening if size or opening != "{" else "set(")
        for index, item in enumerate(items[:_MAX_ITEMS]):
            self.pieces.append(", " if index else "")
            is_value_of_pair = size == 2 and index == 1  # as a header is
            self.write(item, [*names, _as_name(items[0])] if is_value_of_pair else names, depth)
        if size > _MAX_ITEMS:
            self._write_odd_one(items, names, depth)
            self.pieces.append(f", ... {size} in all")
        elif size == 1 and base is tuple:
            self.pieces.append(",")
        self.pieces.append(closing if size or opening != "{" else ")")

    def _write_odd_one(self, items: list[Any], names: list[str], depth: int) -> None:
        """The first later item of a type not yet shown, such as a None among numbers."""
        shown = {id(type(item)) for item in items[:_MAX_ITEMS]}
        for index, item in enumerate(items):
            if id(type(item)) not in shown:
                self.pieces.append(f", ... [{index}]=")
                self.write(item, names, depth)
                return

    def _write_object(self, value: Any, names: list[str], depth: int) -> None:
        kind = type(value)
        attributes = _attributes_of(value)
        left_out = _kept_out_of_repr(kind)
        first = [name for name in attributes if name in self._mentioned]
        public = [name for name in attributes if not name.startswith("_") and name not in first]
        shown = [name for name in first + public if name not in left_out]
        if not shown:
            self.pieces.append(f"<{_name_of(kind)}>")
            return
        self.pieces.append(f"{_name_of(kind)}(")
        for index, name in enumerate(shown[:_MAX_ITEMS]):
            self.pieces.append(f", {name}=" if index else f"{name}=")
            self.write(attributes[name], [*names, _name_of(kind), name], depth)
        self.pieces.append(", ...)" if len(shown) > _MAX_ITEMS else ")")


def _plain_text(value: Any) -> str | None:
    """For a number, a text, a date or the like. A subclass is shown as its base class."""
    kind = type(value)
    sliceable: Any
    for sliceable in (str, bytes, bytearray):
        if issubclass(kind, sliceable):
            text = repr(sliceable.__getitem__(value, slice(_MAX_TEXT)))
            return text if sliceable.__len__(value) <= _MAX_TEXT else f"{text[:-1]}..."
    if issubclass(kind, int) and int.bit_length(value) > _MAX_INTEGER_BITS:
        return f"<int of {int.bit_length(value)} bits>"
    for number in (int, float, complex):
        if issubclass(kind, number):
            return number.__repr__(value)
    module, name = _module_of(kind).partition(".")[0], _name_of(kind)
    if getattr(sys.modules.get(module), "__dict__", {}).get(name) is not kind:
        return None
    if module == "datetime" and name in ("datetime", "time"):  # its zone may be the project's own class
        zone = "" if value.tzinfo is None else f" {_plain_text(value.tzinfo) or _name_of(type(value.tzinfo))}"
        return f"{name}({value.replace(tzinfo=None).isoformat()}{zone})"
    return repr(value)[:_MAX_TEXT] if name in _PLAIN.get(module, ()) else None


def _code_text(value: Any) -> str:
    if issubclass(type(value), type):
        return f"<class {_name_of(value)}>"
    if type(value) is types.FunctionType:
        return f"<function {value.__name__}>"
    return f"<{_name_of(type(value))}>"


def _attributes_of(value: Any) -> dict[str, Any]:
    """What it stores itself: in a named tuple's fields, its `__dict__` or its slots."""
    kind = type(value)
    if _module_of(kind).startswith(("_pytest.", "unittest.mock")):  # nothing of theirs is the test's data
        return {}
    if fields := _tuple_fields(kind):
        return dict(zip(fields, tuple.__iter__(value)))
    found: dict[Any, Any] = {}
    if issubclass(kind, BaseException):
        found["args"] = vars(BaseException)["args"].__get__(value)
    for members in _class_dicts(kind):
        stored = members.get("__dict__")
        if type(stored) in (types.GetSetDescriptorType, types.MemberDescriptorType):  # and so no property
            found.update(itertools.islice(dict.items(stored.__get__(value)), _MAX_SEARCHED))
        if "__slots__" in members:
            found.update(_slots_of(value, members))
    return {name: item for name, item in found.items() if type(name) is str and name.isidentifier()}


def _slots_of(value: Any, members: Any) -> Iterable[tuple[str, Any]]:
    for name, member in members.items():
        if type(member) is types.MemberDescriptorType:
            try:
                yield name, member.__get__(value)
            except AttributeError:  # it was never set
                continue


def _kept_out_of_repr(kind: type) -> set[str]:
    """Fields with `repr=False`, which is how dataclasses, attrs and pydantic are told of a secret."""
    names: set[str] = set()
    for members in _class_dicts(kind):
        fields = [(field.name, field) for field in members.get("__attrs_attrs__", ())]
        for table in ("__dataclass_fields__", "__pydantic_fields__"):
            if type(members.get(table)) is dict:
                fields += members[table].items()
        names.update(name for name, field in fields if field.repr is False)
    return names


def _tuple_fields(kind: type) -> tuple[str, ...]:
    if issubclass(kind, tuple):
        for members in _class_dicts(kind):
            if type(fields := members.get("_fields")) is tuple:
                return fields
    return ()


def _as_name(key: object) -> str:
    if type(key) is bytes:
        return key[:100].decode("latin-1")
    return key[:100].encode(errors="replace").decode() if type(key) is str else ""


# These three go past a metaclass, which is code too.
def _name_of(kind: type) -> str:
    return str(vars(type)["__name__"].__get__(kind))


def _module_of(kind: type) -> str:
    module = vars(type)["__module__"].__get__(kind)
    return module if type(module) is str else ""


def _class_dicts(kind: type) -> list[Any]:
    return [vars(type)["__dict__"].__get__(base) for base in vars(type)["__mro__"].__get__(kind)]
