"""Tells the session which of a Django migration's operations is running, and on which line it is written."""

from __future__ import annotations

import sys
from typing import Any

from .session import MigrationSession

_PLACE = "_devtools_place"
# The functions by which Django keeps its own records in step with a RenameModel.
_BOOKKEEPERS = {
    ("django.contrib.contenttypes.management", "_rename"): ("django_content_type", ["model"]),
    ("django.contrib.auth.management", "rename_permissions_after_model_rename"): (
        "auth_permission",
        ["codename", "name"],
    ),
}


def note_places() -> None:
    """Call it before the migrations are loaded. An operation runs long after its line has."""
    from django.db.migrations.operations.base import Operation

    original = Operation.__new__

    def create(kind: Any, *arguments: Any, **options: Any) -> Any:
        operation = original(kind, *arguments, **options)
        caller = sys._getframe(1)
        setattr(operation, _PLACE, (caller.f_code.co_filename, caller.f_lineno))
        return operation

    Operation.__new__ = create


def watch(session: MigrationSession, migration: Any, path: str) -> None:
    for operation in migration.operations:
        file, line = getattr(operation, _PLACE, ("", 0))
        if file == path:
            _watch_operation(session, operation, line)


def _watch_operation(session: MigrationSession, operation: Any, line: int) -> None:
    method = "database_backwards" if session.request["undo"] else "database_forwards"
    original = getattr(operation, method)

    def run(app_label: str, editor: Any, *states: Any) -> Any:
        session.line = line
        already_deferred = {id(statement) for statement in editor.deferred_sql}
        result = original(app_label, editor, *states)
        # Indexes and foreign keys are made at the end of the migration.
        for statement in editor.deferred_sql:
            if id(statement) not in already_deferred:
                session.deferred_lines[str(statement)] = line
        return result

    setattr(operation, method, run)


def bookkeeping_in(sql: str) -> list[str]:
    """Each `table.column` of which this statement overwrites one value, if it is Django's own."""
    if not sql.startswith("UPDATE"):
        return []
    for (module, function), (table, columns) in _BOOKKEEPERS.items():
        if table in sql and _is_called_from(module, function):
            return [f"{table}.{column}" for column in columns]
    return []


def _is_called_from(module: str, function: str) -> bool:
    frame: Any = sys._getframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (module, function):
        frame = frame.f_back
    return frame is not None
