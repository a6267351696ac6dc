"""Columns that hold secrets, such as password hashes, and the result columns that come from them."""

import re

from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.schema import Schema

_SECRET_COLUMN = re.compile(
    r"""(?:^|_)(?: (?:rol|hashed|encrypted)?password | passwd | pwd | passphrase | secret | token | salt
                 | (?:api|private|secret|access|session|signing|encryption)_?key | (?:pass|pw|key|pin)_?hash
                 | (?:recovery|backup)_codes? | credentials | authentication_string | cvv | cvc )
        (?:_?(?:hash|hashed|digest|enc|encrypted|ciphertext|plain|value))?$""",
    re.VERBOSE,
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\s-]+")  # in apiKey, api-key and `api key`
_MAX_NAME = 200


def is_secret_column(name: str) -> bool:
    snake_case = _WORD_BREAK.sub("_", name[:_MAX_NAME]).lower()
    return bool(_SECRET_COLUMN.search(snake_case))


def secret_outputs(query: Mentions, schema: Schema, outputs: list[str]) -> set[int]:
    """The indexes of the result columns to mask, by their own name or by what they are made from.

    This catches accidents. A condition on a secret column is allowed, so a search could still find its value.
    """
    masked = {index for index, name in enumerate(outputs) if is_secret_column(name)}
    columns, tables = _secret_columns_and_tables(query, schema)
    # In PostgreSQL, `SELECT users FROM users` returns whole rows without naming any column.
    may_take_whole_rows = query.dialect == "postgresql" and bool(tables)
    if query.key(0) == "EXPLAIN" or not (columns & query.all or may_take_whole_rows):
        return masked

    from devtools_mcp.databases.tracing import trace_secrets  # sqlglot is slow to import

    traced = trace_secrets(query, columns, tables, outputs)
    if traced is None:
        return set(range(len(outputs)))
    return masked | traced


def _secret_columns_and_tables(query: Mentions, schema: Schema) -> tuple[set[str], set[str]]:
    """Among the tables that the query names: the secret columns, and the tables that have any."""
    columns, tables = set(), set()
    for table in schema.tables.values():
        if table.name.casefold() not in query.all:
            continue
        for column in table.columns:
            if is_secret_column(column.name):
                columns.add(column.name.casefold())
                tables.add(table.name.casefold())
    return columns, tables
