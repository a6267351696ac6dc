"""Values in a column whose heading is a secret's name: CSV, TSV, Markdown, and what programs print."""

from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.redaction.masks import CONTEXT, OPENING, Span
from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.names import CHOSEN_KINDS, kind_of
from devtools_mcp.redaction.patterns import LONGEST, compiled
from devtools_mcp.redaction.values import is_digest, is_generated, is_made_up

_WIDE_GAP = "  "
_DELIMITERS = ("\t", "|", "\u2502", ";", ",", _WIDE_GAP)
_LONGEST_HEADING = 2000
_AFTER_HEADING = r"""(?: \(\w+\))?["`*]{0,2}(?: *[\t|\u2502\r\n]|[;,]|  |$)"""
_LABEL = r"[\w .#/()%?-]{0,60}"
_RULE = r"[\s|+:=\u2500-\u257f-]+"
_WRAPPING = " \r\"'`*"


class Table(NamedTuple):
    delimiter: str
    width: int
    kinds: dict[int, str]  # of the secret columns, by position


def find_in_tables(text: str, mentions: list[Mention]) -> Iterator[Span]:
    done_to = 0
    for mention in mentions:
        if (
            mention.start < done_to
            or mention.is_hint
            or not compiled(_AFTER_HEADING).match(text, mention.end)
        ):
            continue
        start = text.rfind("\n", done_to, mention.start) + 1 or done_to
        end = text.find("\n", mention.end)
        if end < 0:
            return
        done_to = end + 1
        table = table_with_heading(text[start:end]) if end - start <= _LONGEST_HEADING else None
        if table is None:
            continue
        spans, done_to = find_in_table(text, done_to, table)
        for span in spans:
            yield span._replace(heading=start)


def find_in_table(text: str, start: int, table: Table) -> tuple[list[Span], int]:
    """The secrets in the rows from `start` on, and where those rows end."""
    spans: list[Span] = []
    for line_start, line in _lines(text, start):
        cells = _cells(line, table.delimiter)
        if len(cells) != table.width and not compiled(_RULE).fullmatch(line):
            return spans, line_start
        spans += _secret_cells(cells, line_start, table)
    return spans, len(text)


def table_with_heading(line: str, *, is_surely_table: bool = False) -> Table | None:
    """None unless the line is a row of labels, of which one names a secret."""
    line = line.lstrip("\ufeff").rstrip("\r")
    delimiter = next((each for each in _DELIMITERS if each in line.strip(" ")), ",")
    is_list_in_code = delimiter in ",;" and (f"{delimiter} " in line or line.startswith((" ", "\t")))
    if is_list_in_code and not is_surely_table:
        return None
    labels = [cell.strip(_WRAPPING) for _, cell in _cells(line, delimiter)]
    if not is_surely_table and (len(labels) < 2 or not all(map(compiled(_LABEL).fullmatch, labels))):
        return None
    kinds = {}
    for position, label in enumerate(labels):
        if kind := kind_of(label.partition(" (")[0].lower()) or kind_of(label):
            kinds[position] = kind
    return Table(delimiter, len(labels), kinds) if kinds else None


def find_in_rows(text: str, table: Table) -> Iterator[Span]:
    """For any part of a file that is known to be this table."""
    kind = next(iter(table.kinds.values()))
    for line_start, line in _lines(text, 0):
        cells = _cells(line, table.delimiter)
        yield from _secret_cells(cells, line_start, table)
        if len(cells) != table.width:  # a cell holds a line end, so the columns cannot be counted
            for at, cell in cells:
                if not is_digest(cell.strip(_WRAPPING)):
                    yield from secret_in_cell(cell, line_start + at, kind, may_be_made_up=False)


def secret_in_cell(cell: str, start: int, kind: str, *, may_be_made_up: bool = True) -> Iterator[Span]:
    value = cell.strip(" \t\r")
    if value[:1] in ('"', "'", "`") and value.endswith(value[0]):
        value = value[1:-1]
    if OPENING in value:
        return
    if is_generated(value) or (may_be_made_up and kind in CHOSEN_KINDS and is_made_up(value)):
        start += cell.index(value)
        for line in compiled(r"[^\r\n]+").finditer(value):
            yield Span(start + line.start(), start + line.end(), CONTEXT, kind)


def _secret_cells(cells: list[tuple[int, str]], line_start: int, table: Table) -> Iterator[Span]:
    for position, kind in table.kinds.items():
        if position < len(cells):
            at, cell = cells[position]
            yield from secret_in_cell(cell, line_start + at, kind)


def _lines(text: str, start: int) -> Iterator[tuple[int, str]]:
    while start < len(text):
        end = text.find("\n", start)
        if end < 0:
            end = len(text)
        yield start, text[start:end]
        start = end + 1


def _cells(line: str, delimiter: str) -> list[tuple[int, str]]:
    """Each cell, with where it starts."""
    if delimiter == _WIDE_GAP:
        pattern = r"(\S+(?: \S+)*)"
    else:
        quoted = rf' ?"(?:[^"]|""){{0,{LONGEST}}}"(?=[{delimiter}\r]|$)'
        pattern = rf"(?:^|(?<=[{delimiter}]))({quoted}|[^{delimiter}]*)"
    cells: list[tuple[int, str]] = []
    end = -1
    for found in compiled(pattern).finditer(line):
        if found.start() > end:
            cells.append((found.start(), found[1]))
            end = found.end()
    return cells
