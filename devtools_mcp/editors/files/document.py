"""What an editable config file offers, whatever its syntax."""

from typing import Any, Protocol

Keys = tuple[str, ...]
ABSENT: Any = object()


class CannotEdit(Exception):
    """Why a file is not touched. The text quotes nothing from it."""


class Document(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def data(self) -> dict[str, Any]: ...

    def put(self, keys: Keys, value: Any) -> None:
        """Add or replace a value, making the tables above it."""

    def delete(self, keys: Keys) -> None: ...

    def append(self, keys: Keys, value: Any) -> None:
        """Add to the end of a list, making it if need be."""

    def drop(self, keys: Keys, index: int) -> None:
        """Take one item out of a list."""

    def blank(self, keys: Keys) -> str | None:
        """The white space inside a table or list that holds nothing, not even a comment."""

    def set_blank(self, keys: Keys, space: str) -> None:
        """Put back the white space that `blank` gave."""


def lookup(data: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(data, dict) or key not in data:
            return ABSENT
        data = data[key]
    return data


def listed(data: Any, *keys: str) -> list[Any]:
    found = lookup(data, *keys)
    return found if isinstance(found, list) else []


def is_under(keys: Keys, table: Keys) -> bool:
    return keys[: len(table)] == table


def nested(keys: Keys, value: Any) -> Any:
    """`value` inside a table for each key: {"a": {"b": value}}."""
    for key in reversed(keys):
        value = {key: value}
    return value


def newline_of(text: str) -> str:
    """The line end that most of the text has."""
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
