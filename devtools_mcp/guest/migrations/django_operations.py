"""Tells the session which of a Django migration's operations is running, and on which line it is written."""

from __future__ import annotations

import sys
from typing import Any

from .session import MigrationSession

_PLACE = "_devtools_place"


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
    original = operation.database_forwards

    def database_forwards(app_label: str, editor: Any, *states: Any) -> Any:
        session.line = line
        already_deferred = {id(statement) for statement in editor.deferred_sql}
        result = original(app_label, editor, *states)
        # Indexes and foreign keys are made at the end of the migration.
        for statement in editor.deferred_sql:
            if id(statement) not in already_deferred:
                session.deferred_lines[str(statement)] = line
        return result

    operation.database_forwards = database_forwards


def count_renamed_content_types(migrations: list[Any]) -> int:
    """For each RenameModel, Django itself adds an operation that overwrites the model's content type."""
    count = 0
    for migration in migrations:
        for operation in migration.operations:
            kind = type(operation)
            if (kind.__module__, kind.__name__) == (
                "django.contrib.contenttypes.management",
                "RenameContentType",
            ):
                count += 1
    return count
