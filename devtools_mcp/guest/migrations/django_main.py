"""Drives Django's migrations, with the settings that the project's manage.py picks."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
from collections.abc import Iterator
from typing import Any

from . import django_drafts, django_settings
from .session import Refusal, Session


def main() -> None:
    session = Session()

    def serve(_: object) -> None:
        import django

        django.setup()
        session.serve(Django(session))

    def start() -> None:
        from django.core.management import ManagementUtility

        django_settings.redirect(session)
        ManagementUtility.execute = serve
        sys.argv[:] = ["manage.py", "migrate"]
        session.files.note("manage.py", is_code=True)
        runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
        raise Refusal(
            "unsupported", "manage.py ran no command.", "Let it call Django's execute_from_command_line."
        )

    session.main("django", start)


class Django:
    """Each public method is an order."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._history: list[str] = []
        self._loader: Any = None

    def survey(self, history: list[str]) -> dict[str, Any]:
        from django.db import connection
        from django.db.migrations import exceptions, loader

        self._history, problems = history, []
        with _recorded(history):
            try:
                self._loader = found = loader.MigrationLoader(connection)
            except (exceptions.NodeNotFoundError, exceptions.CircularDependencyError) as error:
                way_out = "Correct `dependencies` in that migration, or restore the missing file."
                raise Refusal("inconsistent_history", f"{type(error).__name__}: {error}", way_out) from None
            try:
                found.check_consistent_history(connection)
            except exceptions.InconsistentMigrationHistory as error:
                problems.append(str(error))
        graph = found.graph
        order = dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf))
        heads = set(graph.leaf_nodes())
        nodes = [
            {
                "name": ".".join(key),
                "path": self._session.shown(_file(graph.nodes[key])),
                "parents": [".".join(parent.key) for parent in graph.node_map[key].parents],
                "replaces": [".".join(each) for each in graph.nodes[key].replaces],
                "is_head": key in heads,
            }
            for key in order
        ]
        return {"nodes": nodes, "notes": problems}

    def run(self, names: list[str]) -> dict[str, Any]:
        from django.core.management import call_command
        from django.db import connection
        from django.db.migrations.executor import MigrationExecutor
        from django.db.migrations.recorder import MigrationRecorder

        session = self._session
        migrate, apply = MigrationExecutor.migrate, MigrationExecutor.apply_migration

        def migrate_as_planned(executor: Any, targets: Any, plan: Any, **options: Any) -> Any:
            steps = {("backwards: " if backwards else "") + str(migration) for migration, backwards in plan}
            session.expect("the plan", steps, set(names))
            return migrate(executor, targets, plan=plan, **options)

        def apply_reported(executor: Any, state: Any, migration: Any, **options: Any) -> Any:
            atomic = migration.atomic and connection.features.can_rollback_ddl
            with session.running(str(migration), _file(migration), atomic=atomic, settled=True):
                return apply(executor, state, migration, **options)

        MigrationExecutor.migrate, MigrationExecutor.apply_migration = migrate_as_planned, apply_reported
        MigrationRecorder.record_applied = session.muting()(MigrationRecorder.record_applied)
        seen = {".".join(key) for key in MigrationRecorder(connection).applied_migrations()}
        session.expect("the history", seen, set(self._history))
        pending = {
            ".".join(key) for key in self._loader.graph.nodes if key not in self._loader.applied_migrations
        }
        target = [] if pending == set(names) else names[-1].split(".", 1)
        call_command("migrate", *target, interactive=False, skip_checks=False, no_color=True)
        return {}

    def offline(self, names: list[str]) -> dict[str, Any]:
        """What `sqlmigrate` gives without a server to ask."""
        from django.db import connection

        texts = {}
        for name in names:
            migration = self._loader.graph.nodes[key := tuple(name.split(".", 1))]
            lines = [f"-- {operation.describe()}" for operation in migration.operations]
            editor = connection.schema_editor(collect_sql=True, atomic=False)
            with contextlib.suppress(Exception), editor:
                migration.apply(self._loader.project_state(key, at_end=False), editor, collect_sql=True)
            texts[name] = "\n".join(
                [*lines, *(sql for sql in editor.collected_sql if not sql.startswith("--"))]
            )
        return {"texts": texts}

    def changes(self) -> dict[str, Any]:
        return {"changes": django_drafts.differences(self._session, self._loader)}

    def draft(self, message: str) -> dict[str, Any]:
        return django_drafts.draft(self._session, self._loader, message)


def _file(migration: Any) -> str:
    return sys.modules[type(migration).__module__].__file__ or ""


@contextlib.contextmanager
def _recorded(history: list[str]) -> Iterator[None]:
    """Meanwhile Django takes the history from us, and needs no database."""
    from django.db.migrations.recorder import MigrationRecorder

    original = MigrationRecorder.applied_migrations
    MigrationRecorder.applied_migrations = lambda _: {tuple(name.split(".", 1)): None for name in history}
    try:
        yield
    finally:
        MigrationRecorder.applied_migrations = original
