"""Finds the project's line in an uncaught exception of Python or Node.js."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from devtools_mcp.commands.problems import Problem

_PYTHON_FRAME = re.compile(r'[\s|]*File "(?P<file>[^"]{1,500})", line (?P<line>\d{1,9})')
_NODE_FRAME = re.compile(
    r"\s+at (?:.{0,300}? \()?(?:file://)?(?P<file>[^()]{1,500}?):(?P<line>\d{1,9}):\d+\)?"
)
_NODE_ERROR = re.compile(r"(?:Uncaught )?[\w.$]*(?:Error|Exception)\b.*")
_LIBRARY = re.compile(r"(?:^|/)(?:node_modules|site-packages)/")


def read_tracebacks(lines: list[str], resolve: Callable[[str], str | None]) -> list[Problem]:
    """One for each exception that passed through a project file, at the deepest such line."""

    def place_of(frame: re.Match[str]) -> tuple[str, int] | None:
        file = None if _LIBRARY.search(frame["file"]) else resolve(unquote(frame["file"]))
        return (file, int(frame["line"])) if file else None

    problems = []
    python_place = None  # Python lists the frames first, innermost last
    node_message = ""  # Node.js gives the message first, and the innermost frame next
    for line in lines:
        if frame := _PYTHON_FRAME.match(line):
            python_place = place_of(frame) or python_place
        elif frame := _NODE_FRAME.match(line):
            if node_message and (place := place_of(frame)):
                problems.append(Problem(*place, node_message))
                node_message = ""
        elif python_place and line[:1].strip():
            problems.append(Problem(*python_place, line.strip()))
            python_place = None
        elif _NODE_ERROR.fullmatch(line.strip()):
            node_message = line.strip()
    return problems
