"""describe_schema and query_readonly."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, WithJsonSchema

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import Project
from devtools_mcp.text import plural, replace_surrogates, shorten
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import PAGE_LIMIT, AnyTool, Arguments, Part, Result, Tool

if TYPE_CHECKING:
    from devtools_mcp.databases import schema

MAX_ROWS = 1000
CELL_CHARACTERS = 2000
_ROOM = PAGE_LIMIT - 2500  # the rest is for warnings and the way on
_CUT = "...[cut]"

Scalar = str | bool | int | float | None


class DescribeArguments(Arguments):
    table: str = Field("", max_length=300)
    database: str = ""


class TableShape(Part):
    name: str
    kind: str
    rows_estimate: int | None = None
    columns: list[str]
    rules: list[str] = Field(default_factory=list)  # indexes, constraints, triggers and policies
    referenced_by: list[str] = Field(default_factory=list)
    definition: str = ""
    comment: str = ""

    def heading(self) -> str:
        notes = [self.kind] * (self.kind != "table")
        notes += [f"about {plural(self.rows_estimate, 'row')}"] if self.rows_estimate else []
        return self.name + (f" [{', '.join(notes)}]" if notes else "")


class SchemaResult(Result):
    database: str
    engine: str
    tables: list[TableShape]
    total: int
    more_tables: list[str] = Field(default_factory=list)  # by name alone, for want of room
    enums: list[str] = Field(default_factory=list)
    warnings: list[str]
    next: str = ""

    def text(self) -> str:
        lines = [f"{self.database} ({self.engine}): {plural(self.total, 'table')}"]
        for table in self.tables:
            if self.total > 1:
                lines.append(f"{table.heading()}: {', '.join(table.columns)}")
                continue
            details = [table.comment, *table.columns, *table.rules, table.definition]
            details += [f"referenced by {each}" for each in table.referenced_by]
            lines += [table.heading(), *(f"  {line}" for line in details if line)]
        lines += [f"Also: {', '.join(self.more_tables)}"] if self.more_tables else []
        lines += [f"enum {each}" for each in self.enums]
        return "\n".join(filter(None, [*lines, *(f"Warning: {each}" for each in self.warnings), self.next]))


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
        count = plural(len(self.rows), "row") + (", and there are more." if self.truncated else ".")
        warnings = [f"Warning: {each}" for each in self.warnings]
        return "\n".join(filter(None, [*map(_json, [self.columns, *self.rows]), count, *warnings, self.next]))


async def describe_schema(call: Call, arguments: DescribeArguments) -> SchemaResult:
    return await call.in_thread(_describe, call.project, call.redactor, arguments)


async def query_readonly(call: Call, arguments: QueryArguments) -> QueryResult:
    return await call.in_thread(_query, call.project, call.redactor, arguments)


def _describe(project: Project, redactor: Redactor, arguments: DescribeArguments) -> SchemaResult:
    from devtools_mcp.databases.reader import open_reader

    name, database = project.database(arguments.database)
    with open_reader(project, database) as reader:
        visible, engine = reader.hiding.visible(), reader.connection.url.engine
    tables = _chosen(visible, arguments.table.strip())
    result = SchemaResult(
        database=name, engine=engine, tables=[], total=len(tables), warnings=reader.warnings[:5]
    )
    types = {column.type.removesuffix("[]").replace('"', "") for table in tables for column in table.columns}
    enums = [rule for rule in visible.others if rule.kind == "enum" and rule.name in types]
    result.enums = _fitting([shorten(redactor.redact(f"{e.name}: {e.definition}"), 400) for e in enums], 3000)
    chars_left = _ROOM - len(_json(result.enums))
    if len(tables) == 1:
        result.tables = [_in_full(tables[0], visible, redactor, chars_left)]
        if len(result.tables[0].columns) < len(tables[0].columns):
            result.next = f"Only the first {len(result.tables[0].columns)} columns fit."
        return result
    shapes = [_in_brief(table) for table in tables]
    if len(_fitting(shapes, chars_left)) < len(shapes):
        chars_left -= min(len(_json([shape.name for shape in shapes])), chars_left * 2 // 3)
    result.tables = _fitting(shapes, chars_left)
    left = _ROOM - len(_json(result.enums)) - len(_json(result.tables))
    result.more_tables = _fitting([shape.name for shape in shapes[len(result.tables) :]], left)
    if result.more_tables:
        result.next = "Not all fit. Pass `table`: a name, or a pattern such as `order*` or `billing.*`."
    return result


def _chosen(visible: "schema.Schema", wanted: str) -> list["schema.Table"]:
    from fnmatch import fnmatchcase

    tables = list(visible.tables.values())
    if not wanted:
        return [table for table in tables if table.kind not in ("partition", "shadow table")]
    pattern = wanted.replace('"', "").replace("`", "").casefold()
    found = (
        [table for table in tables if table.label == wanted]
        or [
            t
            for t in tables
            if any(fnmatchcase(n.casefold(), pattern) for n in (t.label, f"{t.schema}.{t.name}"))
        ]
        or [table for table in tables if table.name.casefold() == pattern]
    )
    if not found and "*" not in wanted:
        raise DevtoolsError(
            "not_found",
            f"There is no table `{wanted}` that can be shown.{did_you_mean(wanted, visible.tables, 3)}",
            "Leave `table` empty to list them.",
        )
    return found


def _in_brief(table: "schema.Table") -> TableShape:
    links = {
        rule.definition.partition("(")[2].partition(")")[0].strip('"'): f" -> {rule.references}"
        for rule in table.rules
        if rule.references
    }
    columns = [
        f"{each.name} {shorten(each.type, 60)}".strip()
        + " PK" * (each.name in table.key)
        + links.get(each.name, "")
        for each in table.columns[:60]
    ]
    columns += [f"and {len(table.columns) - 60} more"] if len(table.columns) > 60 else []
    return TableShape(name=table.label, kind=table.kind, rows_estimate=table.rows, columns=columns)


def _in_full(
    table: "schema.Table", visible: "schema.Schema", redactor: Redactor, chars_left: int
) -> TableShape:
    def line(*words: str) -> str:
        return shorten(redactor.redact(" ".join(filter(None, words))), 600)

    columns = [
        line(
            *(each.name, each.type, "" if each.nullable else "not null"),
            f"{'generated as' if each.generated else 'default'} {each.default}" if each.default else "",
            each.comment and f"-- {each.comment}",
        )
        for each in table.columns
    ]
    rules = [line(f"primary key ({', '.join(table.key)})")] if table.key else []
    rules += [line(f"{rule.kind} {rule.name}".strip() + ":", rule.definition) for rule in table.rules]
    others = [
        o.label for o in visible.tables.values() if any(rule.references == table.label for rule in o.rules)
    ]
    shape = TableShape(
        name=table.label,
        kind=table.kind,
        rows_estimate=table.rows,
        columns=[],
        referenced_by=_fitting(others, 1500),
        definition=shorten(redactor.redact(table.definition), 4000),
        comment=line(table.comment),
    )
    shape.columns = _fitting(columns, chars_left - len(_json(shape)) - min(len(_json(rules)), 4000))
    shape.rules = _fitting(rules, chars_left - len(_json(shape)))
    shape.rules += [f"and {len(rules) - len(shape.rules)} more"] if len(shape.rules) < len(rules) else []
    return shape


def _query(project: Project, redactor: Redactor, arguments: QueryArguments) -> QueryResult:
    from devtools_mcp.databases.reader import open_reader

    _, database = project.database(arguments.database)
    rows: list[list[Scalar]] = []
    more, cut = "", 0
    with (
        open_reader(project, database) as reader,
        reader.select(replace_surrogates(arguments.sql), arguments.params, arguments.limit + 1) as found,
    ):
        columns = [
            shorten(redactor.redact(name), min(200, 8000 // len(found.columns))) for name in found.columns
        ]
        chars_left = _ROOM - len(_json(columns))
        for row in found.rows:
            if len(rows) == arguments.limit:
                more = (
                    f"Raise `limit` (to {MAX_ROWS} at most), or go on with ORDER BY and OFFSET {len(rows)}."
                )
                break
            cells, count = _cells(row, redactor, _ROOM - len(_json(columns)) - 2)
            if (chars_left := chars_left - len(_json(cells)) - 2) < 0:
                more = f"No more fit. Select less, or go on with ORDER BY and OFFSET {len(rows)}."
                break
            rows.append(cells)
            cut += count
    cut_advice = f"Long cells end in {_CUT}; substr() reads on." if cut else ""
    return QueryResult(
        columns=columns,
        rows=rows,
        truncated=bool(more),
        cells_cut=cut,
        warnings=reader.warnings[:5],
        next=f"{more} {cut_advice}".strip(),
    )


def _cells(row: list[Scalar], redactor: Redactor, chars_left: int) -> tuple[list[Scalar], int]:
    """A row redacted, then cut so that it fits an answer by itself; and how many cells were cut."""
    from devtools_mcp.databases.values import FETCHED_CHARACTERS

    texts = {}
    for at, value in enumerate(row):
        if isinstance(value, str):
            text = redactor.redact(value)
            # Where the fetch cut a value, it may have cut a secret that is now too short to be known.
            texts[at] = text[:-500] + _CUT if len(value) >= FETCHED_CHARACTERS else text
    width = CELL_CHARACTERS
    while True:
        cut = {at: text[:width] + _CUT for at, text in texts.items() if len(text) > width}
        cells = [cut.get(at, texts.get(at, value)) for at, value in enumerate(row)]
        if not width or len(_json(cells)) <= chars_left:
            return cells, sum(isinstance(cell, str) and cell.endswith(_CUT) for cell in cells)
        width //= 2


def _fitting(items: list[Any], chars_left: int) -> list[Any]:
    """The first items that fit in `room` characters of JSON."""
    for count, item in enumerate(items):
        if (chars_left := chars_left - len(_json(item)) - 2) < 0:
            return items[:count]
    return items


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=Part.model_dump)


def _has_database(project: Project) -> bool:
    return bool(project.database_names)


def _choices(project: Project) -> dict[str, list[str]]:
    return {"database": project.database_names}


TOOLS: list[AnyTool] = [
    Tool(
        name="describe_schema",
        title="Describe a database's schema",
        description="List a database's tables with their columns and keys. Name a `table` for its defaults, "
        "indexes and constraints too, or give a pattern such as order*.",
        toolsets=("database",),
        arguments=DescribeArguments,
        result=SchemaResult,
        run=describe_schema,
        applies=_has_database,
        choices=_choices,
        audited=("table", "database"),
        calls_per_minute=120,
    ),
    Tool(
        name="query_readonly",
        title="Query a database, read-only",
        description="Run one read-only query (SELECT, WITH, EXPLAIN). Write ? for each value in `params`. "
        "Big integers, decimals, dates and bytes (0x...) come as exact strings; secrets are masked.",
        toolsets=("database",),
        arguments=QueryArguments,
        result=QueryResult,
        run=query_readonly,
        applies=_has_database,
        choices=_choices,
        audited=("sql", "limit", "database"),
        calls_per_minute=120,
    ),
]
