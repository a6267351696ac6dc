"""What `makemigrations` would write for the project's own apps, without the writing or the questions."""

from __future__ import annotations

import importlib.util
import os
import re
from typing import Any

from .session import MigrationSession, Refusal

_MAX_NAME = 60


def differences(session: MigrationSession, loader: Any) -> list[str]:
    if loader.detect_conflicts():
        return []
    found = []
    for migration in _detect(session, loader, name=None, notes=[]):
        for operation in migration.operations:
            found.append(f"{migration.app_label}: {operation.describe()}")
    return found


def draft(session: MigrationSession, loader: Any, message: str, empty: bool) -> dict[str, Any]:
    from django.db.migrations.writer import MigrationWriter

    snake_case = re.sub(r"[^a-z0-9]+", "_", message.lower())
    name = snake_case[:_MAX_NAME].strip("_") or "change"
    notes: list[str] = []
    if conflicts := loader.detect_conflicts():
        migrations = [_blank(app, leaves, name) for app, leaves in conflicts.items()]
        notes.append("It only merges the conflicting migrations. Save it, then draft again.")
    elif empty:
        app = _app_named_in(session, loader, message)
        migrations = [_blank(app, [leaf for _, leaf in loader.graph.leaf_nodes(app)], name)]
    else:
        migrations = _detect(session, loader, name, notes)
    drafts = {}
    for migration in migrations:
        folder = _folder(loader, migration.app_label)
        init_file = os.path.join(folder, "__init__.py")
        if not os.path.exists(init_file):
            drafts[init_file] = ""
        path = os.path.join(folder, f"{migration.name}.py")
        drafts[path] = MigrationWriter(migration).as_string()
    files = [{"path": session.display_path(path), "content": text} for path, text in drafts.items()]
    return {"drafts": files, "notes": notes}


def _detect(session: MigrationSession, loader: Any, name: str | None, notes: list[str]) -> list[Any]:
    from django.apps import apps
    from django.core.management.commands import makemigrations
    from django.db.migrations.state import ProjectState

    own = {app.label for app in apps.get_app_configs() if _gets_drafts(session, loader, app)}
    if not own:
        return []
    detector = makemigrations.MigrationAutodetector(
        loader.project_state(), ProjectState.from_apps(apps), _questioner(own, notes)
    )
    changes = detector.changes(graph=loader.graph, trim_to_apps=own, convert_apps=own, migration_name=name)
    found = []
    for migrations in changes.values():
        found += migrations
    return found


def _app_named_in(session: MigrationSession, loader: Any, message: str) -> str:
    from django.apps import apps

    own = [app.label for app in apps.get_app_configs() if _gets_drafts(session, loader, app)]
    first_word = re.split(r"\W", message)[0]
    if first_word in own:
        return first_word
    if len(own) == 1:
        return str(own[0])
    raise Refusal(
        "needs_answer",
        f"An empty migration belongs to one app, and the project has: {', '.join(own) or 'none'}.",
        "Start the message with the app's label.",
    )


def _gets_drafts(session: MigrationSession, loader: Any, app: Any) -> bool:
    in_project = session.describer.relative(os.path.join(app.path, "models.py"))
    if not in_project:
        return False
    package, _ = loader.migrations_module(app.label)  # None if MIGRATION_MODULES switches them off
    return bool(package) and (bool(app.models) or app.label in loader.migrated_apps)


def _questioner(own: set[str], notes: list[str]) -> Any:
    """Each question that Django would put to a person becomes a note."""
    from django.db.migrations.questioner import MigrationQuestioner
    from django.db.models import NOT_PROVIDED

    def renamed(old: str, new: str, operation: str) -> bool:
        notes.append(f"If {old} was renamed to {new}, use {operation}: as drafted, its values are dropped.")
        return False

    def required(field: str, model: str) -> Any:
        notes.append(f"{model}.{field} is required and has no default, so rows that exist need a value.")
        return NOT_PROVIDED

    questioner = MigrationQuestioner(specified_apps=own)
    questioner.ask_rename = lambda model, old, new, _: renamed(f"{model}.{old}", new, "RenameField")
    questioner.ask_rename_model = lambda old, new: renamed(old.name, new.name, "RenameModel")
    questioner.ask_not_null_addition = required
    questioner.ask_not_null_alteration = required
    questioner.ask_auto_now_add_addition = required
    return questioner


def _blank(app: str, leaves: list[str], name: str) -> Any:
    from django.db.migrations import Migration
    from django.db.migrations.autodetector import MigrationAutodetector

    number = max(MigrationAutodetector.parse_number(leaf) or 0 for leaf in leaves or ["0"]) + 1
    migration = Migration(f"{number:04}_{name}", app)
    migration.dependencies = [(app, leaf) for leaf in sorted(leaves)]
    return migration


def _folder(loader: Any, app: str) -> str:
    """The app's folder of migrations, which may not exist yet. Django's `basedir` would create it."""
    package: str = loader.migrations_module(app)[0]
    parts = package.split(".")
    for known in range(len(parts), 0, -1):  # from the package itself up to the first one that exists
        try:
            found = importlib.util.find_spec(".".join(parts[:known]))
        except ImportError:
            continue
        if found and found.submodule_search_locations:
            existing = next(iter(found.submodule_search_locations))
            return os.path.join(existing, *parts[known:])
    return os.path.abspath(os.path.join(*parts))
