"""A statement in a form that simple patterns can match."""

import re

from devtools_mcp.databases.splitter import Statement, tokens

_HEAD = 600  # characters that are enough to tell what kind of statement it is


def shape(sql: str, dialect: str) -> str:
    """One space between tokens, no comments, and no odd characters in strings or names."""
    parts = []
    for token in tokens(sql, dialect):
        if token.kind == "name":
            parts.append('"' + re.sub(r"[^\w$-]", "_", token.value) + '"')
        elif token.kind == "string":
            parts.append(token.text if re.fullmatch(r"'\w{0,20}'", token.text) else "'...'")
        else:
            parts.append(token.text)
    return " ".join(parts).replace(" . ", ".")


def head(statement: Statement, dialect: str) -> str:
    """The shape of its start."""
    return shape(statement.sql[:_HEAD], dialect)
