"""Whether an Alembic revision can be taken back."""

from __future__ import annotations

import ast
import inspect
import textwrap
from typing import Any


def why_no_way_down(revision: Any) -> str:
    """Empty if there is a way. The template's `pass` would leave the change in, and call it undone."""
    if not hasattr(revision, "downgrade"):
        return "it has no downgrade()"
    try:
        down = _statements(revision.downgrade)
        up = _statements(revision.upgrade)
    except (OSError, TypeError):  # it has no source to read, so the rehearsal will tell
        return ""
    if down and isinstance(down[0], ast.Raise):
        return "its downgrade() only raises an error"
    if up and not down:
        return "its downgrade() is empty (if there is nothing to take back, let it be `return`)"
    return ""


def _statements(function: Any) -> list[ast.stmt]:
    """Its body, without `pass`, `...` and the docstring."""
    source = inspect.getsource(function)
    definition = ast.parse(textwrap.dedent(source)).body[0]
    body = definition.body if isinstance(definition, ast.FunctionDef) else [definition]
    return [statement for statement in body if not _does_nothing(statement)]


def _does_nothing(statement: ast.stmt) -> bool:
    is_a_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_a_constant or isinstance(statement, ast.Pass)
