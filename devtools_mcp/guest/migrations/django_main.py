"""Drives Django's migrations, with the settings that the project's manage.py picks."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from . import django_drafts, django_operations, django_settings
from .session import MigrationSession, Refusal


def main() -> None:
    session = MigrationSession()

    def serve(_: object) -> None:
        import django

        django.setup()
        django_operations.note_places()
        session.serve(DjangoDriver(session))

    def start() -> None:
        from django.core.management import ManagementUtility

        django_settings.redirect(session)
        # manage.py picks the settings and then calls this, which never returns.
        ManagementUtility.execute = serve
        sys.argv[:] = ["manage.py", "migrate"]
        session.files.note("manage.py", is_code=True)
        runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
        raise Refusal(
            "unsupported", "manage.py ran no command.", "Let it call Django's execute_from_command_line."
        )

    session.main("django", start)


class DjangoDriver:
    """The worker calls each public method by its name: see `MigrationSession.serve`."""

    def __init__(self, session: MigrationSession) -> None:
        self._session = session
        self._history: list[str] = []
        self._loader: Any = None

    def graph(self, history: list[str]) -> dict[str, Any]:
        """The graph of migrations, parents first. It needs no database."""
        from django.db import connection
        from django.db.migrations import exceptions, loader

        self._history = history
        problems = []
        with _given_history(history):
            try:
                self._loader = loader.MigrationLoader(connection)
            except (exceptions.NodeNotFoundError, exceptions.CircularDependencyError) as error:
                next_step = "Correct `dependencies` in that migration, or restore the missing file."
                raise Refusal("inconsistent_history", f"{type(error).__name__}: {error}", next_step) from None
            try:
                self._loader.check_consistent_history(connection)
            except exceptions.InconsistentMigrationHistory as error:
                problems.append(str(error))

        graph = self._loader.graph
        heads = graph.leaf_nodes()
        keys = []
        for head in heads:
            keys += graph.forwards_plan(head)
        nodes = [self._node(key, is_head=key in heads) for key in dict.fromkeys(keys)]
        return {"nodes": nodes, "notes": problems}

    def run(self, names: list[str]) -> dict[str, Any]:
        """Apply these migrations, if they are just what `migrate` would apply. Or undo them."""
        from django.core.management import call_command
        from django.db import connection
        from django.db.migrations.recorder import MigrationRecorder

        is_undo = self._session.request["undo"]
        if is_undo:
            _make_executor_undo(self._session, names)
        else:
            _watch_executor(self._session, names)
        applied = MigrationRecorder(connection).applied_migrations()
        self._session.expect("the history", {_name(key) for key in applied}, set(self._history))

        loader = self._loader
        pending = {_name(key) for key in loader.graph.nodes if key not in loader.applied_migrations}
        target = () if is_undo or pending == set(names) else _key(names[-1])
        call_command("migrate", *target, interactive=False, skip_checks=False, no_color=True)
        return {"counts": Counter(self._session.bookkeeping)}

    def offline(self, names: list[str]) -> dict[str, Any]:
        """What `sqlmigrate` gives without a server to ask."""
        from django.db import connection

        texts = {}
        for name in names:
            key = _key(name)
            migration = self._loader.graph.nodes[key]
            lines = [f"-- {operation.describe()}" for operation in migration.operations]
            editor = connection.schema_editor(collect_sql=True, atomic=False)
            with contextlib.suppress(Exception), editor:
                state_before = self._loader.project_state(key, at_end=False)
                run = migration.unapply if self._session.request["undo"] else migration.apply
                run(state_before, editor, collect_sql=True)
            lines += [sql for sql in editor.collected_sql if not sql.startswith("--")]
            texts[name] = "\n".join(lines)
        return {"texts": texts}

    def changes(self, hidden: object) -> dict[str, Any]:
        return {"changes": django_drafts.differences(self._session, self._loader)}

    def draft(self, message: str, empty: bool, hidden: object) -> dict[str, Any]:
        """Django compares the project's own files, so nothing of the database can get into a draft."""
        return django_drafts.draft(self._session, self._loader, message, empty)

    def _node(self, key: tuple[str, ...], is_head: bool) -> dict[str, Any]:
        graph = self._loader.graph
        migration = graph.nodes[key]
        return {
            "name": _name(key),
            "path": self._session.display_path(_file(migration)),
            "parents": [_name(parent.key) for parent in graph.node_map[key].parents],
            "replaces": [_name(replaced) for replaced in migration.replaces],
            "is_head": is_head,
            "no_way_down": _why_no_way_down(migration),
        }


def _watch_executor(session: MigrationSession, names: list[str]) -> None:
    """Make Django refuse any other plan than these migrations, and report the start and end of each."""
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor
    from django.db.migrations.recorder import MigrationRecorder

    original_migrate = MigrationExecutor.migrate
    original_apply = MigrationExecutor.apply_migration

    def migrate(executor: Any, targets: Any, plan: Any, **options: Any) -> Any:
        steps = set()
        for migration, backwards in plan:
            steps.add(f"backwards: {migration}" if backwards else str(migration))
        session.expect("the plan", steps, set(names))
        return original_migrate(executor, targets, plan=plan, **options)

    def apply_migration(executor: Any, state: Any, migration: Any, **options: Any) -> Any:
        atomic = migration.atomic and connection.features.can_rollback_ddl
        django_operations.watch(session, migration, _file(migration))
        with session.running(str(migration), _file(migration), atomic=atomic, settled=True):
            return original_apply(executor, state, migration, **options)

    MigrationExecutor.migrate = migrate
    MigrationExecutor.apply_migration = apply_migration
    MigrationRecorder.record_applied = session.muting()(MigrationRecorder.record_applied)


def _make_executor_undo(session: MigrationSession, names: list[str]) -> None:
    """Make Django's plan these migrations, backwards. Its own `migrate APP NAME` can take back more."""
    from django.db import connection, transaction
    from django.db.migrations.executor import MigrationExecutor
    from django.db.migrations.recorder import MigrationRecorder

    original_plan = MigrationExecutor.migration_plan
    original_unapply = MigrationExecutor.unapply_migration

    def migration_plan(executor: Any, targets: Any, clean_start: bool = False) -> Any:
        if clean_start:  # Django asks this to learn the order of all migrations
            return original_plan(executor, targets, clean_start=True)
        return [(executor.loader.graph.nodes[_key(name)], True) for name in names]

    def unapply_migration(executor: Any, state: Any, migration: Any, **options: Any) -> Any:
        atomic = migration.atomic and connection.features.can_rollback_ddl
        # Django removes the history row after the migration has committed, and a kill could come between.
        # SQLite cannot change a schema in an outer transaction, but there the whole run is on a copy.
        in_one_transaction = atomic and connection.vendor != "sqlite"
        django_operations.watch(session, migration, _file(migration))
        with (
            session.running(str(migration), _file(migration), atomic=atomic, settled=True),
            transaction.atomic() if in_one_transaction else contextlib.nullcontext(),
        ):
            return original_unapply(executor, state, migration, **options)

    MigrationExecutor.migration_plan = migration_plan
    MigrationExecutor.unapply_migration = unapply_migration
    MigrationRecorder.record_unapplied = session.muting()(MigrationRecorder.record_unapplied)


def _why_no_way_down(migration: Any) -> str:
    for operation in migration.operations:
        if not operation.reversible:
            return f"its {type(operation).__name__} has no reverse"
    return ""


def _name(key: tuple[str, ...]) -> str:
    """Django's key ("shop", "0001_initial") is our name `shop.0001_initial`."""
    return ".".join(key)


def _key(name: str) -> tuple[str, ...]:
    return tuple(name.split(".", 1))


def _file(migration: Any) -> str:
    return sys.modules[type(migration).__module__].__file__ or ""


@contextlib.contextmanager
def _given_history(history: list[str]) -> Iterator[None]:
    """In this block, Django takes the history from us, and needs no database."""
    from django.db.migrations.recorder import MigrationRecorder

    original = MigrationRecorder.applied_migrations
    MigrationRecorder.applied_migrations = lambda _: {_key(name): None for name in history}
    try:
        yield
    finally:
        MigrationRecorder.applied_migrations = original
