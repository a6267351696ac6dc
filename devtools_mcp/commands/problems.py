"""Reads the problems in a tool's output, by the forms that linters and compilers share."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

_MORE_LINES = 4  # of one problem's explanation

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^:\s][^:]{0,500}?)"
_PLACE = r"(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?"
_ONE_LINE = [
    # mypy, ruff --output-format=concise, go vet, flake8, gcc; with " - ", pyright and tsc --pretty
    re.compile(rf"\s*(?:vet: )?{_FILE}:{_PLACE}(?::\d{{1,9}}){{0,2}}(?::| -) +(?P<message>\S.*)"),
    # tsc, dotnet
    re.compile(rf"\s*{_FILE}\((?P<line>\d{{1,9}}),(?P<column>\d{{1,9}})\): (?P<message>\S.*)"),
    # mypy, about a whole file
    re.compile(rf"{_FILE}: (?P<message>error: .*)"),
]
# rustc, clippy and ruff put the place below the message.
_ARROW = re.compile(rf"\s*--> {_FILE}:(?P<line>\d{{1,9}}):(?P<column>\d{{1,9}})")
# The words after the ^^^ that they draw under the source line.
_LABEL = re.compile(r"\s*\|[ |_-]*\^+ (\S.*)")
# ESLint lists a file's problems under its name.
_UNDER_FILE = re.compile(
    r" +(?P<line>\d{1,9}):(?P<column>\d{1,9}) +(?P<level>error|warning) +(?P<message>\S.*)"
)
_GITHUB = re.compile(r"::(?P<level>error|warning) (?P<fields>.{1,1000}?)::(?P<message>.*)")
_UNFORMATTED = re.compile(r"(?:[Ww]ould reformat:?|\[warn\]) (?P<file>\S.*)")
_ASIDE = re.compile(r"(?:note|help|info|information): ")
# A code at the start, such as E501 or TS2322, or a name in brackets at the end.
_RULE = re.compile(r"^(?:\w+(?::? |\[))?([A-Z]{1,6}\d{3,5})\b|[\[(]([\w@/:.-]{3,60})[\])]$")
_NAME_OR_NUMBER = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|\d+""")
_PROSE = re.compile(r"\s*[^\s\d|^~]")  # not a numbered source line, or the marks under one
_MAX_RULE_CHARACTERS = 60
_LINE_CHARACTERS = 2000


@dataclass
class Problem:
    file: str
    line: int | None
    message: str
    column: str = ""  # tells apart equal problems on one line

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def rule(self) -> str:
        """The tool's code for it, or else its first words without the names and numbers."""
        headline = self.message.partition("\n")[0]
        if found := _RULE.search(headline):
            return found[1] or found[2]
        return _NAME_OR_NUMBER.sub("_", headline)[:_MAX_RULE_CHARACTERS]

    @property
    def is_error(self) -> bool:
        return not (self.message.startswith("warning") or _ASIDE.match(self.message))


def lines_of(output: str) -> list[str]:
    """Each is cut short, so that no pattern is slow on it."""
    return [line[:_LINE_CHARACTERS] for line in output.split("\n")]


def read_problems(lines: Iterable[str], resolve: Callable[[str], str | None]) -> list[Problem]:
    """`resolve` gives the project's name for a path as printed, or None if it is none of its files."""
    reader = _Reader(resolve)
    for line in lines:
        reader.read(line.rstrip())
    # Cargo reports a problem once for each target that compiles the file.
    unique = {(each.file, each.line, each.column, each.message): each for each in reader.problems}
    return list(unique.values())


class _Reader:
    def __init__(self, resolve: Callable[[str], str | None]) -> None:
        self.problems: list[Problem] = []
        self._resolve = resolve
        self._previous = ""
        self._heading = ""  # the last line that was not indented
        self._current: Problem | None = None  # later lines may explain it
        self._indent: int | None = None  # of its line; None where source code follows it

    def read(self, line: str) -> None:
        if not self._starts_problem(line):
            self._explain(line)
        self._previous = line
        if _starts_at_margin(line):
            self._heading = line

    def _starts_problem(self, line: str) -> bool:
        if found := _ARROW.fullmatch(line):
            if not _starts_at_margin(self._previous) or _ASIDE.match(self._previous):
                self._current = None  # a further place of the same problem
                return True
            return self._add(found["file"], found.groupdict(), self._previous, None)
        if found := _UNDER_FILE.fullmatch(line):
            words, _, rule = found["message"].rpartition("  ")
            message = f"{words.rstrip()} [{rule}]" if words else rule
            return self._add(self._heading, found.groupdict(), f"{found['level']}: {message}", None)
        if found := _GITHUB.fullmatch(line):
            fields = dict(re.findall(r"(\w+)=([^,]*)", found["fields"]))
            title = f" [{fields['title']}]" if "title" in fields else ""
            message = f"{found['level']}: {unquote(found['message'])}{title}"
            file = unquote(fields.get("file", ""))
            place = {"line": fields.get("line"), "column": fields.get("col")}
            return self._add(file, place, message, None)
        if found := _UNFORMATTED.fullmatch(line):
            return self._add(found["file"], {}, "The file is not formatted", None)
        for form in _ONE_LINE:
            found = form.fullmatch(line)
            if found is None:
                continue
            if self._add(found["file"], found.groupdict(), found["message"], _indent_of(line)):
                return True
        return False

    def _add(self, printed: str, place: Mapping[str, str | None], message: str, indent: int | None) -> bool:
        """False if the path is none of the project's files."""
        file = self._resolve(printed)
        if not file:
            return False
        line = place.get("line")
        number = int(line) if line and re.fullmatch(r"[0-9]{1,9}", line) else 0
        problem = Problem(file, number or None, message.strip(), place.get("column") or "")
        if self._current and self._current.place == problem.place and _ASIDE.match(message):
            self._extend(message)
        else:
            self.problems.append(problem)
            self._current = problem
            self._indent = indent
        return True

    def _explain(self, line: str) -> None:
        """Add the line to the current problem if it explains it. Other lines may end that problem."""
        if self._indent is None:
            label = _LABEL.fullmatch(line)
            if label and not label[1].startswith("^"):
                self._extend(label[1])
            elif not line:
                self._current = None
        elif _indent_of(line) > self._indent and _PROSE.match(line):
            self._extend(line.strip())
        else:
            self._current = None

    def _extend(self, line: str) -> None:
        if self._current and self._current.message.count("\n") < _MORE_LINES:
            self._current.message += f"\n{line}"


def _starts_at_margin(line: str) -> bool:
    return bool(line) and not line[0].isspace()


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
