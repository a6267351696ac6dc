"""Finds the project's line in an error of Vite's, which is no traceback."""

import re
from collections.abc import Callable

from devtools_mcp.commands.problems import Problem

_HEADING = re.compile(r".{0,80}?Internal server error: (?P<message>.+)")
_DETAIL = re.compile(r"\[[A-Z_]+\] .+")  # such as: [PARSE_ERROR] Unexpected token
_PLACE = re.compile(r"(?:File: |\[ ?|^)(?P<file>[^\s\[:][^\[:]{0,500}):(?P<line>\d{1,9}):\d+")
_REACH = 30  # lines, from the heading to the place


def read_bundler_errors(lines: list[str], resolve: Callable[[str], str | None]) -> list[Problem]:
    problems = []
    for number, line in enumerate(lines):
        heading = _HEADING.fullmatch(line)
        if heading is None:
            continue
        message = heading["message"]
        for later in lines[number + 1 : number + _REACH]:
            if _DETAIL.fullmatch(later.strip()):
                message = later.strip()
            place = _PLACE.search(later)
            if place and (file := resolve(place["file"])):
                problems.append(Problem(file, int(place["line"]), message))
                break
    return problems
