"""describe_schema: many tables in brief, or one in full."""

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from pydantic import Field

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.queries.scratch import which_was_read
from devtools_mcp.queries.sizes import ANSWER_CHARACTERS, MAX_WARNINGS, first_that_fit, size_of
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import Project
from devtools_mcp.text import plural, shorten
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import Arguments, Part, Result

if TYPE_CHECKING:
    from devtools_mcp.databases.schema import Column, Schema, Table

_BRIEF_COLUMNS = 60
# The most characters for each part of an answer.
_BRIEF_TYPE = 60
_ONE_ENUM = 400
_ALL_ENUMS = 3000
_ONE_LINE = 600  # a column, a rule or a comment
_REFERENCED_BY = 1500
_DEFINITION = 4000
_RESERVED_FOR_RULES = 4000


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
        notes = []
        if self.kind != "table":
            notes.append(self.kind)
        if self.rows_estimate:
            notes.append(f"about {plural(self.rows_estimate, 'row')}")
        return f"{self.name} [{', '.join(notes)}]" if notes else self.name

    def details(self) -> list[str]:
        lines = [self.comment, *self.columns, *self.rules, self.definition]
        lines += [f"referenced by {name}" for name in self.referenced_by]
        return [line for line in lines if line]


class SchemaResult(Result):
    database: str
    engine: str
    tables: list[TableShape]
    total: int
    more_tables: list[str] = Field(default_factory=list)  # those of which only the name fits
    enums: list[str] = Field(default_factory=list)
    warnings: list[str]
    next: str = ""

    def text(self) -> str:
        lines = [f"{self.database} ({self.engine}): {plural(self.total, 'table')}"]
        for table in self.tables:
            if self.total > 1:
                lines.append(f"{table.heading()}: {', '.join(table.columns)}")
            else:
                lines.append(table.heading())
                lines += [f"  {line}" for line in table.details()]
        if self.more_tables:
            lines.append(f"Also: {', '.join(self.more_tables)}")
        lines += [f"enum {enum}" for enum in self.enums]
        lines += [f"Warning: {warning}" for warning in self.warnings]
        lines.append(self.next)
        return "\n".join(line for line in lines if line)


async def describe_schema(call: Call, arguments: DescribeArguments) -> SchemaResult:
    result = await call.in_thread(_describe, call.project, call.redactor, arguments)
    result.warnings += which_was_read(call, arguments.database)
    return result


def _describe(project: Project, redactor: Redactor, arguments: DescribeArguments) -> SchemaResult:
    from devtools_mcp.databases.reader import open_reader

    name, database = project.database(arguments.database)
    with open_reader(project, database) as reader:
        schema = reader.hiding.visible()
        engine = reader.connection.url.engine
    tables = _choose_tables(schema, arguments.table.strip())
    result = SchemaResult(
        database=name,
        engine=engine,
        tables=[],
        total=len(tables),
        warnings=reader.warnings[:MAX_WARNINGS],
    )
    result.enums = _enums_used_by(tables, schema, redactor)
    chars_left = ANSWER_CHARACTERS - size_of(result.enums)

    if len(tables) == 1:
        shape = _in_full(tables[0], schema, redactor, chars_left)
        result.tables = [shape]
        if len(shape.columns) < len(tables[0].columns):
            result.next = f"Only the first {len(shape.columns)} columns fit."
    else:
        result.tables, result.more_tables = _list_tables(tables, chars_left)
        if result.more_tables:
            result.next = "Not all fit. Pass `table`: a name, or a pattern such as `order*` or `billing.*`."
    return result


def _choose_tables(schema: "Schema", wanted: str) -> list["Table"]:
    """By the exact label, or else as a pattern, or else by the bare name in any schema."""
    tables = list(schema.tables.values())
    if not wanted:
        return [table for table in tables if table.kind not in ("partition", "shadow table")]
    pattern = wanted.replace('"', "").replace("`", "").casefold()
    found = [table for table in tables if table.label == wanted]
    if not found:
        found = [table for table in tables if _matches(table, pattern)]
    if not found:
        found = [table for table in tables if table.name.casefold() == pattern]
    if not found and "*" not in wanted:
        raise DevtoolsError(
            "not_found",
            f"There is no table `{wanted}` that can be shown.{did_you_mean(wanted, schema.tables, 3)}",
            "Leave `table` empty to list them.",
        )
    return found


def _matches(table: "Table", pattern: str) -> bool:
    names = (table.label, f"{table.schema}.{table.name}")
    return any(fnmatchcase(name.casefold(), pattern) for name in names)


def _enums_used_by(tables: list["Table"], schema: "Schema", redactor: Redactor) -> list[str]:
    types = set()
    for table in tables:
        for column in table.columns:
            types.add(column.type.removesuffix("[]").replace('"', ""))
    enums = []
    for rule in schema.others:
        if rule.kind == "enum" and rule.name in types:
            text = redactor.redact(f"{rule.name}: {rule.definition}")
            enums.append(shorten(text, _ONE_ENUM))
    return first_that_fit(enums, _ALL_ENUMS)


def _list_tables(tables: list["Table"], chars_left: int) -> tuple[list[TableShape], list[str]]:
    """The tables that fit in brief, and the names of as many others as fit."""
    shapes = [_in_brief(table) for table in tables]
    names = [shape.name for shape in shapes]
    shown = first_that_fit(shapes, chars_left)
    if len(shown) < len(shapes):
        # Seeing every name helps more than a few more columns, so names get up to two thirds.
        for_names = min(size_of(names), chars_left * 2 // 3)
        shown = first_that_fit(shapes, chars_left - for_names)
    other_names = names[len(shown) :]
    return shown, first_that_fit(other_names, chars_left - size_of(shown))


def _in_brief(table: "Table") -> TableShape:
    targets = {}  # a foreign key's column -> the table that it points at
    for rule in table.rules:
        if rule.references:
            in_parentheses = rule.definition.partition("(")[2].partition(")")[0]
            targets[in_parentheses.strip('"')] = rule.references

    columns = []
    for column in table.columns[:_BRIEF_COLUMNS]:
        text = f"{column.name} {shorten(column.type, _BRIEF_TYPE)}".strip()
        if column.name in table.key:
            text += " PK"
        if column.name in targets:
            text += f" -> {targets[column.name]}"
        columns.append(text)
    if len(table.columns) > _BRIEF_COLUMNS:
        columns.append(f"and {len(table.columns) - _BRIEF_COLUMNS} more")
    return TableShape(name=table.label, kind=table.kind, rows_estimate=table.rows, columns=columns)


def _in_full(table: "Table", schema: "Schema", redactor: Redactor, chars_left: int) -> TableShape:
    def line(*words: str) -> str:
        text = " ".join(word for word in words if word)
        return shorten(redactor.redact(text), _ONE_LINE)

    columns = [line(*_column_words(column)) for column in table.columns]
    rules = []
    if table.key:
        rules.append(line(f"primary key ({', '.join(table.key)})"))
    for rule in table.rules:
        title = f"{rule.kind} {rule.name}".strip()
        rules.append(line(f"{title}:", rule.definition))

    shape = TableShape(
        name=table.label,
        kind=table.kind,
        rows_estimate=table.rows,
        columns=[],
        referenced_by=first_that_fit(_tables_that_reference(table, schema), _REFERENCED_BY),
        definition=shorten(redactor.redact(table.definition), _DEFINITION),
        comment=line(table.comment),
    )
    for_rules = min(size_of(rules), _RESERVED_FOR_RULES)
    shape.columns = first_that_fit(columns, chars_left - size_of(shape) - for_rules)
    shape.rules = first_that_fit(rules, chars_left - size_of(shape))
    left_out = len(rules) - len(shape.rules)
    if left_out:
        shape.rules.append(f"and {left_out} more")
    return shape


def _column_words(column: "Column") -> list[str]:
    words = [column.name, column.type]
    if not column.nullable:
        words.append("not null")
    if column.default:
        words.append("generated as" if column.generated else "default")
        words.append(column.default)
    if column.comment:
        words.append(f"-- {column.comment}")
    return words


def _tables_that_reference(table: "Table", schema: "Schema") -> list[str]:
    labels = []
    for other in schema.tables.values():
        if any(rule.references == table.label for rule in other.rules):
            labels.append(other.label)
    return labels
