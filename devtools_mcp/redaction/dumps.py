"""Values in SQL whose column has a secret's name: `INSERT`, and the `COPY` of a PostgreSQL dump."""

from collections.abc import Iterator

from devtools_mcp.redaction.masks import Span
from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.names import kind_of
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.tables import Table, find_in_table, secret_in_cell

_LONGEST_COLUMNS = 1000
_COLUMN_CHARACTERS = r"""[\w\s,"`\[\]]"""
_REST_OF_COLUMNS = (
    rf"(?i){_COLUMN_CHARACTERS}{{0,{_LONGEST_COLUMNS}}}+\)\s{{0,80}}(?:values|(?P<copy>from stdin;\r?\n))"
)
_NEXT_ROW = r"\s{0,80},?\s{0,80}\("
# One value and the comma or bracket after it. It may be a call, such as now().
_VALUE = r"""\s{0,80}+((?:'[^']{0,8192}+'|"[^"]{0,8192}+"|\([^()]{0,200}+\)|[^'"(),;]{1,200}+){1,40})([,)])"""


def find_in_dumps(text: str, mentions: list[Mention]) -> Iterator[Span]:
    done_to = 0
    for mention in mentions:
        if mention.start < done_to or mention.is_hint or mention.is_call:
            continue
        rest = compiled(_REST_OF_COLUMNS).match(text, mention.end)
        start = text.rfind("(", max(mention.start - _LONGEST_COLUMNS, 0), mention.start) if rest else -1
        if rest is None or start < 0:
            continue
        columns = text[start + 1 : rest.end()].partition(")")[0].split(",")
        kinds = {position: kind for position, column in enumerate(columns) if (kind := kind_of(column))}
        table = Table("\t", len(columns), kinds)
        if rest["copy"]:
            spans, done_to = find_in_table(text, rest.end(), table)
        else:
            spans, done_to = _in_rows(text, rest.end(), table)
        for span in spans:
            yield span._replace(heading=start)


def _in_rows(text: str, at: int, table: Table) -> tuple[list[Span], int]:
    """The secrets in `(...), (...)`, and where those rows end."""
    spans: list[Span] = []
    while row := compiled(_NEXT_ROW).match(text, at):
        at = row.end()
        for position in range(table.width):
            value = compiled(_VALUE).match(text, at)
            if value is None:
                return spans, at
            at = value.end()
            if position in table.kinds and value[1].startswith(("'", '"')):
                spans += secret_in_cell(value[1], value.start(1), table.kinds[position])
    return spans, at
