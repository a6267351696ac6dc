"""query_readonly: the rows of one query, redacted and cut to fit an answer."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from devtools_mcp.queries.scratch import which_was_read
from devtools_mcp.queries.sizes import ANSWER_CHARACTERS, MAX_WARNINGS, SEPARATOR, size_of, to_json
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import Project
from devtools_mcp.text import plural, replace_surrogates, shorten
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import Arguments, Result

MAX_ROWS = 1000
CELL_CHARACTERS = 2000
_NAME_CHARACTERS = 200
_ALL_NAMES_CHARACTERS = 8000
_UNSAFE_TAIL_CHARACTERS = 500
_CUT = "...[cut]"

Scalar = str | bool | int | float | None


class QueryArguments(Arguments):
    sql: str = Field(max_length=100_000)
    params: Annotated[list[Scalar], WithJsonSchema({"type": "array", "items": {}})] = Field(
        [], max_length=1000
    )
    limit: int = Field(100, ge=1, le=MAX_ROWS)
    database: str = ""


class QueryResult(Result):
    columns: list[str]
    rows: list[list[Scalar]]
    truncated: bool  # there are more rows
    cells_cut: int
    warnings: list[str]
    next: str

    def text(self) -> str:
        lines = [to_json(self.columns)]
        lines += [to_json(row) for row in self.rows]
        count = plural(len(self.rows), "row")
        lines.append(f"{count}, and there are more." if self.truncated else f"{count}.")
        lines += [f"Warning: {warning}" for warning in self.warnings]
        if self.next:
            lines.append(self.next)
        return "\n".join(lines)


async def query_readonly(call: Call, arguments: QueryArguments) -> QueryResult:
    result = await call.in_thread(_query, call.project, call.redactor, arguments)
    result.warnings += which_was_read(call, arguments.database)
    return result


def _query(project: Project, redactor: Redactor, arguments: QueryArguments) -> QueryResult:
    from devtools_mcp.databases.reader import open_reader

    _, database = project.database(arguments.database)
    sql = replace_surrogates(arguments.sql)
    rows: list[list[Scalar]] = []
    how_to_get_more = ""
    with (
        open_reader(project, database) as reader,
        reader.select(sql, arguments.params, arguments.limit + 1) as found,  # one more shows if there are any
    ):
        columns = _column_names(found.columns, redactor)
        chars_for_rows = ANSWER_CHARACTERS - size_of(columns)
        chars_left = chars_for_rows
        for row in found.rows:
            go_on = f"go on with ORDER BY and OFFSET {len(rows)}"
            if len(rows) == arguments.limit:
                how_to_get_more = f"Raise `limit` (to {MAX_ROWS} at most), or {go_on}."
                break
            cells = _cut_to_fit(_redact_row(row, redactor), chars_for_rows - SEPARATOR)
            chars_left -= size_of(cells) + SEPARATOR
            if chars_left < 0:
                how_to_get_more = f"No more fit. Select less, or {go_on}."
                break
            rows.append(cells)

    cells_cut = sum(_count_cut_cells(row) for row in rows)
    about_cuts = f"Long cells end in {_CUT}; substr() reads on." if cells_cut else ""
    return QueryResult(
        columns=columns,
        rows=rows,
        truncated=bool(how_to_get_more),
        cells_cut=cells_cut,
        warnings=reader.warnings[:MAX_WARNINGS],
        next=f"{how_to_get_more} {about_cuts}".strip(),
    )


def _column_names(names: list[str], redactor: Redactor) -> list[str]:
    if not names:
        return []
    width = min(_NAME_CHARACTERS, _ALL_NAMES_CHARACTERS // len(names))
    return [shorten(redactor.redact(name), width) for name in names]


def _redact_row(row: list[Scalar], redactor: Redactor) -> list[Scalar]:
    from devtools_mcp.databases.values import FETCHED_CHARACTERS

    cells = list(row)
    for index, value in enumerate(row):
        if isinstance(value, str):
            text = redactor.redact(value)
            if len(value) >= FETCHED_CHARACTERS:
                # The fetch may have cut a secret in two, and the part that came is too short to recognize.
                text = text[:-_UNSAFE_TAIL_CHARACTERS] + _CUT
            cells[index] = text
    return cells


def _cut_to_fit(row: list[Scalar], chars_left: int) -> list[Scalar]:
    """Halve the width of the cells until the row fits, so that an answer has at least one row."""
    width = CELL_CHARACTERS
    while True:
        cells = [_cut_cell(cell, width) for cell in row]
        if width == 0 or size_of(cells) <= chars_left:
            return cells
        width //= 2


def _cut_cell(cell: Scalar, width: int) -> Scalar:
    if isinstance(cell, str) and len(cell) > width:
        return cell[:width] + _CUT
    return cell


def _count_cut_cells(row: list[Scalar]) -> int:
    return sum(1 for cell in row if isinstance(cell, str) and cell.endswith(_CUT))
