"""How much fits in an answer. All sizes are characters of JSON."""

import json
from typing import TypeVar

from devtools_mcp.toolkit.tool import PAGE_LIMIT, Part

ANSWER_CHARACTERS = PAGE_LIMIT - 2500  # the rest of a page is for warnings and `next`
MAX_WARNINGS = 5
SEPARATOR = len(", ")  # between the items of a list

Item = TypeVar("Item")


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=Part.model_dump)


def size_of(value: object) -> int:
    return len(to_json(value))


def first_that_fit(items: list[Item], chars_left: int) -> list[Item]:
    for count, item in enumerate(items):
        chars_left -= size_of(item) + SEPARATOR
        if chars_left < 0:
            return items[:count]
    return items
